"""The pod groups with which Kubernetes and other schedulers say that pods belong together."""

from typing import NamedTuple

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.metadata import annotations_of, labels_of
from kubectl_pool.core.objects import Pod, Workload

_KUBERNETES = GroupKind("scheduling.k8s.io", "PodGroup")
_VOLCANO = GroupKind("scheduling.volcano.sh", "PodGroup")
_BY_ANNOTATION = {
    "scheduling.k8s.io/group-name": _VOLCANO,
    "scheduling.volcano.sh/group-name": _VOLCANO,
    "pod-group-name": GroupKind("scheduling.run.ai", "PodGroup"),
}
_BY_LABEL = {
    "scheduling.x-k8s.io/pod-group": GroupKind("scheduling.x-k8s.io", "PodGroup"),
    "pod-group.scheduling.sigs.k8s.io": GroupKind("scheduling.sigs.k8s.io", "PodGroup"),
}
_KUEUE_NAME, _KUEUE_SIZE = "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"

POD_GROUP_KINDS = frozenset({_KUBERNETES, *_BY_ANNOTATION.values(), *_BY_LABEL.values()})


class PodGroupReference(NamedTuple):
    """The group in its own namespace that a pod says it belongs to."""

    name: str
    kind: GroupKind | None = None
    """The kind of the object that describes the group, if there is one that we read."""
    minimum: int | None = None
    """How many pods the group needs, if the pod itself says so."""


def pod_group_of(pod: Pod) -> PodGroupReference | None:
    spec, labels, annotations = pod.get("spec", {}), labels_of(pod), annotations_of(pod)
    if name := spec.get("schedulingGroup", {}).get("podGroupName"):
        return PodGroupReference(name, _KUBERNETES)
    if reference := spec.get("workloadRef"):  # this is how Kubernetes 1.35 names a group
        parts = reference.get("name"), reference.get("podGroup"), reference.get("podGroupReplicaKey")
        return PodGroupReference("-".join(filter(None, parts)))
    if name := labels.get(_KUEUE_NAME) or annotations.get(_KUEUE_NAME):
        size = annotations.get(_KUEUE_SIZE, "")
        return PodGroupReference(name, minimum=int(size) if size.isdecimal() and len(size) < 10 else None)
    for values, kinds in ((annotations, _BY_ANNOTATION), (labels, _BY_LABEL)):
        for key, kind in kinds.items():
            if name := values.get(key):
                return PodGroupReference(name, kind)
    return None


def minimum_of(group: Workload | None) -> int | None:
    """Returns how many pods a PodGroup needs in order to be of use, or None if that is not known."""
    policy = value_at(group, "spec", "schedulingPolicy")
    if value_at(policy, "basic") is not None:
        return 1
    minimum = value_at(policy, "gang", "minCount") or value_at(group, "spec", "minMember")
    return minimum if isinstance(minimum, int) and minimum > 0 else None
