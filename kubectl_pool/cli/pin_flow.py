"""From a plan to pin or unpin to its result: show it, ask, apply it."""

from functools import partial

import click

from kubectl_pool.cli.consent import Consent, agrees, consent_of
from kubectl_pool.cli.interruption import INTERRUPTED, stopping_gracefully
from kubectl_pool.cli.invocation import Invocation, say
from kubectl_pool.cli.manifest_flow import edit_files
from kubectl_pool.cluster.live import LiveCluster
from kubectl_pool.core.text import counted
from kubectl_pool.model.plan import Change, Plan
from kubectl_pool.model.reports import UNKNOWN
from kubectl_pool.operations import pinning
from kubectl_pool.operations.applying import Applier
from kubectl_pool.operations.following import Follower
from kubectl_pool.output.views import Style, View, render


def plan_and_apply(run: Invocation, view: View, request: pinning.Request) -> int:
    if run.options["filenames"]:
        return edit_files(run, view, request)
    if run.options["diff"] or run.options["write"]:
        raise click.UsageError("--diff and --write need -f")
    consent, scope, cluster = consent_of(run), run.scope(), run.cluster
    if scope.names and (scope.labels.requirements or scope.field_selector):
        raise click.UsageError("give either names or a selector, not both")
    plan = pinning.plan(cluster, request, scope)

    def finish(plan: Plan, *, dry_run: bool) -> int:
        run.show(view, plan.report(dry_run=dry_run), if_empty="Nothing to change")
        return 1 if plan.failed else 0

    if consent is not Consent.CLIENT_DRY_RUN:
        assert isinstance(cluster, LiveCluster)
        applier = Applier(cluster, partial(pinning.plan_again, cluster, request))
        plan = applier.rehearse(plan)
    summary = f"{_extent(plan)} in {cluster.description}"
    if consent in (Consent.CLIENT_DRY_RUN, Consent.SERVER_DRY_RUN):
        code = finish(plan, dry_run=True)
        say(f"dry run: would change {summary}")
        return code
    if plan.write_count and consent is Consent.CANNOT_ASK:
        finish(plan, dry_run=True)
        say(f"error: nothing was changed: there is no terminal to ask on; pass --yes to change {summary}")
        return 2
    run.warn(preview := plan.report(dry_run=True))
    if plan.write_count and consent is Consent.ASK:
        if not agrees(render(view, preview, Style()), f"Change {summary}?"):
            say("nothing was changed")
            return 1
    elif plan.write_count:
        say(f"about to change {summary}")

    with stopping_gracefully() as stop:
        follower = Follower(cluster, run.options["timeout"], stop, say, run.flags_to_repeat())

        def then(change: Change) -> Change:
            if change.writes:  # said at once, so that even a run that is killed has told what it did
                say(f"{change.outcome.lower()} {change.title}")
            return follower.follow(change) if run.options["wait"] else change

        code = finish(applier.apply(plan, stop, then), dry_run=False)
    return INTERRUPTED if stop.requested else code


def _extent(plan: Plan) -> str:
    restarts = [change.restarts for change in plan.changes if change.writes]
    known = counted(sum(count for count in restarts if count is not UNKNOWN), "pod")
    pods = "an unknown number of pods" if UNKNOWN in restarts else known
    return f"{counted(len(restarts), 'workload')} and restart {pods}"
