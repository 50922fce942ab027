"""How many pods a change of template replaces."""

from functools import cached_property

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.metadata import name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Pod, PodSpec, Workload
from kubectl_pool.core.pods import is_active
from kubectl_pool.core.templates import template_of
from kubectl_pool.core.workloads import CHILD_KIND
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.reports import UNKNOWN, Unknown
from kubectl_pool.model.snapshot import Snapshot

_DIRECT = set(kinds.BUILT_IN_WORKLOADS) - set(CHILD_KIND)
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


def partition_of(stateful_set: Workload) -> int:
    """Its first so many pods keep the old template."""
    partition = value_at(stateful_set, "spec", "updateStrategy", "rollingUpdate", "partition")
    return partition if isinstance(partition, int) else 0


def ordinal_index(pod: Pod, stateful_set: Workload) -> int | None:
    """The pod's place among the replicas, from 0."""
    ordinal = name_of(pod).rpartition("-")[2]
    return int(ordinal) - (value_at(stateful_set, "spec", "ordinals", "start") or 0) if ordinal.isdecimal() else None


class Restarts:
    def __init__(self, snapshot: Snapshot, ownership: Ownership) -> None:
        self._snapshot = snapshot
        self._ownership = ownership

    def pods_of(self, workload: Workload) -> list[Pod]:
        """Its active pods, at any depth."""
        uids = {uid_of(workload), uid_of(self._ownership.driver(workload))}
        return [pod for uid in sorted(uids) for pod in self._by_owner.get(uid, ())]

    def saw_pods_of(self, workload: Workload) -> bool:
        """Not if a pod of its namespace has an unread owner through which the workload could control it."""
        namespace, between = namespace_of(workload), CHILD_KIND.get(kind_of(workload), kinds.REPLICA_SET)
        hidden = kind_of(workload) not in _DIRECT and (namespace, between) in self._unread_owners
        return self._snapshot.pods.covers(namespace) and not hidden

    def replaced(self, workload: Workload, spec: PodSpec) -> list[Pod] | Unknown:
        if why_pods_stay(self._ownership.driver(workload)):
            return []
        if not self.saw_pods_of(workload):
            return UNKNOWN
        return [pod for pod in self.pods_of(workload) if not self._is_kept(pod, workload, spec)]

    def _is_kept(self, pod: Pod, workload: Workload, spec: PodSpec) -> bool:
        if workload["kind"] == "StatefulSet":
            index = ordinal_index(pod, workload)
            return index is not None and index < partition_of(workload)
        # Undoing a rollout that is under way returns to a ReplicaSet that still has pods.
        controller = self._ownership.owner_chain(pod).owners[0]
        return kind_of(controller) == kinds.REPLICA_SET and value_at(template_of(controller), "spec") == spec

    @cached_property
    def _unread_owners(self) -> set[tuple[str, GroupKind | None]]:
        return {(namespace_of(pod), self._ownership.owner_chain(pod).cut) for pod in self._snapshot.pods.items}

    @cached_property
    def _by_owner(self) -> dict[str, list[Pod]]:
        index: dict[str, list[Pod]] = {}
        for pod in self._snapshot.lister.pods().filtered_list(is_active):
            for owner in self._ownership.owner_chain(pod).owners:
                index.setdefault(uid_of(owner), []).append(pod)
        return index
