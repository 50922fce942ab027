"""When, and how much, a `reclaim` that stays running may act. All times are those of the monotonic clock."""

from collections import deque
from dataclasses import dataclass

from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import controller_of, name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import PodId, pod_id
from kubectl_pool.core.times import Clock, parse_time

_HOUR = 3600
_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 60, _HOUR


@dataclass(frozen=True)
class Pace:
    """What the user has chosen."""

    grace: float
    """The seconds that a pod must have waited."""
    evictions_per_hour: int


class RecentEvictions:
    """Counts the evictions of the last hour."""

    def __init__(self) -> None:
        self._times: deque[float] = deque()

    def add(self, count: int, now: float) -> None:
        self._times.extend([now] * count)

    def count(self, now: float) -> int:
        while self._times and self._times[0] < now - _HOUR:
            self._times.popleft()
        return len(self._times)


class BackOffs:
    """The workloads that are left alone for a while, because a step for one of their pods has failed."""

    def __init__(self) -> None:
        self._by_name: dict[str, tuple[float, float]] = {}
        """The length and the end of each workload's last back-off."""

    def begin(self, workload: str, now: float) -> float:
        """Returns the seconds that it lasts, which are twice those of a recent one."""
        self._by_name = {name: each for name, each in self._by_name.items() if now < each[1] + _LONGEST_BACK_OFF}
        earlier = self._by_name.get(workload)
        seconds = min(2 * earlier[0], _LONGEST_BACK_OFF) if earlier else _FIRST_BACK_OFF
        self._by_name[workload] = seconds, now + seconds
        return seconds

    def end(self, workload: str) -> float:
        return self._by_name.get(workload, (0, 0))[1]


class WaitingTimes:
    """Since when each pod has waited with no gate. Kubernetes does not record when a gate was removed."""

    def __init__(self) -> None:
        self._last_pass: dict[PodId, float] | None = None
        self._this_pass: dict[PodId, float] = {}

    def since(self, pod: Pod, clock: Clock) -> float:
        """Returns when the pod was first asked about or, if that was in the first pass, when it was created."""
        now = clock.monotonic()
        if self._last_pass is None:
            created = parse_time(pod["metadata"].get("creationTimestamp"))
            start = now - (clock.now() - created).total_seconds() if created else now
        else:
            start = self._last_pass.get(pod_id(pod), now)
        return self._this_pass.setdefault(pod_id(pod), start)

    def end_pass(self) -> None:
        """Forgets the pods that were not asked about since the last call."""
        self._last_pass, self._this_pass = self._this_pass, {}


def workload_name(pod: Pod) -> str:
    """Returns what to back off from. That is the pod's controller, whose next pod would most likely fail alike."""
    owner = controller_of(pod)
    return f"{namespace_of(pod)}/" + (f"{kind_of(owner)}/{owner['name']}" if owner else f"pod/{name_of(pod)}")
