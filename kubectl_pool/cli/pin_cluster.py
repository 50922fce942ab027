"""From a plan to pin or unpin to its result: show it, ask, apply it."""

from functools import partial

import click

from kubectl_pool.cli.consent import Consent
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.pin_manifests import edit_files
from kubectl_pool.cli.signals import INTERRUPTED, stopping_gracefully
from kubectl_pool.cli.terminal import say
from kubectl_pool.model.pin_plan import Change, Plan
from kubectl_pool.model.reports import UNKNOWN
from kubectl_pool.operations.pin import plan as pinning
from kubectl_pool.operations.pin.apply import Applier
from kubectl_pool.operations.pin.wait import Follower
from kubectl_pool.output.formats.views import View
from kubectl_pool.text.wording import counted


def plan_and_apply(run: Invocation, view: View, request: pinning.Request) -> int:
    if run.options["names"] and (run.options["selector"] or run.options["field_selector"]):
        raise click.UsageError("give either names or a selector, not both")
    if run.options["filenames"]:
        return edit_files(run, view, request)
    if run.options["diff"] or run.options["write"]:
        raise click.UsageError("--diff and --write need -f")
    consent, scope, cluster = Consent(run, view, "Nothing to change"), run.scope(), run.cluster

    plan = pinning.plan(cluster, request, scope)
    applier = consent.server and Applier(consent.server, partial(pinning.plan_again, cluster, request))
    plan = applier.rehearse(plan) if applier else plan
    if (code := consent.withheld(plan, _doing(plan))) is not None:
        return code

    assert applier
    with stopping_gracefully() as stop:
        follower = Follower(cluster, run.options["timeout"], stop, say, run.flags_to_repeat())

        def then(change: Change) -> Change:
            if change.writes:  # said at once, so that even a run that is killed has told what it did
                say(f"{change.outcome.lower()} {change.title}")
            return follower.follow(change) if run.options["wait"] else change

        code = consent.conclude(applier.apply(plan, stop, then))
    return INTERRUPTED if stop.requested else code


def _doing(plan: Plan) -> str | None:
    restarts = [change.restarts for change in plan.changes if change.writes]
    known = counted(sum(count for count in restarts if count is not UNKNOWN), "pod")
    pods = "an unknown number of pods" if UNKNOWN in restarts else known
    return f"change {counted(len(restarts), 'workload')} and restart {pods}" if restarts else None
