"""Which pods are of use only all together."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED, Fields, value_at
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.metadata import annotations_of, labels_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pod_groups import minimum_of, pod_group_of
from kubectl_pool.core.pods import PodId, is_active, node_of, phase_of, pod_id
from kubectl_pool.core.requests import Resources, add_to, pod_requests
from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.core.workload_kinds import JOB, workload_kind_of
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.snapshot import Snapshot

ANNOTATION = "kubectl-pool/gang"
_COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"


def want_for_gangs(needs: Needs) -> None:
    """Asks for what `gang_identity` reads of pods and their owners."""
    needs.want(kinds.POD, Fields.of("spec.schedulingGroup", "spec.workloadRef"))
    needs.want_owners()
    needs.want_owners([JOB], DECLARED)


def want_pod_groups(needs: Needs, pods: Iterable[Pod]) -> None:
    """Asks for the PodGroups that these pods name, which `gang_identity` reads too."""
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
    members: list[Pod] = field(default_factory=list)
    """Its pods that are neither finished nor terminating, in any pool."""
    succeeded: int = 0

    @cached_property
    def running(self) -> list[Pod]:
        return list(filter(node_of, self.members))

    @cached_property
    def devices(self) -> Resources:
        """The extended resources, such as GPUs, that its running pods hold."""
        total: Resources = {}
        for pod in self.running:
            add_to(total, {name: amount for name, amount in pod_requests(pod).items() if "/" in name and amount})
        return total


class GangIdentity(NamedTuple):
    """What a pod or its owners say of its gang."""

    name: str
    minimum: int | None = None


class Gangs:
    """The gangs of one snapshot."""

    def __init__(self, snapshot: Snapshot, ownership: Ownership) -> None:
        self._by_pod: dict[PodId, Gang] = {}
        by_name: dict[tuple[str, str], Gang] = {}
        for pod in snapshot.pods.items:
            if identity := gang_identity(pod, snapshot, ownership):
                key = namespace_of(pod), identity.name
                gang = by_name.get(key) or by_name.setdefault(key, Gang(*key, identity.minimum))
                gang.succeeded += phase_of(pod) == "Succeeded"
                if is_active(pod):
                    gang.members.append(pod)
                    self._by_pod[pod_id(pod)] = gang
        self.all = list(by_name.values())

    def of(self, pod: Pod) -> Gang | None:
        return self._by_pod.get(pod_id(pod)) if self._by_pod else None


def gang_identity(pod: Pod, snapshot: Snapshot, ownership: Ownership) -> GangIdentity | None:
    """Returns the gang within its namespace that the pod is in. docs/reclaim.md lists what makes one."""
    if name := annotations_of(pod).get(ANNOTATION):
        return None if name == "false" else GangIdentity(f"gang/{name}")
    if group := pod_group_of(pod):
        described = snapshot.of(group.kind).get(group.name, namespace_of(pod)) if group.kind else None
        minimum = group.minimum or minimum_of(described)
        return None if minimum == 1 else GangIdentity(f"podgroup/{group.name}", minimum)
    chain = ownership.owner_chain(pod)
    for owner in reversed(chain.references):
        if ownership.kinds.role_of(kind_of(owner)) is PodRole.GANG:
            index = labels_of(pod).get(workload_kind_of(owner).ordinal_label or "")
            return GangIdentity(f"{kind_of(owner)}/{owner['name']}" + (f"[{index}]" if index else ""))
    if chain.owners and kind_of(job := chain.owners[0]) == JOB:
        size, spec = value_at(job, "spec", "completions") or 0, job.get("spec", {})
        if spec.get("completionMode") == "Indexed" and spec.get("parallelism") == size > 1:
            return GangIdentity(typed_name(job), size if not value_at(job, "status", "succeeded") else None)
    return None


def may_be_in_unread_gang(pod: Pod, ownership: Ownership) -> bool:
    """Whether the pod is of an Indexed Job that could not be read, which may or may not make a gang."""
    return _COMPLETION_INDEX in annotations_of(pod) and ownership.owner_chain(pod).unread == JOB
