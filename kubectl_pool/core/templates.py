"""Finds the pod template of a workload, and makes from it the pod that the workload would create."""

from typing import NamedTuple

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import NOT_WORKLOADS, GroupKind, kind_of
from kubectl_pool.core.metadata import name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Metadata, OwnerReference, Pod, PodSpec, PodTemplate, Workload
from kubectl_pool.core.workload_kinds import workload_kind_of


def template_path(workload: Workload) -> tuple[str, ...]:
    return workload_kind_of(workload).template


def template_of(workload: Workload) -> PodTemplate | None:
    """Returns the workload's pod template, or None. Some kinds have a `spec.template` of something else."""
    if kind_of(workload) in NOT_WORKLOADS:
        return None
    template: PodTemplate | None = value_at(workload, *template_path(workload))
    return template if value_at(template, "spec", "containers") else None


def template_spec(workload: Workload) -> PodSpec:
    """Returns the pod spec of a workload that is known to have a template."""
    spec: PodSpec = value_at(workload, *template_path(workload), "spec")
    return spec


class TemplateReference(NamedTuple):
    """The kind and name of another workload in the same namespace, whose template is to be used."""

    kind: GroupKind
    name: str


def referenced_template(workload: Workload) -> TemplateReference | None:
    """Returns the workload whose template this one uses, as an Argo Rollout with `workloadRef` does, or None."""
    path = workload_kind_of(workload).template_reference
    reference = path and value_at(workload, *path)
    if not reference or not all(value_at(reference, key) for key in ("apiVersion", "kind", "name")):
        return None
    return TemplateReference(kind_of(reference), reference["name"])


def pod_from(template: PodTemplate, workload: Workload) -> Pod:
    """Returns the pod that the workload's controller would send to the API server. It has no name yet."""
    owner = OwnerReference(
        apiVersion=workload["apiVersion"],
        kind=workload["kind"],
        name=name_of(workload),
        uid=uid_of(workload),
        controller=True,
    )
    metadata = Metadata(namespace=namespace_of(workload), ownerReferences=[owner])
    for key in ("labels", "annotations"):
        if found := value_at(template, "metadata", key):
            metadata[key] = found
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
