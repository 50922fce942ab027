"""What it costs to evict some candidates, so that sets of victims on different nodes can be compared."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.eviction_marks import prefers_no_eviction
from kubectl_pool.core.pods.state import PodId, pod_id
from kubectl_pool.engine.eviction.ledger import Evictions
from kubectl_pool.engine.eviction.lost_groups import LostGroup
from kubectl_pool.engine.reclaim.candidates import NO_IMPORTANCE, Candidates, Importance


class Harm(NamedTuple):
    """What evictions do beyond replacing the victims. It compares field by field, and the lower is the better."""

    class_rank: int = 0
    """The highest `Importance.class_rank` of the victims."""
    overrides_a_preference: bool = False
    """Whether a workload is made to fail, or a pod that prefers not to be evicted is, or loses its gang."""
    lost_devices: int = 0
    """The devices that are held by the gangs which lose a member."""
    lost_pods: int = 0

    @classmethod
    def of_losing(
        cls, gangs: Collection[LostGroup], class_rank: int = 0, *, overrides_a_preference: bool = False
    ) -> "Harm":
        devices, pods = sum(sum(gang.devices.values()) for gang in gangs), sum(len(gang.running) for gang in gangs)
        return cls(class_rank, overrides_a_preference, devices, pods)


class Cost(NamedTuple):
    """What a set of victims costs. It compares field by field, and the lower is the better."""

    harm: Harm
    top_importance: Importance
    """The importance of the most important victim, or NO_IMPORTANCE if there is none that is not lost anyway."""
    victims: int
    has_terminating_pods: bool = False


class VictimCosts:
    """Prices candidates, in the state that the earlier steps of a plan have left."""

    def __init__(self, candidates: Candidates, evictions: Evictions) -> None:
        self._candidates, self._evictions, self._losses = candidates, evictions, evictions.losses
        self._by_pod: dict[PodId, bool] = {}
        self._by_gang: dict[LostGroup, tuple[Importance, bool]] = {}

    def of(self, victims: Collection[Pod], *, has_terminating_pods: bool = False) -> Cost:
        failing = self._evictions.lost_by_failing(victims)
        is_reluctant = bool(failing) or any(map(self.prefers_to_stay, victims))
        gangs = {*self.intact_gangs(victims), *filter(None, failing)} - self._evictions.lost
        top = max(map(self.importance, victims), default=NO_IMPORTANCE)
        harm = Harm.of_losing(gangs, top.class_rank, overrides_a_preference=is_reluctant)
        return Cost(harm, top, len(victims), has_terminating_pods)

    def intact_gang(self, candidate: Pod) -> LostGroup | None:
        """Returns the pods that lose their work with the candidate, unless they have done so already."""
        gang = self._losses.lost_with(candidate)
        return None if gang is None or gang.is_broken or gang in self._evictions.lost else gang

    def intact_gangs(self, candidates: Iterable[Pod]) -> list[LostGroup]:
        return list(dict.fromkeys(filter(None, map(self.intact_gang, candidates))))

    def importance(self, candidate: Pod) -> Importance:
        """A member is as important as the most important of its gang, and of no importance once that is lost."""
        if (gang := self._losses.lost_with(candidate)) is None:
            return self._candidates.importance(candidate)
        if gang in self._evictions.lost:
            return NO_IMPORTANCE
        importance = self._of_gang(gang)[0]
        return importance._replace(rank=NO_IMPORTANCE.rank) if gang.is_broken else importance

    def prefers_to_stay(self, candidate: Pod) -> bool:
        gang = self.intact_gang(candidate)
        return self._of_gang(gang)[1] if gang else self._is_reluctant(candidate)

    def _is_reluctant(self, pod: Pod) -> bool:
        if (key := pod_id(pod)) not in self._by_pod:
            self._by_pod[key] = prefers_no_eviction(pod) or self._losses.of(pod).is_failure
        return self._by_pod[key]

    def _of_gang(self, gang: LostGroup) -> tuple[Importance, bool]:
        if gang not in self._by_gang:
            importance = max(map(self._candidates.importance, filter(self._candidates.is_candidate, gang.running)))
            self._by_gang[gang] = importance, any(map(self._is_reluctant, gang.running))
        return self._by_gang[gang]
