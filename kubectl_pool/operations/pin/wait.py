"""Follows the rollout that a pin or an unpin has started."""

import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.fields import METADATA, Fields
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.listers import PodLister
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Workload
from kubectl_pool.core.taints import toleration_text
from kubectl_pool.core.workloads import pods_of_workload
from kubectl_pool.engine.workloads.rollout_status import can_follow, hindrance, progress
from kubectl_pool.model.pin_plan import Change, Outcome, Rollout
from kubectl_pool.model.pin_record import record_of
from kubectl_pool.operations.stop import Stop

_POLL = 0.5
_WITH_STATUS = METADATA | Fields(whole=frozenset({("status",)}))


@dataclass(frozen=True)
class Follower:
    cluster: Cluster
    timeout: float
    """For each rollout. 0 waits for ever."""
    stop: Stop
    tell: Callable[[str], None]
    flags: Sequence[str]
    """Those that a command needs to reach this cluster."""

    def follow(self, change: Change) -> Change:
        """Also a pin that was there already, so that running again after an interruption waits for it."""
        if not (change.writes or (change.outcome is Outcome.UNCHANGED and change.record)):
            return change
        workload = change.driver or change.subject
        if not can_follow(workload):
            return replace(change, rollout=Rollout.NOT_FOLLOWED)
        try:
            return replace(change, rollout=self._wait(change, workload))
        except PoolError as error:
            undo = "" if change.outcome is Outcome.UNPINNED else f"; undo it with: {self._undo(change)}"
            reason = f"its template is as planned, but the rollout stalled: {error}{undo}"
            return replace(change, rollout=Rollout.STALLED, reason=reason)

    def _wait(self, change: Change, workload: Workload) -> Rollout:
        deadline, told = time.monotonic() + self.timeout, None
        # A pause first: what borrows the template has no generation to show that it has seen the change.
        while self.stop.sleep(_POLL):
            if not (current := self.cluster.get(kind_of(workload), namespace_of(workload), name_of(workload))):
                raise PoolError("it was deleted")
            now = progress(current)
            if now.text != told:
                self.tell(f"{change.title}: {(told := now.text)}")
            if now.done:
                return Rollout.COMPLETE
            if now.gave_up or (self.timeout and time.monotonic() > deadline):
                raise PoolError(self._hindrance(current) or now.text)
        return Rollout.NOT_FOLLOWED

    def _hindrance(self, workload: Workload) -> str | None:
        namespace, pods = namespace_of(workload), []
        with suppress(PoolError):
            lister = PodLister(lambda: self.cluster.list(kinds.POD, namespace, _WITH_STATUS))
            pods = pods_of_workload(
                self.cluster, lister, kind_of(workload), namespace, name_of(workload), active_only=True
            ).pods
        return hindrance(workload, pods)

    def _undo(self, change: Change) -> str:
        subject = change.subject
        words = [typed_name(subject), "-n", namespace_of(subject), *self.flags]
        if not (change.writes and (old := record_of(subject))):
            return shlex.join(["kubectl", "pool", "unpin", *words])
        words += [f"--to-pool={old.pool}"] if old.pool else [f"--to-node={node}" for node in old.nodes]
        words += [f"--mode={old.mode}", *(f"--toleration={toleration_text(each)}" for each in old.tolerations)]
        return shlex.join(["kubectl", "pool", "pin", *words])
