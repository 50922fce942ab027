"""Has the server check the writes of a plan to admit."""

from dataclasses import replace
from functools import partial

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.holds import Holds
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.times import Clock
from kubectl_pool.model.queue_plan import AdmitOutcome, AdmitPlan, AdmitStep, holds_of
from kubectl_pool.operations.admit.releasing import without_holds_warning
from kubectl_pool.operations.write.failures import attempt, refusal_for
from kubectl_pool.operations.write.parallel import side_by_side
from kubectl_pool.operations.write.run import Run
from kubectl_pool.operations.write.stop import Stop
from kubectl_pool.operations.write.ungating import release_pod

_RETRY_SECONDS = 2


def checked_by_server(cluster: LiveCluster, plan: AdmitPlan) -> AdmitPlan:
    """Returns the plan with each job marked as Failed that has a pod which the server would not let go."""
    writer, run = Writer(cluster, dry_run=True), Run(Stop(), lambda _: None, Clock())

    def checked(step: AdmitStep) -> AdmitStep:
        for each in step.admissions if step.outcome is AdmitOutcome.ADMITTED else ():
            hold, deadline = "dry-run" if each.node else None, run.deadline(_RETRY_SECONDS)
            if error := attempt(partial(release_pod, cluster, writer, each, hold, deadline)):
                return step.as_failed(refusal_for(error))
        return step

    first = holds_of(each for step in plan.admitted for each in step.admissions)[:1]
    errors = {each.node: attempt(partial(Holds(cluster, writer, "", run.clock).take, *each)) for each in first}
    warnings = without_holds_warning({node: error for node, error in errors.items() if error})
    return replace(plan, steps=side_by_side(checked, plan.steps), warnings=[*plan.warnings, *warnings])
