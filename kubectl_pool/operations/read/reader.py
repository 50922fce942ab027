"""Reads what a command needs into a Snapshot: side by side, and noting whatever could not be read."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from kubectl_pool.cluster.connection.transport import PARALLEL_REQUESTS
from kubectl_pool.cluster.errors import UnreadableError
from kubectl_pool.cluster.resources import UnknownTypeError
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.fields import METADATA, Fields
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.metadata import controller_of, namespace_of
from kubectl_pool.core.objects import Object
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.model.snapshot import Listing, Snapshot


@dataclass(frozen=True)
class _Want:
    fields: Fields
    namespace: str | None
    labels: Selector = EVERYTHING
    field_selector: str = ""

    def covering(self, other: "_Want") -> "_Want":
        namespace = self.namespace if self.namespace == other.namespace else None
        return replace(self, fields=self.fields | other.fields, namespace=namespace)


@dataclass
class _State:
    wanted: dict[GroupKind, _Want] = field(default_factory=dict)
    owners: list[tuple[set[GroupKind] | None, _Want]] = field(default_factory=list)
    read: dict[GroupKind, _Want] = field(default_factory=dict)
    listings: dict[GroupKind, Listing[Any]] = field(default_factory=dict)
    types: dict[str, GroupKind] = field(default_factory=dict)


class SnapshotReader:
    def __init__(self, cluster: Cluster, namespace: str | None, *, fallback: str | None = None) -> None:
        """`namespace` is where to look, or None for everywhere. `fallback` is tried where everywhere is forbidden."""
        self.cluster = cluster
        self.namespace = namespace
        self._fallback = fallback
        self._state = _State()

    def within(self, namespace: str | None) -> "SnapshotReader":
        """The same reader, for wanting things from another part of the cluster."""
        other = copy(self)
        other.namespace = namespace
        return other

    def want(self, kind: GroupKind, fields: Fields = METADATA) -> None:
        self._add(kind, _Want(fields, self.namespace))

    def narrow(self, kind: GroupKind, labels: Selector, field_selector: str) -> None:
        self._state.wanted[kind] = replace(self._state.wanted[kind], labels=labels, field_selector=field_selector)

    def want_owners(self, owner_kinds: Iterable[GroupKind] | None = None, fields: Fields = METADATA) -> None:
        """Lists of these kinds, or of any kind, as far as something that we read is controlled by one."""
        self._state.owners.append((None if owner_kinds is None else set(owner_kinds), _Want(fields, self.namespace)))

    def resolve(self, type_name: str) -> GroupKind | None:
        with suppress(UnknownTypeError):
            self._state.types[type_name] = self.cluster.resolve(type_name).kind
        return self._state.types.get(type_name)

    def read(self, *, needs: Iterable[GroupKind] = (), also_owners_of: Iterable[Object] = ()) -> Snapshot:
        """Fetches what is not there yet. Raises UnreadableError if nothing can be read of a kind in `needs`."""
        fresh = self._read_wanted()
        for kind in needs:
            if (listing := self._state.listings[kind]).unreadable and not listing.namespaces:
                raise UnreadableError(listing.unreadable)
        fresh += also_owners_of
        while fresh and self._state.owners:
            controllers = {(namespace_of(obj), kind_of(owner)) for obj in fresh if (owner := controller_of(obj))}
            for namespace, kind in sorted(controllers):
                for owner_kinds, want in self._state.owners:
                    if (owner_kinds is None or kind in owner_kinds) and want.namespace in (None, namespace):
                        self._add(kind, replace(want, fields=METADATA) if kind in (kinds.NODE, kinds.POD) else want)
            fresh = self._read_wanted()
        now = self.cluster.taken or datetime.now(UTC)
        return Snapshot(dict(self._state.listings), self._state.types, self.cluster.omitted, now)

    def _add(self, kind: GroupKind, want: _Want) -> None:
        want = replace(want, namespace=None) if kind in kinds.CLUSTER_SCOPED else want
        self._state.wanted[kind] = self._state.wanted.get(kind, want).covering(want)

    def _read_wanted(self) -> list[Object]:
        state = self._state
        missing = {kind: want for kind, want in state.wanted.items() if state.read.get(kind) != want}
        threads = ThreadPoolExecutor(PARALLEL_REQUESTS)
        try:
            listings = list(threads.map(self._list, missing, missing.values()))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a slow page
        state.read |= missing
        state.listings.update(zip(missing, listings, strict=True))
        return [item for listing in listings for item in listing.items]

    def _list(self, kind: GroupKind, want: _Want) -> Listing[Any]:
        try:
            if kind == kinds.NAMESPACE and want.namespace:  # one who may read only their own may not list them
                own = self.cluster.get(kind, "", want.namespace)
                return Listing([own] if own else [])
            items = self.cluster.list(kind, want.namespace, want.fields, want.labels, want.field_selector)
            return Listing(items, frozenset([want.namespace]) if want.namespace else None)
        except UnreadableError as error:
            if want.namespace is None and self._fallback and kind not in kinds.CLUSTER_SCOPED:
                return replace(self._list(kind, replace(want, namespace=self._fallback)), unreadable=error.unreadable)
            return Listing(unreadable=error.unreadable)
