"""Has the server check the writes of a plan to reclaim, and settles how each pod will be placed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from kubectl_pool.cluster.errors import ApiError, ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.retry import retry
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.errors import PoolError
from kubectl_pool.model.hold import hold_toleration
from kubectl_pool.model.messages import Message
from kubectl_pool.model.reclaim_plan import Placing, ReclaimPlan, ReclaimStep, StepOutcome
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.write.failures import StepFailedError, is_rejection, refusal_for

_ATTEMPTS = 3
_BINDS = Message("the server does not let you patch pods, so they are bound directly, without the scheduler's checks")


def checked_by_server(cluster: LiveCluster, plan: ReclaimPlan) -> ReclaimPlan:
    """Returns the plan with each group marked as Failed that has a write which the server rejects."""
    writer = Writer(cluster, dry_run=True)
    steps = [step for group in plan.groups for step in _checked_group(writer, group)]
    warnings = [_BINDS] if any(step.placing is Placing.BY_BINDING for step in steps) else []
    return replace(plan, steps=steps, warnings=[*plan.warnings, *warnings])


def _checked_group(writer: Writer, group: Sequence[ReclaimStep]) -> Sequence[ReclaimStep]:
    if group[0].outcome is not StepOutcome.PLACED:
        return group
    try:
        return [retry(partial(_checked, writer, step), attempts=_ATTEMPTS, when=_is_passing) for step in group]
    except PoolError as error:
        return [step.as_failed(refusal_for(error)) for step in group]


def _checked(writer: Writer, step: ReclaimStep) -> ReclaimStep:
    assert step.node
    for victim in step.victims:
        writer.evict(victim.pod)
    try:
        writer.tolerate(step.pod, hold_toleration("dry-run"))
    except ApiError as error:
        if not is_rejection(error):
            raise
        if step.needs_scheduler:
            text = "only the scheduler can give it devices or volumes, and handing it over takes a patch of the pod"
            raise StepFailedError(Refusal(RefusalCode.NEEDS_SCHEDULER, f"{text}: {error}")) from None
        writer.bind(step.pod, step.node)
        return replace(step, placing=Placing.BY_BINDING)
    return step


def _is_passing(error: ClusterError) -> bool:
    return not is_rejection(error)
