"""The pods that controllers will make in place of the victims."""

from collections import Counter
from collections.abc import Iterable, Sequence

from kubectl_pool.core import kinds
from kubectl_pool.core.admission import priority_class_of
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import controller_of, name_of, uid_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods import display_name
from kubectl_pool.core.taints import is_tolerated
from kubectl_pool.core.templates import template_of, template_spec
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.placing import ReplicaPlacer
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.hold import TAINT
from kubectl_pool.model.reclaim_plan import Replacement

_DEFAULT_BACKOFF_LIMIT = 6


class Replacements:
    def __init__(self, room: SimulatedCluster, ownership: Ownership) -> None:
        self._room = room
        self._ownership = ownership
        self._failures: Counter[str] = Counter()
        """What the plan has cost each Job so far."""

    def protection(self, victim: Pod) -> str | None:
        """Why evicting it might only bring its replacement to the same node."""
        owner_chain = self._ownership.owner_chain(victim)
        if owner_chain.cut and not owner_chain.owners:
            return f"its {owner_chain.cut} could not be read, so we can't tell what would replace it"
        if (pod := self.pod_for(victim)) is None:
            return None
        if pod["spec"].get("nodeName"):
            return "its replacement would get past the hold, by the nodeName in its template"
        if is_tolerated(TAINT, pod["spec"].get("tolerations", ())):
            return "its replacement would get past the hold, since it tolerates every taint"
        return None

    def last_straw(self, victims: Iterable[Pod]) -> Pod | None:
        """A victim whose loss, with the others', would take its Job past its backoffLimit and fail it for good."""
        failures = self._failures.copy()
        for victim in victims:
            if job := self._job_of(victim):
                failures[uid_of(job)] += 1
                if failures[uid_of(job)] > _failures_left(job):
                    return victim
        return None

    def count_failures(self, victims: Sequence[Pod]) -> None:
        self._failures.update(uid_of(job) for job in map(self._job_of, victims) if job)

    def settle(self, victim: Pod, node: str) -> Replacement:
        """Finds its replacement a place other than the node, where it then uses up room."""
        name, job = display_name(victim), self._job_of(victim)
        if (pod := self.pod_for(victim)) is None or (job and self._failures[uid_of(job)] > _failures_left(job)):
            return Replacement(name, None, "its Job will fail" if pod else "nothing will replace it")
        fit = Fit(self._room, pod)
        placer = ReplicaPlacer(
            fit, [info for info in self._room.nodes if info.name != node and fit.resources.suffice(info)]
        )
        if not (info := placer.place(pod)):
            return Replacement(name, None, "its replacement will wait")
        if placer.doubts:
            return Replacement(name, None, f"its replacement may fit {info.name}, but {min(placer.doubts)}")
        return Replacement(name, info.name, f"its replacement can go to {info.name}")

    def pod_for(self, victim: Pod) -> Pod | None:
        """The victim's twin, which shows what webhooks add, but as its template and PriorityClass now have it."""
        if controller_of(victim) is None:
            return None
        spec = victim["spec"].copy()
        spec.pop("nodeName", None)
        owners = self._ownership.owner_chain(victim).owners
        if owners and template_of(owners[0]):
            template = template_spec(owners[0])
            spec["nodeName"] = template.get("nodeName", "")
            spec["priorityClassName"] = template.get("priorityClassName") or spec.get("priorityClassName", "")
            spec["tolerations"] = [*spec.get("tolerations", ()), *template.get("tolerations", ())]
            if node_affinity := template.get("affinity", {}).get("nodeAffinity"):
                spec["affinity"] = spec.get("affinity", {}) | {"nodeAffinity": node_affinity}
        if current := priority_class_of(spec, self._room.snapshot.of(kinds.PRIORITY_CLASS).items):
            spec["priority"] = current.get("value", 0)
            spec["preemptionPolicy"] = current.get("preemptionPolicy", "PreemptLowerPriority")
        return {"metadata": victim["metadata"] | {"name": f"{name_of(victim)}-Replacement"}, "spec": spec}

    def _job_of(self, victim: Pod) -> Workload | None:
        """If its controller is a Job that counts an eviction as a failure."""
        job = next(iter(self._ownership.owner_chain(victim).owners), None)
        if job is None or kind_of(job) != kinds.JOB:
            return None
        ignored = (
            condition.get("type")
            for rule in value_at(job, "spec", "podFailurePolicy", "rules") or ()
            if rule.get("action") == "Ignore"
            for condition in rule.get("onPodConditions") or ()
        )
        return None if "DisruptionTarget" in ignored else job


def _failures_left(job: Workload) -> int:
    spec = job["spec"]
    if "backoffLimitPerIndex" in spec:
        return int(spec["backoffLimitPerIndex"])
    return int(spec.get("backoffLimit", _DEFAULT_BACKOFF_LIMIT) - (value_at(job, "status", "failed") or 0))
