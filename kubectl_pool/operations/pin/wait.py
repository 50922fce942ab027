"""Waits for the rollout that a pin or an unpin has started."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.metadata import name_of, namespace_of, uid_of
from kubectl_pool.core.nodes.listers import PodLister
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.workloads.pods import pods_of_workload
from kubectl_pool.engine.pin_spec.records import pins_of
from kubectl_pool.engine.workloads.rollout_status import (
    STALL_REASON_FIELDS,
    RolloutState,
    can_follow,
    rollout_status,
    stall_reason,
)
from kubectl_pool.model.messages import Message, UndoPin
from kubectl_pool.model.pin_plan import Change, ObjectChange, Outcome, RolloutResult, title_of
from kubectl_pool.operations.write.run import Run

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class WaitOptions:
    """How to wait for rollouts."""

    timeout: float
    """The seconds to wait for each rollout. 0 waits for ever."""
    connection: tuple[str, ...]
    """The arguments with which the user chose the cluster, to be repeated in the command that undoes a pin."""


class _Stalled(NamedTuple):
    reason: str


class _NotFollowed(NamedTuple):
    reason: str


@dataclass(frozen=True)
class RolloutWaiter:
    """Polls one workload at a time until its rollout is complete or has stalled."""

    cluster: Cluster
    options: WaitOptions
    run: Run

    def wait(self, planned: ObjectChange) -> ObjectChange:
        """Returns the changes with the result of their rollout, which is one for all of a workload's templates."""
        if not (first := next(filter(_is_waited_for, planned.changes), None)):
            return planned
        try:
            result = self._poll(first) if can_follow(first.pod_maker) else RolloutResult.NOT_FOLLOWED
        except PoolError as error:
            result = _Stalled(str(error))

        def ended(change: Change) -> Change:
            if isinstance(result, RolloutResult):
                return replace(change, rollout=result)
            if isinstance(result, _NotFollowed):
                warning = Message(f"its rollout was not followed to the end: {result.reason}")
                return replace(change, rollout=RolloutResult.NOT_FOLLOWED).with_warnings(warning)
            text = f"its template is as planned, but the rollout stalled: {result.reason}"
            return replace(change, rollout=RolloutResult.STALLED, reason=Message(text, *self._undo(planned, change)))

        return ObjectChange(tuple(ended(change) if _is_waited_for(change) else change for change in planned.changes))

    def _poll(self, change: Change) -> RolloutResult | _Stalled | _NotFollowed:
        deadline, told = self.run.deadline(self.options.timeout), None
        while self.run.sleep(_POLL_SECONDS):
            current = self._as_it_is_now(change.pod_maker)
            holder = (
                current if uid_of(change.pod_maker) == uid_of(change.subject) else self._as_it_is_now(change.subject)
            )
            if not (current and holder):
                return _Stalled("it was deleted")
            status = rollout_status(current, holder)
            if status.text != told:
                self.run.tell(f"{title_of(change.subject)}: {(told := status.text)}")
            if status.state is RolloutState.COMPLETE:
                return RolloutResult.COMPLETE
            if status.state is RolloutState.CANNOT_FOLLOW:
                return _NotFollowed(status.text)
            if status.state is RolloutState.FAILED or deadline.has_passed:
                return _Stalled(stall_reason(current, self._active_pods(current)) or status.text)
        return RolloutResult.NOT_FOLLOWED

    def _as_it_is_now(self, workload: Workload) -> Workload | None:
        current: Workload | None = self.cluster.get(kind_of(workload), namespace_of(workload), name_of(workload))
        return current

    def _active_pods(self, workload: Workload) -> list[Pod]:
        kind, namespace, name = kind_of(workload), namespace_of(workload), name_of(workload)
        with suppress(PoolError):  # the pods only add detail to the reason
            lister = PodLister(lambda: self.cluster.list(kinds.POD, namespace, STALL_REASON_FIELDS))
            return pods_of_workload(self.cluster, lister, kind, namespace, name, active_only=True).pods
        return []

    def _undo(self, planned: ObjectChange, change: Change) -> list[UndoPin]:
        """Returns the advice that restores the earlier pin. No one command restores those of several templates."""
        subject = change.subject
        earlier = pins_of(subject) if planned.writing else {}
        if change.outcome is Outcome.UNPINNED or not change.template or (earlier and not change.template.is_usual):
            return []
        record = earlier.get(change.template.key)
        return [UndoPin(typed_name(subject), namespace_of(subject), record, self.options.connection)]


def _is_waited_for(change: Change) -> bool:
    """A pin that was there already is waited for too, so that running again after an interruption finishes the job."""
    return change.writes or (change.outcome is Outcome.UNCHANGED and change.record is not None)
