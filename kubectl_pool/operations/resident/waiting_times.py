"""Tells for how long each pod has waited with no gate. Kubernetes does not record when a gate was removed."""

from datetime import datetime

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import PodId, pod_id
from kubectl_pool.core.times import parse_time


class WaitingTimes:
    """Since when the pods have waited that one leader has been asked about."""

    def __init__(self) -> None:
        self._last_cycle: dict[PodId, datetime] | None = None
        self._this_cycle: dict[PodId, datetime] = {}

    def since(self, pod: Pod, now: datetime) -> datetime:
        """Returns when the pod was first asked about or, if that was in the first cycle, when it was created."""
        if self._last_cycle is None:
            start = parse_time(pod["metadata"].get("creationTimestamp")) or now
        else:
            start = self._last_cycle.get(pod_id(pod), now)
        return self._this_cycle.setdefault(pod_id(pod), start)

    def end_cycle(self) -> None:
        """Forgets the pods that were not asked about since the last call."""
        self._last_cycle, self._this_cycle = self._this_cycle, {}
