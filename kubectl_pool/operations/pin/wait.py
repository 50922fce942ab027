"""Waits for the rollout that a pin or an unpin has started."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.listers import PodLister
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.workloads import pods_of_workload
from kubectl_pool.engine.workloads.rollout_status import STALL_REASON_FIELDS, can_follow, rollout_status, stall_reason
from kubectl_pool.model.messages import Message, UndoPin
from kubectl_pool.model.pin_plan import Change, Outcome, RolloutResult
from kubectl_pool.model.pin_record import record_of
from kubectl_pool.operations.write.stop import Stop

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


@dataclass(frozen=True)
class RolloutWaiter:
    """Polls one workload at a time until its rollout is complete or has stalled."""

    cluster: Cluster
    options: WaitOptions
    stop: Stop
    tell: Callable[[str], None]

    def wait(self, change: Change) -> Change:
        """Returns the change with the result of its rollout.

        It also waits for a pin that was there already, so that running again after an interruption finishes the job.
        """
        if not (change.writes or (change.outcome is Outcome.UNCHANGED and change.record)):
            return change
        try:
            result = self._poll(change) if can_follow(change.pod_maker) else RolloutResult.NOT_FOLLOWED
        except PoolError as error:
            result = _Stalled(str(error))
        if isinstance(result, RolloutResult):
            return replace(change, rollout=result)
        advice = [] if change.outcome is Outcome.UNPINNED else [self._undo(change)]
        reason = Message(f"its template is as planned, but the rollout stalled: {result.reason}", *advice)
        return replace(change, rollout=RolloutResult.STALLED, reason=reason)

    def _poll(self, change: Change) -> RolloutResult | _Stalled:
        workload, timeout = change.pod_maker, self.options.timeout
        deadline, told = time.monotonic() + timeout, None
        # The pause comes first: a workload that uses another's template has no generation to show that it has seen
        # the change.
        while self.stop.sleep(_POLL_SECONDS):
            if not (current := self.cluster.get(kind_of(workload), namespace_of(workload), name_of(workload))):
                return _Stalled("it was deleted")
            status = rollout_status(current)
            if status.text != told:
                self.tell(f"{change.title}: {(told := status.text)}")
            if status.is_complete:
                return RolloutResult.COMPLETE
            if status.is_past_deadline or (timeout and time.monotonic() > deadline):
                return _Stalled(stall_reason(current, self._active_pods(current)) or status.text)
        return RolloutResult.NOT_FOLLOWED

    def _active_pods(self, workload: Workload) -> list[Pod]:
        kind, namespace, name = kind_of(workload), namespace_of(workload), name_of(workload)
        with suppress(PoolError):  # the pods only add detail to the reason
            lister = PodLister(lambda: self.cluster.list(kinds.POD, namespace, STALL_REASON_FIELDS))
            return pods_of_workload(self.cluster, lister, kind, namespace, name, active_only=True).pods
        return []

    def _undo(self, change: Change) -> UndoPin:
        earlier = record_of(change.subject) if change.writes else None
        return UndoPin(typed_name(change.subject), namespace_of(change.subject), earlier, self.options.connection)
