"""The command `pin`."""

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.output import OUTPUT
from kubectl_pool.cli.flags.pin import POD_ONLY_USAGE, ROUTE, TARGET, RouteFlags, TargetFlags
from kubectl_pool.cli.flags.selection import RULES, SELECTION, SNAPSHOT, Selection
from kubectl_pool.cli.flags.writing import WRITING, WriteFlags
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.pin import run_request
from kubectl_pool.model.pin_request import PinByPolicy, PinPods, PinRequest
from kubectl_pool.model.rules import Mode
from kubectl_pool.output.pin import PIN


@pool_command(
    SELECTION,
    TARGET,
    click.option("--from-pool", metavar="POOL", help="Pin only what has pods on this pool's nodes now"),
    click.option("--replace-selector", is_flag=True, help="Take out own selectors that clash with the target"),
    click.option("--force", is_flag=True, help="Pin even what would be left Pending"),
    ROUTE,
    WRITING,
    OUTPUT,
    RULES,
    SNAPSHOT,
)
def command(
    run: Invocation,
    selection: Selection,
    target: TargetFlags,
    from_pool: str | None,
    replace_selector: bool,
    force: bool,
    route: RouteFlags,
    writing: WriteFlags,
) -> int:
    """Pin workloads to a pool or to nodes, with node affinity.

    With no target it applies the PinPolicies. A pod's name stands for its workload. It refuses a pin that would leave
    pods Pending, shows the plan, and asks before it writes.

    \b
    Examples:
      kubectl pool pin -A --dry-run
      kubectl pool pin deploy/web --to-pool general
      kubectl pool pin sts/db --to-node db-1 --to-node db-2 --toleration dedicated=db:NoSchedule
      kubectl pool pin -A --from-pool old --to-pool new --replace-selector --wait
      kubectl pool pin -f manifests/ --diff
    """
    action = target.action()
    if isinstance(action, PinPods) and not selection.names:
        raise click.UsageError(POD_ONLY_USAGE)
    _check_moving_flags(target, from_pool, replace_selector=replace_selector)
    if not (isinstance(action, PinByPolicy) or selection.narrows or from_pool or route.filenames):
        raise click.UsageError("name what to pin, as in deployment/web, or select it with -l")
    rules = run.rules_from_files("pinning by policy") if isinstance(action, PinByPolicy) else run.rules()
    return run_request(
        run, PIN, PinRequest(action, rules, force, replace_selector, from_pool), selection, route, writing
    )


def _check_moving_flags(target: TargetFlags, from_pool: str | None, *, replace_selector: bool) -> None:
    if from_pool == "":  # an unset shell variable must not turn into "every pool"
        raise click.UsageError("--from-pool needs the name of a pool")
    if from_pool and from_pool == target.to_pool:
        raise click.UsageError("--from-pool and --to-pool name the same pool")
    if target.pod_only and (from_pool or replace_selector):
        raise click.UsageError("--pod-only goes with neither --from-pool nor --replace-selector")
    if replace_selector and target.mode is Mode.PREFERRED:
        raise click.UsageError("--replace-selector needs a Required pin, or the pods could then run anywhere")
