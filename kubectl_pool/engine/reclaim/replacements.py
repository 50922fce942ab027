"""The pods that controllers will make in place of the victims."""

from collections.abc import Iterable

from kubectl_pool.core.objects import Pod, controller_of, name_of
from kubectl_pool.core.pods import display_name, pod_priority
from kubectl_pool.core.taints import is_tolerated
from kubectl_pool.core.templates import template_of, template_spec
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.placing import Placer
from kubectl_pool.engine.fit.room import Room
from kubectl_pool.engine.ownership import Ownership
from kubectl_pool.model.hold import TAINT
from kubectl_pool.model.reclaim_plan import Replacement


class Replacements:
    def __init__(self, room: Room, ownership: Ownership) -> None:
        self._room = room
        self._ownership = ownership

    def protection(self, victim: Pod) -> str | None:
        """Why evicting it would only bring its replacement to the same node."""
        lineage = self._ownership.lineage(victim)
        if lineage.cut and not lineage.owners:
            return f"its {lineage.cut} could not be read, so we can't tell what would replace it"
        if (pod := self._pod(victim)) is None:
            return None
        if pod["spec"].get("nodeName"):
            return "its replacement would get past the hold, by the nodeName in its template"
        if is_tolerated(TAINT, pod["spec"].get("tolerations", ())):
            return "its replacement would get past the hold, since it tolerates every taint"
        return None

    def can_preempt(self, victim: Pod, owner: Pod) -> bool:
        may_preempt = controller_of(victim) is not None and victim["spec"].get("preemptionPolicy") != "Never"
        return may_preempt and pod_priority(victim) > pod_priority(owner)

    def comeback(self, victims: Iterable[Pod], owner: Pod, node: str) -> Pod | None:
        """A victim whose replacement would find no sure place but by preempting the owner. Leaves the room as it is."""
        mark = self._room.mark()
        try:
            dangerous = (victim for victim in victims if self.can_preempt(victim, owner))
            return next((victim for victim in dangerous if not self._is_sure(victim, node)), None)
        finally:
            self._room.roll_back(mark)

    def settle(self, victim: Pod, node: str) -> Replacement:
        """Finds its replacement a place other than the node, where it then uses up room."""
        name = display_name(victim)
        if (pod := self._pod(victim)) is None:
            return Replacement(name, None, "nothing will replace it")
        placer = self._placer(pod, node)
        if not (info := placer.place(pod)):
            return Replacement(name, None, "its replacement will wait")
        if placer.doubts:
            return Replacement(name, None, f"its replacement may fit {info.name}, but {min(placer.doubts)}")
        return Replacement(name, info.name, f"its replacement can go to {info.name}")

    def _is_sure(self, victim: Pod, node: str) -> bool:
        if placement := self._room.placement(victim):
            self._room.move(*placement, -1)
        return self.settle(victim, node).node is not None

    def _placer(self, pod: Pod, node: str) -> Placer:
        fit = Fit(self._room, pod)
        return Placer(fit, [info for info in self._room.nodes if info.name != node and fit.resources.suffice(info)])

    def _pod(self, victim: Pod) -> Pod | None:
        """The victim's twin, which shows what webhooks add, but steered as its controller's template now says."""
        if controller_of(victim) is None:
            return None
        spec = victim["spec"].copy()
        spec.pop("nodeName", None)
        owners = self._ownership.lineage(victim).owners
        if owners and template_of(owners[0]):
            template = template_spec(owners[0])
            spec["nodeName"] = template.get("nodeName", "")
            spec["tolerations"] = [*spec.get("tolerations", ()), *template.get("tolerations", ())]
            if node_affinity := template.get("affinity", {}).get("nodeAffinity"):
                spec["affinity"] = spec.get("affinity", {}) | {"nodeAffinity": node_affinity}
        return {"metadata": victim["metadata"] | {"name": f"{name_of(victim)}-Replacement"}, "spec": spec}


def mending(victim: Pod, owner: Pod) -> str:
    name = victim["spec"].get("priorityClassName")
    change = f'lower PriorityClass "{name}"' if name else "lower its priority"
    return (
        f"its replacement, at priority {pod_priority(victim)}, fits nowhere else and would preempt its way back "
        f"({change} to {pod_priority(owner)} or less, or give it preemptionPolicy: Never)"
    )
