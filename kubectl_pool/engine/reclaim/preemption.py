"""A replacement that fits nowhere preempts, and as the scheduler knows no pools, its prey may be the pool's own."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, node_of, pod_priority
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.reclaim.replacements import Replacements
from kubectl_pool.model.reclaim_plan import Replacement


class Comeback(NamedTuple):
    victim: Pod
    replacement: Pod
    prey: Pod

    def __str__(self) -> str:
        name = self.replacement["spec"].get("priorityClassName")
        change = f'lower PriorityClass "{name}"' if name else "lower its priority"
        return (
            f"the replacement of {display_name(self.victim)}, at priority {pod_priority(self.replacement)}, fits "
            f"nowhere else and would come back by preempting {display_name(self.prey)} "
            f"({change} to {pod_priority(self.prey)} or less, or give it preemptionPolicy: Never)"
        )


class Comebacks:
    def __init__(self, room: SimulatedCluster, replacements: Replacements, own: Sequence[Pod]) -> None:
        """`own` are the pool's pods: those on its nodes, and those that wait."""
        self._room = room
        self._replacements = replacements
        self._lowest = min(map(pod_priority, own), default=0)
        self._weakest: dict[str, Pod] = {}
        """On each node, the own pod of lowest priority."""
        self._homeless: list[Pod] = []
        """Victims of earlier steps whose replacements could preempt, and have no sure place."""
        for pod in own:
            if node := node_of(pod):
                self._weakest[node] = self._weaker(pod, node)

    def find(self, victims: Sequence[Pod], owner: Pod, info: NodeInfo) -> Comeback | None:
        """What would follow if the owner took the victims' place. Leaves the room as it is."""
        armed = [victim for victim in victims if self._is_armed(victim)]
        if not armed and not self._homeless:
            return None
        mark = self._room.mark()
        try:
            for placement in filter(None, map(self._room.placement, victims)):
                self._room.move(*placement, -1)
            self._room.move(owner, info, 1)
            here = {info.name: self._weaker(owner, info.name)}
            homeless = (victim for victim in armed if not self._replacements.settle(victim, info.name).node)
            return self._threat(homeless, here | self._weakest | here) or self._threat(self._homeless, here)
        finally:
            self._room.roll_back(mark)

    def commit(self, victims: Sequence[Pod], owner: Pod, node: str) -> dict[int, Replacement]:
        """After a step. Replacements that could preempt must keep their places, so they get them now, by victim id."""
        self._weakest[node] = self._weaker(owner, node)
        settled = {id(victim): self._replacements.settle(victim, node) for victim in victims if self._is_armed(victim)}
        self._homeless += (victim for victim in victims if id(victim) in settled and not settled[id(victim)].node)
        return settled

    def _is_armed(self, victim: Pod) -> bool:
        pod = self._replacements.pod_for(victim)
        return pod is not None and pod["spec"].get("preemptionPolicy") != "Never" and pod_priority(pod) > self._lowest

    def _weaker(self, pod: Pod, node: str) -> Pod:
        return min(pod, self._weakest.get(node, pod), key=pod_priority)

    def _threat(self, victims: Iterable[Pod], weakest: dict[str, Pod]) -> Comeback | None:
        """The scheduler may pick any node on which the replacement fits once all lower priorities are gone."""
        for victim in victims:
            pod = self._replacements.pod_for(victim)
            assert pod
            fit, priority = Fit(self._room, pod), pod_priority(pod)
            for node, prey in weakest.items():
                if pod_priority(prey) < priority:
                    info = self._room.infos.get(node)
                    with fit.without([other for other in info.pods if pod_priority(other) < priority]):
                        if fit.fits(info) is not False:
                            return Comeback(victim, pod, prey)
        return None
