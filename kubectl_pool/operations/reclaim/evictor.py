"""Carries out evictions, whatever they are for, and records the events of a run."""

from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.objects import Object, Pod
from kubectl_pool.core.pods.state import PodId, display_name, is_terminating, node_of, pod_id
from kubectl_pool.model.messages import Message
from kubectl_pool.operations.reclaim.present_state import present_pod
from kubectl_pool.operations.write.failures import StepFailedError, is_rejection, refusal_for
from kubectl_pool.operations.write.run import Run


class Evictor:
    """The evictions of one run."""

    def __init__(self, cluster: LiveCluster, run: Run, timeout: float, command: str) -> None:
        """`timeout` is how long a server that fails is tried again. `command` is how events name the run."""
        self._cluster, self._writer = cluster, Writer(cluster)
        self._run, self._timeout, self._command = run, timeout, command
        self.evicted: set[PodId] = set()
        """The pods that were evicted, or may have been since no answer came."""
        self.warnings: list[Message] = []

    def evict(self, victim: Pod, why: str) -> None:
        """Evicts the pod unless it is going anyway, or raises StepFailedError. `why` follows "Evicted" in the event."""
        was_sent = False

        def is_staying() -> bool:
            return (current := present_pod(self._cluster, victim)) is not None and not is_terminating(current)

        def attempt() -> None:
            nonlocal was_sent
            # Looking first also spares the budget, which an eviction with a stale UID would use up.
            if is_staying():
                was_sent = True
                self._writer.evict(victim)

        what = f"{display_name(victim)} from {node_of(victim)}"
        try:
            self._run.deadline(self._timeout).retry(attempt)
        except ClusterError as error:
            if was_sent and not is_rejection(error):
                self.evicted.add(pod_id(victim))
                self._run.tell(f"may have evicted {what}: no answer came")
            if not is_rejection(error) or is_staying():
                raise StepFailedError(refusal_for(error).prefixed(f"can't evict {display_name(victim)}: ")) from None
            return
        if was_sent:
            self.evicted.add(pod_id(victim))
            self._run.tell(f"evicted {what}")
            self.record_event(victim, "Reclaimed", f"Evicted {why}")

    def record_event(self, obj: Object, reason: str, message: str) -> None:
        """A run goes on without its events, so a failure is only a warning."""
        try:
            self._writer.record_event(obj, reason, f"{message}, by {self._command}")
        except PoolError as error:
            self.warnings = self.warnings or [Message(f"can't record events: {error}")]
