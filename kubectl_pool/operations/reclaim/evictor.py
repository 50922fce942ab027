"""Carries out evictions, whatever they are for."""

from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.kinds import typed_name
from kubectl_pool.core.metadata import name_of, uid_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods.state import PodId, display_name, is_terminating, node_of, pod_id
from kubectl_pool.model.queue import Suspension
from kubectl_pool.model.reclaim_plan import RECLAIMED, Victim
from kubectl_pool.operations.read.pods import present_pod
from kubectl_pool.operations.write.events import Events, owners_as_objects
from kubectl_pool.operations.write.failures import StepFailedError, is_rejection, refusal_for
from kubectl_pool.operations.write.run import Run
from kubectl_pool.operations.write.suspending import suspend


class Evictor:
    """The evictions of one run."""

    def __init__(self, cluster: LiveCluster, writer: Writer, events: Events, run: Run, timeout: float) -> None:
        """`timeout` is how long a server that fails is tried again."""
        self._cluster, self._writer, self._events = cluster, writer, events
        self._run, self._timeout = run, timeout
        self.evicted: dict[PodId, Pod] = {}
        """The pods that were evicted, or may have been since no answer came."""
        self.suspended: dict[str, Workload] = {}
        """The workloads that were suspended in place of evictions, or may have been, by their UIDs."""

    def evict(self, planned: Victim, why: str) -> None:
        """Evicts the pod unless it is going anyway, or raises StepFailedError. `why` ends the text of the Events."""
        victim, was_sent = planned.pod, False

        def is_staying() -> bool:
            return (current := present_pod(self._cluster, victim)) is not None and not is_terminating(current)

        def attempt() -> None:
            nonlocal was_sent
            # Looking first also spares the budget, which an eviction with a stale UID would use up.
            if not is_staying():
                return
            if workload := planned.suspends:
                is_ours = uid_of(workload) in self.suspended
                self.suspended[uid_of(workload)], was_sent = workload, True
                suspension = Suspension(version=1, time=self._run.clock.now())
                was_sent = suspend(self._cluster, self._writer, workload, suspension) or is_ours
            else:
                was_sent = True
                self._writer.evict(victim)

        how = f" by suspending {typed_name(planned.suspends)}" if planned.suspends else ""
        what = f"{display_name(victim)} from {node_of(victim)}{how}"
        try:
            self._run.deadline(self._timeout).retry(attempt)
        except ClusterError as error:
            if was_sent and not is_rejection(error):
                self.evicted[pod_id(victim)] = victim
                self._run.tell(f"may have evicted {what}: no answer came")
            if not is_rejection(error) or is_staying():
                raise StepFailedError(refusal_for(error).prefixed(f"can't evict {display_name(victim)}: ")) from None
            return
        if was_sent:
            self.evicted[pod_id(victim)] = victim
            self._run.tell(f"evicted {what}")
            message = f"Evicted pod {name_of(victim)} from {node_of(victim)}{how} {why}"
            self._events.record([victim, *owners_as_objects(victim, planned.owners)], RECLAIMED, message)
