"""Reads a real cluster. Lists are fetched in pages, and fields that nobody asked for are dropped in decoding."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from kubectl_pool.cluster.connection.api import JSON, Api
from kubectl_pool.cluster.connection.kubeconfig import Connection
from kubectl_pool.cluster.decoding import pruned_type
from kubectl_pool.cluster.errors import ApiError, UnreadableError
from kubectl_pool.cluster.live.discovery import Discovery, discover
from kubectl_pool.cluster.live.paging import read_pages
from kubectl_pool.cluster.live.retry import has_status, retry
from kubectl_pool.cluster.resources import BUILT_IN, BUILT_IN_BY_KIND, Resource, UnknownTypeError, find_resource
from kubectl_pool.cluster.sharing import share_equal_fields
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.fields import METADATA, Fields
from kubectl_pool.core.kinds import POD, GroupKind
from kubectl_pool.core.objects import Json, Scale
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.model.snapshot import Unreadable

T = TypeVar("T")
_LIST_ATTEMPTS = 3
_METADATA_ONLY = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"


class LiveCluster(Cluster):
    """A cluster that is reached through its API server. It only reads; `Writer` does the writing."""

    def __init__(self, connection: Connection, on_progress: Callable[[str, int], None] = lambda *_: None) -> None:
        """`on_progress` is called, from any thread, with a resource and how many of its objects have been read."""
        self.on_progress = on_progress
        self.api = Api(connection)
        self.namespace = connection.namespace
        self.description = (
            f'context "{connection.context}" ({self.api.address})' if connection.context else self.api.address
        )
        self._lock = threading.Lock()
        self._discovered: Discovery | None = None

    def resolve(self, type_name: str) -> Resource:
        if found := find_resource(type_name, BUILT_IN) or find_resource(type_name, self._discovery().resources):
            return found
        broken = ", ".join(sorted(self._discovery().broken_groups))
        raise UnknownTypeError(type_name, self._discovery().resources, broken and f"; discovery failed for {broken}")

    def resource(self, kind: GroupKind) -> Resource | None:
        return BUILT_IN_BY_KIND.get(kind) or next((r for r in self._discovery().resources if r.kind == kind), None)

    def serves(self, kind: GroupKind) -> bool:
        return self.resource(kind) is not None

    def get(self, kind: GroupKind, namespace: str, name: str) -> Any:
        return self._get(kind, namespace, name, "")

    def scale(self, kind: GroupKind, namespace: str, name: str) -> Scale | None:
        resource = self.resource(kind)
        return self._get(kind, namespace, name, "scale") if resource and resource.scalable else None

    def _get(self, kind: GroupKind, namespace: str, name: str, subresource: str) -> Any:
        if not (resource := self._readable(kind)):
            return None
        try:
            with _forbidden_as_unreadable(resource):
                found: Json = self.api.get(resource.path(namespace, name, subresource), dict)
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        found.get("metadata", {}).pop("managedFields", None)
        return found

    def resources(self) -> Sequence[Resource]:
        return self._discovery().resources

    def pages(self, kind: GroupKind, fields: Fields, reduce: Callable[[Sequence[Any]], T]) -> Sequence[T]:
        return self._all_pages(kind, None, fields, {}, reduce)

    def _all_pages(
        self, kind: GroupKind, namespace: str | None, fields: Fields, query: dict[str, str], reduce: Callable[[Any], T]
    ) -> Sequence[T]:
        if not (resource := self._readable(kind)):
            return []
        with _forbidden_as_unreadable(resource):
            # After a 410 the continue token has expired. Going on from a newer state would mix two states of the
            # cluster, so the list starts again.
            return retry(
                lambda: [*self._pages(resource, namespace, fields, query, reduce)],
                attempts=_LIST_ATTEMPTS,
                when=has_status(410),
            )

    def _pages(
        self,
        resource: Resource,
        namespace: str | None,
        fields: Fields,
        query: dict[str, str],
        reduce: Callable[[Any], T],
    ) -> Iterator[T]:
        stamp = {"apiVersion": resource.api_version, "kind": resource.kind.kind}

        def finish(items: Sequence[Any]) -> T:
            for item in items:
                item.update(stamp)
                item["metadata"].pop("managedFields", None)
            return reduce(items)

        accept, count = _METADATA_ONLY if fields == METADATA else JSON, 0
        item_type = pruned_type(resource.kind, fields)
        for size, page in read_pages(self.api, resource.path(namespace), query, accept, item_type, finish):
            self.on_progress(resource.plural, count := count + size)
            yield page

    def _readable(self, kind: GroupKind) -> Resource | None:
        """Returns the kind's resource, or None if the server has no such kind and so no objects of it."""
        resource = self.resource(kind)
        if resource is None and kind.group in self._discovery().broken_groups:
            raise UnreadableError(Unreadable(str(kind), f"discovery failed for {kind.group}"))
        return resource

    def _discovery(self) -> Discovery:
        with self._lock:
            self._discovered = self._discovered or discover(self.api)
            return self._discovered

    def list(
        self,
        kind: GroupKind,
        namespace: str | None,
        fields: Fields = METADATA,
        labels: Selector = EVERYTHING,
        field_selector: str = "",
    ) -> list[Any]:
        selectors = {"labelSelector": str(labels), "fieldSelector": field_selector}
        query = {name: value for name, value in selectors.items() if value}
        reduce = share_equal_fields if kind == POD else tuple
        return [item for page in self._all_pages(kind, namespace, fields, query, reduce) for item in page]


@contextmanager
def _forbidden_as_unreadable(resource: Resource) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status == 403:
            raise UnreadableError(Unreadable(str(resource), str(error))) from None
        raise
