"""API resources, and the names that users call them by."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.workloads.table import BUILT_IN_WORKLOADS, WORKLOAD_KINDS
from kubectl_pool.text.wording import did_you_mean


class UnknownTypeError(PoolError):
    """The user named a resource type that the cluster does not have."""

    def __init__(self, type_name: str, known: Sequence["Resource"], note: str = "") -> None:
        hint = did_you_mean(type_name, (name for resource in known for name in resource.names))
        super().__init__(f'the cluster has no resource type "{type_name}"{hint}{note}')


@dataclass(frozen=True)
class Resource:
    """A kind as the API serves it: its version, its names, and whether it is namespaced."""

    kind: GroupKind
    version: str
    plural: str
    short_names: tuple[str, ...] = ()
    namespaced: bool = True
    singular: str = ""
    scalable: bool = False

    @property
    def api_version(self) -> str:
        return f"{self.kind.group}/{self.version}".lstrip("/")

    @property
    def names(self) -> tuple[str, ...]:
        return self.plural, self.singular or self.kind.kind.lower(), self.kind.kind.lower()

    def __str__(self) -> str:
        return f"{self.plural}.{self.kind.group}".rstrip(".")

    def path(self, namespace: str | None, name: str = "", subresource: str = "") -> str:
        scope = ("namespaces", namespace) if self.namespaced and namespace else ()
        steps = [quote(step, safe="") for step in (*scope, self.plural, name, subresource) if step]
        return "/".join(["/apis" if self.kind.group else "/api", self.api_version, *steps])


_WORKLOADS = [Resource(each.kind, *each.api) for each in WORKLOAD_KINDS if each.api]

BUILT_IN = (
    Resource(kinds.POD, "v1", "pods", ("po",)),
    Resource(kinds.NODE, "v1", "nodes", ("no",), namespaced=False),
    Resource(kinds.NAMESPACE, "v1", "namespaces", ("ns",), namespaced=False),
    Resource(kinds.SERVICE, "v1", "services", ("svc",)),
    *(each for each in _WORKLOADS if each.kind in BUILT_IN_WORKLOADS),
    Resource(kinds.PERSISTENT_VOLUME_CLAIM, "v1", "persistentvolumeclaims", ("pvc",)),
    Resource(kinds.PERSISTENT_VOLUME, "v1", "persistentvolumes", ("pv",), namespaced=False),
    Resource(kinds.CSI_NODE, "v1", "csinodes", namespaced=False),
    Resource(kinds.CSI_DRIVER, "v1", "csidrivers", namespaced=False),
    Resource(kinds.STORAGE_CLASS, "v1", "storageclasses", ("sc",), namespaced=False),
    Resource(kinds.STORAGE_CAPACITY, "v1", "csistoragecapacities"),
    Resource(kinds.VOLUME_ATTACHMENT, "v1", "volumeattachments", namespaced=False),
    Resource(kinds.RESOURCE_QUOTA, "v1", "resourcequotas", ("quota",)),
    Resource(kinds.LIMIT_RANGE, "v1", "limitranges", ("limits",)),
    Resource(kinds.RUNTIME_CLASS, "v1", "runtimeclasses", namespaced=False),
    Resource(kinds.PRIORITY_CLASS, "v1", "priorityclasses", ("pc",), namespaced=False),
    Resource(kinds.DISRUPTION_BUDGET, "v1", "poddisruptionbudgets", ("pdb",)),
)
"""The resources that need no discovery: every cluster has them, and kubectl prefers them to custom ones."""

BUILT_IN_BY_KIND = {resource.kind: resource for resource in BUILT_IN}

DEVICE_RESOURCES = {
    resource.kind: resource
    for resource in (
        Resource(kinds.DEVICE_CLASS, "v1", "deviceclasses", namespaced=False),
        Resource(kinds.RESOURCE_SLICE, "v1", "resourceslices", namespaced=False),
        Resource(kinds.RESOURCE_CLAIM, "v1", "resourceclaims"),
        Resource(kinds.RESOURCE_CLAIM_TEMPLATE, "v1", "resourceclaimtemplates"),
    )
}
"""Servers before 1.34 lack these. Listing them and getting a 404 is cheaper than discovery."""

STATE_RESOURCES = {
    kinds.CONFIG_MAP: Resource(kinds.CONFIG_MAP, "v1", "configmaps"),
    kinds.LEASE: Resource(kinds.LEASE, "v1", "leases"),
}
"""What a process that stays running keeps its state in. Renewing a Lease must not wait for discovery."""

WELL_KNOWN = tuple(each for each in _WORKLOADS if each not in BUILT_IN)
"""The custom workload kinds whose names we know even where there is no discovery, as in a dump."""


def find_resource(type_name: str, resources: Sequence[Resource]) -> Resource | None:
    """Returns the first resource that `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP` stands for.

    A resource that has NAME as a full name is preferred to one that has it as a short name.
    """
    name, _, qualifier = type_name.lower().partition(".")
    exact = [each for each in resources if qualifier in ("", each.kind.group, f"{each.version}.{each.kind.group}")]
    candidates = exact or [each for each in resources if each.kind.group.startswith(qualifier)]
    matches = [each for each in candidates if name in each.names]
    return next(iter(matches or (each for each in candidates if name in each.short_names)), None)


def guessed_plural(kind: GroupKind) -> str:
    """Guesses the plural of a kind, as kubectl does when it has no discovery."""
    singular = kind.kind.lower()
    if singular.endswith("s"):
        return f"{singular}es"
    return f"{singular[:-1]}ies" if singular.endswith("y") else f"{singular}s"
