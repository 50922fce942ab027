"""Reads a real cluster. Lists are fetched in pages, and fields that nobody asked for are dropped in decoding."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from kubectl_pool.cluster.connection.api import JSON, Reads
from kubectl_pool.cluster.decoding import pruned_type
from kubectl_pool.cluster.errors import ApiError, UnreadableError
from kubectl_pool.cluster.live.discovery import Discovery, discover
from kubectl_pool.cluster.live.paging import Page, read_pages
from kubectl_pool.cluster.live.retry import has_status, retry
from kubectl_pool.cluster.resources import (
    BUILT_IN,
    BUILT_IN_BY_KIND,
    DEVICE_RESOURCES,
    STATE_RESOURCES,
    Resource,
    UnknownTypeError,
    find_resource,
)
from kubectl_pool.cluster.sharing import share_equal_fields
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.fields import METADATA, Fields
from kubectl_pool.core.kinds import POD, GroupKind
from kubectl_pool.core.objects import Json, Scale
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.model.snapshot import Unreadable

T = TypeVar("T")
_LIST_ATTEMPTS = 3
OnProgress = Callable[[str, int], None]
"""It is called, from any thread, with a resource and how many of its objects have been read."""


class ListQuery(NamedTuple):
    """Which objects to list or to watch, and which of their fields."""

    kind: GroupKind
    namespace: str | None
    fields: Fields
    labels: Selector = EVERYTHING
    field_selector: str = ""

    @property
    def parameters(self) -> dict[str, str]:
        selectors = {"labelSelector": str(self.labels), "fieldSelector": self.field_selector}
        return {name: value for name, value in selectors.items() if value}

    def is_all_of(self, kind: GroupKind) -> bool:
        return self.kind == kind and self.namespace is None and not self.parameters

    def accept(self, metadata_kind: str) -> str:
        """Returns the Accept header. The server can leave out all but the metadata, if we name its kind for that."""
        return f"{JSON};as={metadata_kind};g=meta.k8s.io;v=v1,{JSON}" if self.fields == METADATA else JSON


class ApiReader(Cluster):
    """Reads a cluster through any HTTP client for its API server."""

    def __init__(self, api: Reads, on_progress: OnProgress = lambda *_: None) -> None:
        self.on_progress = on_progress
        self._api = api
        self._lock = threading.Lock()
        self._discovered: Discovery | None = None
        self._git_version: str | None = None

    def resolve(self, type_name: str) -> Resource:
        if found := find_resource(type_name, BUILT_IN) or find_resource(type_name, self._discovery().resources):
            return found
        broken = ", ".join(sorted(self._discovery().broken_groups))
        raise UnknownTypeError(type_name, self._discovery().resources, broken and f"; discovery failed for {broken}")

    def resource(self, kind: GroupKind) -> Resource | None:
        known = BUILT_IN_BY_KIND.get(kind) or DEVICE_RESOURCES.get(kind) or STATE_RESOURCES.get(kind)
        return known or next((r for r in self._discovery().resources if r.kind == kind), None)

    def serves(self, kind: GroupKind) -> bool:
        return self.resource(kind) is not None

    def get(self, kind: GroupKind, namespace: str, name: str) -> Any:
        return self._get(kind, namespace, name, "")

    def scale(self, kind: GroupKind, namespace: str, name: str) -> Scale | None:
        resource = self.resource(kind)
        try:
            return self._get(kind, namespace, name, "scale") if resource and resource.scalable else None
        except ApiError as error:
            if error.status == 500:  # so the server answers for an object that lacks the field which it scales
                return None
            raise

    def _get(self, kind: GroupKind, namespace: str, name: str, subresource: str) -> Any:
        if not (resource := self._readable(kind)):
            return None
        try:
            with _forbidden_as_unreadable(resource):
                found: Json = self._api.get(resource.path(namespace, name, subresource), dict)
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        found.get("metadata", {}).pop("managedFields", None)
        return found

    def resources(self) -> Sequence[Resource]:
        return self._discovery().resources

    def git_version(self) -> str:
        if self._git_version is None:
            try:
                self._git_version = str(self._api.get("/version", dict).get("gitVersion", ""))
            except ApiError as error:
                if error.status not in (403, 404):  # a proxy in front of the server may let only the APIs through
                    raise
                self._git_version = ""
        return self._git_version

    def pages(self, kind: GroupKind, fields: Fields, reduce: Callable[[Sequence[Any]], T]) -> Sequence[T]:
        return [page.reduced for page in self._all_pages(ListQuery(kind, None, fields), reduce)]

    def list_with_version(self, query: ListQuery) -> tuple[Sequence[Any], str]:
        """Returns the objects and the resourceVersion of their list, which is "" if the server has no such kind."""
        pages = self._all_pages(query, share_equal_fields if query.kind == POD else tuple)
        return [item for page in pages for item in page.reduced], pages[0].version if pages else ""

    def _all_pages(self, query: ListQuery, reduce: Callable[[Any], T]) -> Sequence[Page[T]]:
        if not (resource := self._readable(query.kind)):
            return []
        try:
            with _forbidden_as_unreadable(resource):
                # After a 410 the continue token has expired. Going on from a newer state would mix two states of the
                # cluster, so the list starts again.
                return retry(
                    lambda: [*self._pages(resource, query, reduce)], attempts=_LIST_ATTEMPTS, when=has_status(410)
                )
        except ApiError as error:
            if error.status == 404 and query.kind in DEVICE_RESOURCES:
                return []
            raise

    def _pages(self, resource: Resource, query: ListQuery, reduce: Callable[[Any], T]) -> Iterator[Page[T]]:
        def finish(items: Sequence[Any]) -> T:
            complete_items(items, resource)
            return reduce(items)

        path, accept, count = resource.path(query.namespace), query.accept("PartialObjectMetadataList"), 0
        item_type = pruned_type(resource.kind, query.fields)
        for page in read_pages(self._api, path, query.parameters, accept, item_type, finish):
            self.on_progress(resource.plural, count := count + page.size)
            yield page

    def _readable(self, kind: GroupKind) -> Resource | None:
        """Returns the kind's resource, or None if the server has no such kind and so no objects of it."""
        resource = self.resource(kind)
        if resource is None and kind.group in self._discovery().broken_groups:
            raise UnreadableError(Unreadable(str(kind), f"discovery failed for {kind.group}"))
        return resource

    def forget_discovery(self) -> None:
        """Has the server asked again which kinds it has, the next time that matters."""
        with self._lock:
            self._discovered = None

    def _discovery(self) -> Discovery:
        with self._lock:
            self._discovered = self._discovered or discover(self._api)
            return self._discovered

    def list(
        self,
        kind: GroupKind,
        namespace: str | None,
        fields: Fields = METADATA,
        labels: Selector = EVERYTHING,
        field_selector: str = "",
    ) -> list[Any]:
        return [*self.list_with_version(ListQuery(kind, namespace, fields, labels, field_selector))[0]]


def complete_items(items: Iterable[Any], resource: Resource) -> None:
    """Gives objects from the server the type that a list leaves out, and drops their managedFields."""
    stamp = {"apiVersion": resource.api_version, "kind": resource.kind.kind}
    for item in items:
        item.update(stamp)
        item["metadata"].pop("managedFields", None)


@contextmanager
def _forbidden_as_unreadable(resource: Resource) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status == 403:
            raise UnreadableError(Unreadable(str(resource), str(error), is_forbidden=True)) from None
        raise
