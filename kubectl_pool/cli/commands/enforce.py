"""The command `enforce`."""

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.enforce import exempt_namespaces_option
from kubectl_pool.cli.flags.sources import RULES
from kubectl_pool.cli.flags.values import one_of
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say, write
from kubectl_pool.model.enforcement import Action, EnforceOptions
from kubectl_pool.operations.enforce import enforce
from kubectl_pool.output.enforce import policy_manifests


@pool_command(
    click.option(
        "--action",
        type=one_of(tuple(Action)),
        default=Action.WARN,
        metavar="ACTION",
        help="What to do with a pod that could land where the rules forbid: warn (the default) or deny",
    ),
    click.option("--mutate", is_flag=True, help="Add a mutating policy, which confines each new pod to its nodes"),
    click.option(
        "--mutating-api",
        type=one_of(("v1", "v1beta1")),
        metavar="VERSION",
        help="The version of the mutating policy: v1 (the default), or v1beta1 before Kubernetes 1.36",
    ),
    exempt_namespaces_option("Let the pods of these namespaces be"),
    click.option(
        "-o", "--output", type=one_of(("yaml", "json")), default="yaml", metavar="FORMAT", help="yaml or json"
    ),
    RULES,
)
def command(
    run: Invocation, action: Action, mutate: bool, mutating_api: str | None, exempt: tuple[str, ...], output: str
) -> None:
    """Print admission policies with which the API server holds new pods to the rules.

    It needs no cluster, and changes nothing. Run `check` first, to see what the policies would shut out.

    \b
    Examples:
      kubectl pool enforce | kubectl apply --server-side -f -
      kubectl pool enforce --mutate --mutating-api v1beta1 --exempt-namespace 'cert-*' > policies.yaml
      kubectl pool enforce --mutate --action deny > policies.yaml
    """
    if mutating_api and not mutate:
        say("warning: --mutating-api has no effect without --mutate")
    options = EnforceOptions(mutate=mutate, exempt_namespaces=tuple(sorted(set(exempt))))
    policies = enforce(run.policy_from_files("enforce"), options, action, mutating_api or "v1")
    for warning in policies.warnings:
        say(f"warning: {warning}")
    write(policy_manifests(policies.objects, output))
