"""Reads what a command needs into a Snapshot: side by side, and noting whatever could not be read."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from kubectl_pool.cluster.errors import UnreadableError
from kubectl_pool.cluster.resources import UnknownTypeError
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.cluster.transport import PARALLEL_REQUESTS
from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.objects import Object, controller_of
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.model.fields import METADATA, Fields
from kubectl_pool.model.snapshot import Listing, Snapshot


@dataclass(frozen=True)
class _Want:
    fields: Fields
    namespace: str | None
    labels: Selector = EVERYTHING
    field_selector: str = ""


class Survey:
    def __init__(self, cluster: Cluster, namespace: str | None) -> None:
        """`namespace` is the command's scope: one namespace, or None for all."""
        self.cluster = cluster
        self.namespace = namespace
        self._wanted: dict[GroupKind, _Want] = {}
        self._listings: dict[GroupKind, Listing[Any]] = {}
        self._types: dict[str, GroupKind] = {}
        self._owner_kinds: set[GroupKind] | None = set()
        self._owner_fields = METADATA

    def want(self, kind: GroupKind, fields: Fields = METADATA) -> None:
        earlier = self._wanted.get(kind) or _Want(fields, None if kind in kinds.CLUSTER_SCOPED else self.namespace)
        self._wanted[kind] = replace(earlier, fields=earlier.fields | fields)

    def narrow(self, kind: GroupKind, labels: Selector, field_selector: str) -> None:
        self._wanted[kind] = replace(self._wanted[kind], labels=labels, field_selector=field_selector)

    def want_owners(self, owner_kinds: Iterable[GroupKind] | None = None, fields: Fields = METADATA) -> None:
        """Lists of these kinds, or of any kind, as far as something that we read is controlled by one."""
        known = self._owner_kinds
        self._owner_kinds = None if known is None or owner_kinds is None else known | set(owner_kinds)
        self._owner_fields |= fields

    def resolve(self, type_name: str) -> GroupKind | None:
        with suppress(UnknownTypeError):
            self._types[type_name] = self.cluster.resolve(type_name).kind
        return self._types.get(type_name)

    def read(self, *, needs: Iterable[GroupKind] = (), also_owners_of: Iterable[Object] = ()) -> Snapshot:
        """Raises UnreadableError if nothing can be read of a kind in `needs`."""
        fresh = self._read_wanted()
        for kind in needs:
            if (listing := self._listings[kind]).gap and not listing.namespaces:
                raise UnreadableError(listing.gap)
        fresh += also_owners_of
        while fresh and self._owner_kinds != set():
            for kind in {kind_of(owner) for owner in map(controller_of, fresh) if owner} - self._wanted.keys():
                if self._owner_kinds is None or kind in self._owner_kinds:
                    self.want(kind, self._owner_fields)
            fresh = self._read_wanted()
        return Snapshot(dict(self._listings), self._types)

    def _read_wanted(self) -> list[Object]:
        missing = [kind for kind in self._wanted if kind not in self._listings]
        listings = side_by_side(self._list, missing)
        self._listings.update(zip(missing, listings, strict=True))
        return [item for listing in listings for item in listing.items]

    def _list(self, kind: GroupKind) -> Listing[Any]:
        want = self._wanted[kind]
        try:
            if kind == kinds.NAMESPACE and want.namespace:  # one who may read only their own may not list them
                own = self.cluster.get(kind, "", want.namespace)
                return Listing([own] if own else [])
            items = self.cluster.list(kind, want.namespace, want.fields, want.labels, want.field_selector)
            return Listing(items, frozenset([want.namespace]) if want.namespace else None)
        except UnreadableError as error:
            return Listing(gap=error.gap)


def side_by_side(work: Callable[[GroupKind], Listing[Any]], items: list[GroupKind]) -> list[Listing[Any]]:
    threads = ThreadPoolExecutor(PARALLEL_REQUESTS)
    try:
        return list(threads.map(work, items))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a slow page
