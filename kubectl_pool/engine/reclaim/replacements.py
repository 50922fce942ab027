"""The pods that controllers will create in place of the victims, and where those can go."""

from collections.abc import Collection

from kubectl_pool.core import kinds
from kubectl_pool.core.admission import priority_class_of
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, controller_of, name_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pod_loss import Effect, Loss, is_replaced_by_its_driver
from kubectl_pool.core.pods import PodId, display_name, pod_id
from kubectl_pool.core.taints import is_tolerated
from kubectl_pool.core.templates import usual_pod_spec
from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.placing import ReplicaPlacer
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION
from kubectl_pool.model.hold import hold_taint
from kubectl_pool.model.reclaim_plan import Replacement
from kubectl_pool.model.refusal import Refusal, RefusalCode


class Replacements:
    """Foresees the replacement of each victim."""

    def __init__(self, cluster: SimulatedCluster, ownership: Ownership, installed: InstalledPolicies) -> None:
        self._installed = installed
        self._cluster = cluster
        self._ownership = ownership
        self._pods: dict[PodId, Pod | None] = {}
        self._refusals: dict[PodId, str | None] = {}

    def role_of(self, victim: Pod) -> PodRole | None:
        """Returns what the pod is to its controller, or None if it has none."""
        if (controller := controller_of(victim)) is None:
            return None
        if kind_of(controller) == kinds.POD:
            return PodRole.REPLICAS if is_replaced_by_its_driver(victim) else PodRole.RUN_ONCE
        return self._ownership.kinds.role_of_pod(kind_of(controller), victim["spec"])

    def why_unknown(self, victim: Pod) -> Refusal | None:
        chain = self._ownership.owner_chain(victim)
        if chain.unread and not chain.owners:
            text = f"its {chain.unread} could not be read, so we can't tell what would replace it"
            return Refusal(RefusalCode.OWNER_UNREADABLE, text)
        return None

    def why_not_admitted(self, victim: Pod) -> str | None:
        """Returns why our admission policies will refuse the pod's replacement, if they will."""
        return self._refusals[pod_id(victim)] if self.pod_for(victim) else None

    def why_it_ignores_holds(self, victim: Pod) -> Refusal | None:
        """Returns why evicting the pod might only bring its replacement to the same node, though that is held."""
        if (pod := self.pod_for(victim)) is None:
            return None
        if pod["spec"].get("nodeName"):
            how = "by the nodeName in its template"
        elif is_tolerated(hold_taint("any"), pod["spec"].get("tolerations", ())) is not False:
            how = "since it tolerates every taint"
        else:
            return None
        return Refusal(RefusalCode.REPLACEMENT_IGNORES_HOLD, f"its replacement would get past the hold, {how}")

    def place(self, victim: Pod, held: Collection[str], loss: Loss) -> Replacement:
        """Places the victim's replacement on any node but the held ones, where it then uses up room."""
        name = display_name(victim)
        if loss.is_failure and loss.workload:
            verb = "will" if loss.effect is Effect.FAILS else "may"
            return Replacement(name, None, f"its {loss.workload['kind']} {verb} fail")
        if (pod := self.pod_for(victim)) is None:
            return Replacement(name, None, "nothing will replace it")
        if self.role_of(victim) is PodRole.RUN_ONCE:
            return Replacement(name, None, "its work is lost, and we know of nothing that would replace it")
        if why := self.why_not_admitted(victim):
            return Replacement(name, None, f"it gets no replacement that runs, since {why}")
        fit = Fit(self._cluster, pod)
        nodes = [info for info in self._cluster.nodes if info.name not in held and fit.resources.suffice(info)]
        placer = ReplicaPlacer(fit, nodes)
        if not (info := placer.place(pod)):
            return Replacement(name, None, "its replacement will wait")
        if placer.unknowns:
            return Replacement(name, None, f"its replacement may fit {info.name}, but {min(placer.unknowns)}")
        return Replacement(name, info.name, f"its replacement can go to {info.name}")

    def pod_for(self, victim: Pod) -> Pod | None:
        """Returns the pod that may replace the victim, or None if it has no controller.

        It is a copy of the victim, which shows what webhooks add, updated from its template and its PriorityClass.
        """
        if (key := pod_id(victim)) not in self._pods:
            self._pods[key] = self._foreseen(victim) if controller_of(victim) else None
        return self._pods[key]

    def _foreseen(self, victim: Pod) -> Pod:
        spec = self._installed.lasting_spec(victim).copy()
        spec.pop("nodeName", None)
        owners = self._ownership.owner_chain(victim).owners
        if owners and (template := usual_pod_spec(owners[0])):
            spec["nodeName"] = template.get("nodeName", "")
            spec["priorityClassName"] = template.get("priorityClassName") or spec.get("priorityClassName", "")
            spec["nodeSelector"] = spec.get("nodeSelector", {}) | template.get("nodeSelector", {})
            spec["tolerations"] = [*spec.get("tolerations", ()), *template.get("tolerations", ())]
            if node_affinity := template.get("affinity", {}).get("nodeAffinity"):
                spec["affinity"] = spec.get("affinity", {}) | {"nodeAffinity": node_affinity}
        if current := priority_class_of(spec, self._cluster.snapshot.of(kinds.PRIORITY_CLASS).items):
            spec["priority"] = current.get("value", 0)
            spec["preemptionPolicy"] = current.get("preemptionPolicy", "PreemptLowerPriority")
        # The capital letter keeps the name apart from that of any real pod.
        metadata = victim["metadata"] | {"name": f"{name_of(victim)}-Replacement", "uid": ""}
        metadata["annotations"] = {
            key: value for key, value in annotations_of(victim).items() if key != ADDITIONS_ANNOTATION
        }
        spec, self._refusals[pod_id(victim)], _ = self._installed.admitted({"metadata": metadata, "spec": spec})
        return {"metadata": metadata, "spec": spec}
