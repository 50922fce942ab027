"""The command `unpin`."""

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.output import OUTPUT
from kubectl_pool.cli.flags.pin import ROUTE, RouteFlags
from kubectl_pool.cli.flags.selection import RULES, SELECTION, SNAPSHOT, Selection
from kubectl_pool.cli.flags.writing import WRITING, WriteFlags
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.pin import run_request
from kubectl_pool.model.pin_request import PinRequest, Unpin, UnpinOrphans
from kubectl_pool.output.pin import UNPIN


@pool_command(
    SELECTION,
    click.option(
        "--all", "everything", is_flag=True, help="Unpin every workload in the namespace, or with -A in the cluster"
    ),
    click.option("--orphans", is_flag=True, help="Remove only the pins that no PinPolicy asks for any more"),
    click.option("--force", is_flag=True, help="Unpin even what would be left Pending"),
    ROUTE,
    WRITING,
    OUTPUT,
    RULES,
    SNAPSHOT,
)
def command(
    run: Invocation,
    selection: Selection,
    everything: bool,
    orphans: bool,
    force: bool,
    route: RouteFlags,
    writing: WriteFlags,
) -> int:
    """Remove pins, and restore what was there before.

    Whatever else has changed since the pin is kept. It refuses an unpin that would leave pods Pending, shows the plan,
    and asks before it writes.

    \b
    Examples:
      kubectl pool unpin deploy/web
      kubectl pool unpin -A --orphans
      kubectl pool unpin -f manifests/ --write
    """
    if everything and (selection.names or orphans):
        raise click.UsageError("--all goes with neither names nor --orphans")
    if not (selection.narrows or route.filenames or everything or orphans):
        raise click.UsageError("name what to unpin, as in deployment/web, or pass -l, --all or --orphans")
    if orphans:
        request = PinRequest(UnpinOrphans(), run.rules_from_files("--orphans"), force)
    else:
        # The rules only make the checks more exact, so a mistake in them must not keep a pin from being undone.
        request = PinRequest(Unpin(), run.rules_if_valid(), force)
    return run_request(run, UNPIN, request, selection, route, writing)
