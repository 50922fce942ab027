"""Asks the server which resources it has, and lists them in kubectl's order of preference."""

from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
from msgspec import Struct

from kubectl_pool.cluster.connection.api import JSON, Reads, decoded
from kubectl_pool.cluster.errors import ApiError
from kubectl_pool.cluster.resources import Resource
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.files.values import without_nulls

T = TypeVar("T")
_AGGREGATED = ",".join(
    [*(f"{JSON};g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")), JSON]
)


class _Named(Struct):
    name: str = ""
    kind: str = ""
    subresource: str = ""


class _Resource(Struct, rename="camel"):
    resource: str
    scope: str
    response_kind: _Named | None = None
    singular_resource: str = ""
    short_names: tuple[str, ...] = ()
    subresources: tuple[_Named, ...] = ()


class _Version(Struct):
    version: str
    resources: tuple[_Resource, ...] = ()
    freshness: str = "Current"


class _Group(Struct):
    versions: tuple[_Version, ...] = ()
    metadata: _Named | None = None
    name: str = ""


class _Groups(Struct):
    """The answer to /apis. A server with aggregated discovery fills `items`, and an older one only `groups`."""

    items: tuple[_Group, ...] = ()
    groups: tuple[_Group, ...] = ()


class _PlainResource(Struct, rename="camel"):
    name: str
    kind: str
    namespaced: bool
    singular_name: str = ""
    short_names: tuple[str, ...] = ()


class _PlainResources(Struct):
    resources: tuple[_PlainResource, ...] = ()


@dataclass
class Discovery:
    """The resources that a server has."""

    resources: list[Resource] = field(default_factory=list)
    broken_groups: set[str] = field(default_factory=set)
    """The API groups whose own server did not answer. They must not keep us from using the others."""


def discover(api: Reads) -> Discovery:
    found = Discovery(_plain_resources(api, "", "v1"))
    answer = _get(api, "/apis", _Groups, _AGGREGATED)
    for group in answer.items:
        for version in group.versions:
            _add_aggregated(found, group.metadata.name if group.metadata else "", version)
    for group in answer.groups:
        for version in group.versions:
            try:
                found.resources += _plain_resources(api, group.name, version.version)
            except ApiError:
                found.broken_groups.add(group.name)
    return found


def _add_aggregated(found: Discovery, group: str, version: _Version) -> None:
    if version.freshness != "Current":
        found.broken_groups.add(group)
    found.resources += (
        Resource(
            GroupKind(group, each.response_kind.kind),
            version.version,
            each.resource,
            each.short_names,
            namespaced=each.scope == "Namespaced",
            singular=each.singular_resource,
            scalable=any(sub.subresource == "scale" for sub in each.subresources),
        )
        for each in version.resources
        if each.response_kind
    )


def _plain_resources(api: Reads, group: str, version: str) -> list[Resource]:
    listed = _get(api, f"/apis/{group}/{version}" if group else f"/api/{version}", _PlainResources).resources
    names = {each.name for each in listed}
    return [
        Resource(
            GroupKind(group, each.kind),
            version,
            each.name,
            each.short_names,
            namespaced=each.namespaced,
            singular=each.singular_name,
            scalable=f"{each.name}/scale" in names,
        )
        for each in listed
        if "/" not in each.name
    ]


def _get(api: Reads, path: str, shape: type[T], accept: str = JSON) -> T:
    """Reads a discovery document, in which a server may write an empty list as null."""
    answer = without_nulls(api.get(path, dict, accept=accept))
    return decoded(msgspec.json.encode(answer), shape, f"the cluster did not answer {path}")
