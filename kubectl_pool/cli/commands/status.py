"""The command `status`."""

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.output import METRICS_OUTPUT
from kubectl_pool.cli.flags.selection import WHOLE_CLUSTER
from kubectl_pool.cli.flags.sources import RULES, SNAPSHOT
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.watch import WATCH, show
from kubectl_pool.operations.status import pool_status
from kubectl_pool.output.capacity import STATUS


@pool_command(
    click.argument("pools", nargs=-1, metavar="[POOL]..."), WHOLE_CLUSTER, WATCH, METRICS_OUTPUT, RULES, SNAPSHOT
)
def command(run: Invocation, pools: tuple[str, ...], watch: bool) -> None:
    """Show each pool's capacity, use, loans and queue.

    Amounts are requests, as the scheduler counts them. TOTAL is OWN + LENT + UNCLAIMED + SYSTEM + FREE.

    \b
    Examples:
      kubectl pool status
      kubectl pool status gpu -o wide
      kubectl pool status --watch
      kubectl pool status gpu --query 'items[0].resources."nvidia.com/gpu".free'
    """
    policy = run.policy()
    show(run, STATUS, lambda cluster: pool_status(cluster, policy, pools), watch=watch, if_empty="No pools found")
