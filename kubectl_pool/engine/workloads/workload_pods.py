"""The pods that each workload has, and which of them a change of its template would replace."""

from functools import cached_property

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.metadata import namespace_of, uid_of
from kubectl_pool.core.objects import Pod, PodSpec, Workload
from kubectl_pool.core.pods import is_active
from kubectl_pool.core.templates import template_of
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.core.workload_kinds import CHILD_KINDS, REPLICA_SET, workload_kind_of
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.engine.workloads.update_strategy import has_ordinals, ordinal_index, partition_of, why_pods_stay
from kubectl_pool.model.snapshot import Snapshot


class PodsByWorkload:
    """An index from each workload of a snapshot to its active pods, at any depth below it."""

    def __init__(self, snapshot: Snapshot, ownership: Ownership) -> None:
        self._snapshot = snapshot
        self._ownership = ownership

    def of(self, workload: Workload) -> list[Pod]:
        """Returns the active pods that were made from the workload's template."""
        uids = {uid_of(workload), uid_of(self._ownership.template_user(workload))}
        return [pod for uid in sorted(uids) for pod in self._by_owner.get(uid, ())]

    def are_all_known(self, workload: Workload) -> bool:
        """Whether `of` gives all its pods. It may not if pods were not read, or the children that control them."""
        namespace, entry = namespace_of(workload), workload_kind_of(workload)
        child = entry.child if entry.is_built_in else REPLICA_SET
        has_unread_child = child is not None and (namespace, child) in self._unread_owners
        return self._snapshot.pods.covers(namespace) and not has_unread_child

    def replaced_by(self, workload: Workload, spec: PodSpec) -> list[Pod] | Unknown:
        """Returns the pods that would be replaced if the workload's template got this spec."""
        if why_pods_stay(self._ownership.template_user(workload)):
            return []
        if not self.are_all_known(workload):
            return UNKNOWN
        return [pod for pod in self.of(workload) if not self._is_kept(pod, workload, spec)]

    def _is_kept(self, pod: Pod, workload: Workload, spec: PodSpec) -> bool:
        if has_ordinals(workload):
            index = ordinal_index(pod, workload)
            return index is not None and index < partition_of(workload)
        # Undoing a rollout that is under way returns to a ReplicaSet that still has pods.
        controller = self._ownership.owner_chain(pod).owners[0]
        return kind_of(controller) in CHILD_KINDS and value_at(template_of(controller), "spec") == spec

    @cached_property
    def _unread_owners(self) -> set[tuple[str, GroupKind | None]]:
        return {(namespace_of(pod), self._ownership.owner_chain(pod).unread) for pod in self._snapshot.pods.items}

    @cached_property
    def _by_owner(self) -> dict[str, list[Pod]]:
        index: dict[str, list[Pod]] = {}
        for pod in self._snapshot.lister.pods().filtered_list(is_active):
            for owner in self._ownership.owner_chain(pod).owners:
                index.setdefault(uid_of(owner), []).append(pod)
        return index
