"""Has the server check every write of a plan to reclaim, and settles how each pod will be placed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from kubectl_pool.cluster.errors import ApiError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.holds import Holds
from kubectl_pool.cluster.live.retry import retry
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.core.objects import Object
from kubectl_pool.model.hold import hold_toleration
from kubectl_pool.model.messages import Message
from kubectl_pool.model.reclaim_plan import Placing, ReclaimPlan, ReclaimStep, StepOutcome, WantedHold, holds_for
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.write.failures import StepFailedError, is_rejection, refusal_for

T = TypeVar("T")
_ATTEMPTS = 3
_BINDS = Message("the server does not let you patch pods, so they are bound directly, without the scheduler's checks")


def checked_by_server(cluster: LiveCluster, plan: ReclaimPlan, pool: str = "") -> ReclaimPlan:
    """Returns the plan with each group marked as Failed that has a write which the server rejects.

    A write without which the steps can still be carried out, such as that of an event, gives a warning instead.
    """
    check = _ServerCheck(cluster, pool)
    plan = replace(plan, steps=[step for group in plan.groups for step in check.of_group(group)])
    warnings = [_BINDS] if any(step.placing is Placing.BY_BINDING for step in plan.steps) else []
    warnings += check.of_events(plan.served)
    return replace(plan, warnings=[*plan.warnings, *warnings], holds_left=check.of_clearing(plan.expired_holds))


class _ServerCheck:
    """Sends writes as dry runs. The removal of a hold that is not there yet is the only one that it can't try."""

    def __init__(self, cluster: LiveCluster, pool: str) -> None:
        self._cluster, self._writer = cluster, Writer(cluster, dry_run=True)
        self._holds = Holds(cluster, self._writer, pool)

    def of_group(self, group: Sequence[ReclaimStep]) -> Sequence[ReclaimStep]:
        try:
            for wanted in holds_for(group):
                _repeated(partial(self._try_hold, wanted))
            return [_repeated(partial(self._of_step, step)) for step in group]
        except PoolError as error:
            return [step.as_failed(refusal_for(error)) for step in group]

    def of_clearing(self, nodes: Sequence[str]) -> list[Message]:
        failures = []
        for node in nodes:
            try:
                _repeated(partial(self._holds.clear_expired, node))
            except PoolError as error:
                failures.append(Message(f"can't clear the expired hold on {node}: {error}"))
        return failures

    def of_events(self, steps: Sequence[ReclaimStep]) -> list[Message]:
        """Permissions go by namespace, so one event is tried in each."""
        pods = (pod for step in steps for pod in (step.pod, *(victim.pod for victim in step.victims)))
        subjects: list[Object] = list({namespace_of(pod): pod for pod in pods}.values())
        try:
            subjects += filter(None, (self._cluster.get(kinds.NODE, "", each.node) for each in holds_for(steps)[:1]))
            for subject in subjects:
                self._writer.record_event(subject, "Reclaimed", "This is a dry run")
        except PoolError as error:
            return [Message(f"can't record events: {error}")]
        return []

    def _try_hold(self, wanted: WantedHold) -> None:
        try:
            self._holds.take(*wanted)
        except ApiError as error:
            if not is_rejection(error):
                raise
            text = (
                f"the server refuses the hold on {wanted.node}, without which replacements would take the room; "
                f"have an administrator let you change the taints and annotations of the pool's nodes: {error}"
            )
            raise StepFailedError(Refusal(RefusalCode.SERVER_REFUSED, text)) from None

    def _of_step(self, step: ReclaimStep) -> ReclaimStep:
        for victim in step.victims:
            self._writer.evict(victim.pod)
        return self._with_placing(step) if step.outcome is StepOutcome.PLACED else step

    def _with_placing(self, step: ReclaimStep) -> ReclaimStep:
        assert step.node
        try:
            self._writer.tolerate(step.pod, hold_toleration("dry-run"))
        except ApiError as error:
            if not is_rejection(error):
                raise
            if step.needs_scheduler:
                text = "only the scheduler can give it devices or volumes, and handing it over takes a patch of the pod"
                raise StepFailedError(Refusal(RefusalCode.NEEDS_SCHEDULER, f"{text}: {error}")) from None
            self._writer.bind(step.pod, step.node)
            return replace(step, placing=Placing.BY_BINDING)
        return step


def _repeated(write: Callable[[], T]) -> T:
    """Repeats a write a few times if the server fails or can't be reached."""
    return retry(write, attempts=_ATTEMPTS, when=lambda error: not is_rejection(error))
