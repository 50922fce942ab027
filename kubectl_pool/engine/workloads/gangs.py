"""Which pods are of use only all together."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED, Fields, value_at
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.metadata import annotations_of, labels_of, namespace_of, uid_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pod_groups import minimum_of, pod_group_of
from kubectl_pool.core.pods import PodId, is_active, node_of, phase_of, pod_id
from kubectl_pool.core.requests import Resources, add_to
from kubectl_pool.core.template_search import WorkloadKinds
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.core.workload_kinds import JOB, workload_kind_of
from kubectl_pool.engine.resources.counts import ResourceCounts, may_be_device
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.engine.workloads.workload_pods import template_of_pod
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.snapshot import Snapshot

ANNOTATION = "kubectl-pool/gang"
_COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"


def want_for_gangs(needs: Needs, workload_kinds: WorkloadKinds) -> None:
    """Asks for what `Gangs` reads of pods and their owners."""
    needs.want(kinds.POD, Fields.of("spec.schedulingGroup", "spec.workloadRef", "spec.containers.name"))
    needs.want_owners()
    needs.want_owners([JOB, *workload_kinds.with_role(PodRole.GANG)], DECLARED)


def want_pod_groups(needs: Needs, pods: Iterable[Pod]) -> None:
    """Asks for the PodGroups that these pods name, which `Gangs` reads too."""
    for kind in {group.kind for group in map(pod_group_of, pods) if group and group.kind}:
        needs.want_optional(kind, DECLARED)


@dataclass(eq=False)
class Gang:
    """Pods that do their work only if all of them run."""

    namespace: str
    name: str
    """What makes them a gang, such as `job/ddp4` or `podgroup/speech`."""
    minimum: int | None
    """How many pods it needs, if that is known."""
    owner: Workload | None
    """The workload whose kind makes them a gang, if one does and it could be read."""
    counts: ResourceCounts
    members: list[Pod] = field(default_factory=list)
    """Its pods that are neither finished nor terminating, in any pool."""
    succeeded: int = 0
    dependents: dict[PodId, Pod] = field(default_factory=dict)
    """Only a group that `reclaim` makes of all that is lost with a pod has these. They end if that pod does."""

    @cached_property
    def running(self) -> list[Pod]:
        return list(filter(node_of, self.members))

    @cached_property
    def is_broken(self) -> bool:
        """Whether fewer of its pods run than it needs, so that those which do have no work to lose."""
        return len(self.running) + self.succeeded < (self.minimum or len(self.members) + self.succeeded)

    def missing_pods(self, ownership: Ownership) -> int:
        """Returns how many more pods it is known to need than exist.

        A template with no pod at all is left aside, since operators create some only once the others run.
        """
        if self.minimum or not self.owner:
            return max(0, (self.minimum or 0) - len(self.members) - self.succeeded)
        templates = ownership.templates(self.owner)
        present = Counter(template_of_pod(pod, templates) for pod in self.members)
        if UNKNOWN in present:
            return 0
        has_groups = workload_kind_of(self.owner).ordinal_label
        groups = (value_at(self.owner, "spec", "replicas") or 1) if has_groups else 1
        lacking = (max(0, (each.replicas or 0) // groups - present[each]) for each in templates if each in present)
        return max(0, sum(lacking) - self.succeeded)

    @cached_property
    def devices(self) -> Resources:
        """The extended resources, such as GPUs, that its running pods hold."""
        total: Resources = {}
        for pod in self.running:
            add_to(
                total,
                {name: amount for name, amount in self.counts.requests(pod).items() if may_be_device(name) and amount},
            )
        return total


class _Identity(NamedTuple):
    """What a pod or its owners say of its gang."""

    name: str
    minimum: int | None = None
    owner: Workload | None = None


class Gangs:
    """The gangs of one snapshot."""

    def __init__(self, counts: ResourceCounts, ownership: Ownership) -> None:
        snapshot = counts.snapshot
        self._by_pod: dict[PodId, Gang] = {}
        by_name: dict[tuple[str, str], Gang] = {}
        for pod in snapshot.pods.items:
            if identity := _identity(pod, snapshot, ownership):
                key = namespace_of(pod), identity.name
                gang = by_name.get(key) or by_name.setdefault(key, Gang(*key, identity.minimum, identity.owner, counts))
                gang.succeeded += phase_of(pod) == "Succeeded"
                if is_active(pod):
                    gang.members.append(pod)
                    self._by_pod[pod_id(pod)] = gang

    def of(self, pod: Pod) -> Gang | None:
        return self._by_pod.get(pod_id(pod)) if self._by_pod else None


def _identity(pod: Pod, snapshot: Snapshot, ownership: Ownership) -> _Identity | None:
    """Returns the gang within its namespace that the pod is in. docs/reclaim.md lists what makes one."""
    if name := annotations_of(pod).get(ANNOTATION):
        return None if name == "false" else _Identity(f"gang/{name}")
    if (group := pod_group_of(pod)) is None:
        return _by_workload(pod, ownership)
    minimum = group.minimum or minimum_of(pod_group_object(pod, snapshot))
    by_group = None if minimum == 1 else _Identity(f"podgroup/{group.name}", minimum)
    # Some schedulers give every pod a group, often one of its own. So a group wins only if it is known to need several.
    return by_group if by_group and minimum else _by_workload(pod, ownership) or by_group


def pod_group_object(pod: Pod, snapshot: Snapshot) -> Workload | None:
    """Returns the PodGroup that the pod names, if that was read."""
    group = pod_group_of(pod)
    return snapshot.of(group.kind).get(group.name, namespace_of(pod)) if group and group.kind else None


def _by_workload(pod: Pod, ownership: Ownership) -> _Identity | None:
    chain = ownership.owner_chain(pod)
    for owner in reversed(chain.references):
        if ownership.kinds.role_of(kind_of(owner)) is PodRole.GANG:
            index = labels_of(pod).get(workload_kind_of(owner).ordinal_label or "")
            workload = next((each for each in chain.owners if uid_of(each) == owner["uid"]), None)
            return _Identity(f"{kind_of(owner)}/{owner['name']}" + (f"[{index}]" if index else ""), None, workload)
    if chain.owners and kind_of(job := chain.owners[0]) == JOB:
        size, spec = value_at(job, "spec", "completions") or 0, job.get("spec", {})
        if spec.get("completionMode") == "Indexed" and spec.get("parallelism") == size > 1:
            return _Identity(typed_name(job), size if not value_at(job, "status", "succeeded") else None)
    return None


def is_gang_unknown(pod: Pod, snapshot: Snapshot, ownership: Ownership) -> bool:
    """Whether the PodGroup or the Indexed Job that decides whether the pod is in a gang could not be read."""
    if annotations_of(pod).get(ANNOTATION):
        return False
    listing = snapshot.of(group.kind) if (group := pod_group_of(pod)) and group.kind else None
    if listing and listing.unreadable and not listing.covers(namespace_of(pod)):
        return True
    return _COMPLETION_INDEX in annotations_of(pod) and ownership.owner_chain(pod).unread == JOB
