"""The command `explain`."""

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.output import OUTPUT
from kubectl_pool.cli.flags.sources import RULES, SNAPSHOT
from kubectl_pool.cli.flags.values import parse_names
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.operations.explain import explain
from kubectl_pool.output.explain import EXPLAIN


@pool_command(click.argument("names", nargs=-1, required=True, metavar="TYPE/NAME"), OUTPUT, RULES, SNAPSHOT)
def command(run: Invocation, names: tuple[str, ...]) -> None:
    """Explain a pod, a workload or a node: its pool, rank and pin, and where it fits.

    For a workload, the fit is that of one more pod.

    \b
    Examples:
      kubectl pool explain pod/finetune-w8r4t -n ml-speech
      kubectl pool explain deploy/web -o wide
      kubectl pool explain node/gpu-1
    """
    name, *others = parse_names(names)
    if others:
        raise click.UsageError("name one pod, workload or node")
    policy = run.policy()
    run.show(EXPLAIN, explain(run.cluster, policy, name))
