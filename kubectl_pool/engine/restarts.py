"""How many pods a change of template replaces."""

from functools import cached_property

from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.objects import Pod, PodSpec, Workload, name_of, namespace_of, uid_of, value_at
from kubectl_pool.core.pods import is_active
from kubectl_pool.core.templates import template_of
from kubectl_pool.engine.ownership import Ownership
from kubectl_pool.model.reports import UNKNOWN, Unknown
from kubectl_pool.model.snapshot import Snapshot

_NEVER_ROLL = (kinds.REPLICA_SET, kinds.REPLICATION_CONTROLLER, kinds.JOB, kinds.CRON_JOB)


def why_pods_stay(workload: Workload) -> str | None:
    """Why the pods that exist will not follow a new template, or None if they will."""
    if kind_of(workload) in _NEVER_ROLL:
        return f"a {workload['kind']} does not replace its pods"
    if value_at(workload, "spec", "paused") or value_at(workload, "spec", "updateStrategy", "paused"):
        return "it is paused"
    if value_at(workload, "spec", "updateStrategy", "type") == "OnDelete":
        return "its update strategy is OnDelete"
    return None


class Restarts:
    def __init__(self, snapshot: Snapshot, ownership: Ownership) -> None:
        self._snapshot = snapshot
        self._ownership = ownership

    def pods_of(self, workload: Workload) -> list[Pod]:
        """Its active pods, at any depth."""
        return self._by_owner.get(uid_of(workload), [])

    def replaced(self, workload: Workload, spec: PodSpec) -> list[Pod] | Unknown:
        if why_pods_stay(workload):
            return []
        needed = (kinds.POD, kinds.REPLICA_SET) if kind_of(workload) == kinds.DEPLOYMENT else (kinds.POD,)
        if not all(self._snapshot.of(kind).covers(namespace_of(workload)) for kind in needed):
            return UNKNOWN
        return [pod for pod in self.pods_of(workload) if not self._is_kept(pod, workload, spec)]

    def _is_kept(self, pod: Pod, workload: Workload, spec: PodSpec) -> bool:
        if workload["kind"] == "StatefulSet":
            partition = value_at(workload, "spec", "updateStrategy", "rollingUpdate", "partition") or 0
            ordinal = name_of(pod).rpartition("-")[2]
            return (
                ordinal.isdecimal()
                and int(ordinal) - (value_at(workload, "spec", "ordinals", "start") or 0) < partition
            )
        # Undoing a rollout that is under way returns to a ReplicaSet that still has pods.
        controller = self._ownership.lineage(pod).owners[0]
        return kind_of(controller) == kinds.REPLICA_SET and value_at(template_of(controller), "spec") == spec

    @cached_property
    def _by_owner(self) -> dict[str, list[Pod]]:
        index: dict[str, list[Pod]] = {}
        for pod in self._snapshot.lister.pods().filtered_list(is_active):
            for owner in self._ownership.lineage(pod).owners:
                index.setdefault(uid_of(owner), []).append(pod)
        return index
