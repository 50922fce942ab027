"""The pods that each workload and each of its templates has, and which of them a change of the template replaces."""

from collections.abc import Sequence
from functools import cached_property

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED, Fields
from kubectl_pool.core.kinds import GroupKind, kind_of, typed_name
from kubectl_pool.core.metadata import labels_of, namespace_of, uid_of
from kubectl_pool.core.objects import Pod, PodSpec, Workload
from kubectl_pool.core.pods.state import is_active
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.core.workloads.kind import PodRole
from kubectl_pool.core.workloads.table import CHILD_KINDS, KNOWN_WORKLOADS, REPLICA_SET, workload_kind_of
from kubectl_pool.core.workloads.templates import Template, usual_pod_spec
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.engine.workloads.update_strategy import (
    has_ordinals,
    ordinal_index,
    partition_of,
    pod_that_blocks_rollout,
    why_pods_stay,
)
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.snapshot import Snapshot


def want_for_pods_by_workload(needs: Needs) -> None:
    """Asks for what `PodsByWorkload` reads."""
    needs.want(kinds.POD, Fields.of("spec.nodeName", "spec.containers.name", "status.phase", "status.conditions"))
    needs.want_owners(None, DECLARED)


class PodsByWorkload:
    """An index from each workload of a snapshot to its active pods, at any depth below it."""

    def __init__(self, snapshot: Snapshot, ownership: Ownership) -> None:
        self._snapshot = snapshot
        self._ownership = ownership
        self._sorted: dict[str, dict[str | Unknown | None, list[Pod]]] = {}

    def of_workload(self, workload: Workload) -> list[Pod]:
        """Returns the active pods that were made from any of the workload's templates."""
        uids = {uid_of(workload), uid_of(self._ownership.pod_maker(workload))}
        return [pod for uid in sorted(uids) for pod in self._by_owner.get(uid, ())]

    def of(self, template: Template) -> list[Pod]:
        """Returns the active pods that are known to have been made from the template."""
        return self._by_template(template.workload).get(template.key, [])

    def are_all_known(self, template: Template) -> bool:
        """Whether `of` gives all its pods. It may not if pods or owners are unread, or a pod's template is unclear."""
        workload = template.workload
        namespace, entry = namespace_of(workload), workload_kind_of(workload)
        if entry.is_built_in or entry.child:
            between = {entry.child}
        else:
            between = {REPLICA_SET} if template.is_usual else {*KNOWN_WORKLOADS}
        has_unread_owner = any(kind and (namespace, kind) in self._unread_owners for kind in between)
        is_read = self._snapshot.pods.covers(namespace) and not has_unread_owner
        return is_read and UNKNOWN not in self._by_template(workload)

    def kept_by_partition(self, template: Template) -> list[Pod]:
        """Returns the pods that the workload's partition leaves as they are. If it does not say which, it is any."""
        workload, pods = self._ownership.pod_maker(template.workload), self.of(template)
        if not (partition := partition_of(workload)):
            return []
        if has_ordinals(workload) or workload_kind_of(workload).ordinal_label:
            return [pod for pod in pods if (index := ordinal_index(pod, workload)) is not None and index < partition]
        return pods[:partition]

    def restarts(self, template: Template, spec: PodSpec) -> int | Unknown:
        """Returns how many of the template's pods would be replaced if it got this spec."""
        workload, pods = self._ownership.pod_maker(template.workload), self.of(template)
        if why_pods_stay(workload):
            return 0
        if not self.are_all_known(template) or pod_that_blocks_rollout(workload, pods):
            return UNKNOWN
        if pods and template.role is PodRole.RUN_ONCE:  # its controller may leave them be, or end their work
            return UNKNOWN
        return sum(not self.has_spec_already(pod, spec) for pod in pods) - len(self.kept_by_partition(template))

    def has_spec_already(self, pod: Pod, spec: PodSpec) -> bool:
        """Undoing a rollout that is under way returns to a ReplicaSet that still has pods."""
        controller = self._ownership.owner_chain(pod).owners[0]
        return kind_of(controller) in CHILD_KINDS and usual_pod_spec(controller) == spec

    def _by_template(self, workload: Workload) -> dict[str | Unknown | None, list[Pod]]:
        key = f"{uid_of(workload)}/{typed_name(workload)}/{namespace_of(workload)}"
        if key not in self._sorted:
            self._sorted[key], templates = {}, self._ownership.templates(workload)
            for pod in self.of_workload(workload):
                template = template_of_pod(pod, templates)
                self._sorted[key].setdefault(template.key if isinstance(template, Template) else template, []).append(
                    pod
                )
        return self._sorted[key]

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


def template_of_pod(pod: Pod, templates: Sequence[Template]) -> Template | Unknown | None:
    """Returns the template that a workload's pod was made from, or None if its controller made it without one.

    The labels that the controller adds decide, then the templates' own labels, and then the names of the containers.
    """
    if len(templates) == 1 and not templates[0].added_labels:
        return templates[0]
    labels = labels_of(pod).items()
    possible = [each for each in templates if each.added_labels.items() <= labels]
    possible = [each for each in possible if each.added_labels] or possible
    if len(possible) <= 1:
        return possible[0] if possible else None
    containers = _container_names(pod.get("spec", {}))
    possible = [
        each for each in possible if each.labels.items() <= labels and _container_names(each.spec) <= containers
    ]
    most = max((len(each.labels) for each in possible), default=0)
    best = [each for each in possible if len(each.labels) == most]
    return best[0] if len(best) == 1 else UNKNOWN


def _container_names(spec: PodSpec) -> set[str | None]:
    return {container.get("name") for container in spec.get("containers", ())}
