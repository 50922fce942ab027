import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags import shared as options
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.pin_cluster import plan_and_apply
from kubectl_pool.operations.pin.plan import UnpinRequest
from kubectl_pool.output.pin import UNPIN


@pool_command(
    *options.SCOPE,
    click.option("--all", is_flag=True, help="Unpin every workload in the namespace, or with -A in the cluster"),
    click.option("--orphans", is_flag=True, help="Remove only the pins that no PinPolicy asks for any more"),
    *options.PIN_ROUTES,
    *options.WRITING,
    *options.output(),
    options.RULES,
    options.SNAPSHOT,
)
def command(run: Invocation) -> int:
    """Remove pins, and restore what was there before.

    Whatever else has changed since the pin is kept. It shows the plan and asks first.

    \b
    Examples:
      kubectl pool unpin deploy/web
      kubectl pool unpin -A --orphans
      kubectl pool unpin -f manifests/ --write
    """
    given = run.options
    if given["all"] and (given["names"] or given["orphans"]):
        raise click.UsageError("--all goes with neither names nor --orphans")
    if not (
        given["names"]
        or given["filenames"]
        or given["all"]
        or given["orphans"]
        or (given["selector"] and given["selector"].requirements)
    ):
        raise click.UsageError("name what to unpin, as in deployment/web, or pass -l, --all or --orphans")
    return plan_and_apply(run, UNPIN, UnpinRequest(run.written_policy("--orphans") if given["orphans"] else None))
