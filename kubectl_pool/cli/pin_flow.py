"""From a plan to pin or unpin to its result: show it, ask, apply it."""

from functools import partial

import click

from kubectl_pool.cli.consent import Consent, agrees, consent_of
from kubectl_pool.cli.invocation import Invocation, say
from kubectl_pool.cluster.live import LiveCluster
from kubectl_pool.model.plan import Plan
from kubectl_pool.model.reports import UNKNOWN
from kubectl_pool.operations import pinning
from kubectl_pool.operations.applying import Applier
from kubectl_pool.output.text import counted
from kubectl_pool.output.views import Style, View, render


def plan_and_apply(run: Invocation, view: View, request: pinning.Request) -> int:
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
    if not plan.write_count:
        return finish(plan, dry_run=False)
    if consent is Consent.CANNOT_ASK:
        finish(plan, dry_run=True)
        say(f"error: nothing was changed: there is no terminal to ask on; pass --yes to change {summary}")
        return 2
    if consent is Consent.ASK:
        run.warn(preview := plan.report(dry_run=True))
        if not agrees(render(view, preview, Style()), f"Change {summary}?"):
            say("nothing was changed")
            return 1
    else:
        say(f"about to change {summary}")
    return finish(applier.apply(plan), dry_run=False)


def _extent(plan: Plan) -> str:
    restarts = [change.restarts for change in plan.changes if change.writes]
    known = counted(sum(count for count in restarts if count is not UNKNOWN), "pod")
    pods = "an unknown number of pods" if UNKNOWN in restarts else known
    return f"{counted(len(restarts), 'workload')} and restart {pods}"
