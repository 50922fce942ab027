"""Puts the benchmark's cluster on a control plane, or into a snapshot file."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import objects
from kubectl_pool.cluster.saved.cluster import SavedCluster
from kubectl_pool.core import kinds
from kubectl_pool.operations.snapshot import save
from tests.e2e.admin import Admin

WORKLOADS_PER_NODE = 3


def load(admin: Admin, nodes: int) -> None:
    def create_app(app: int) -> None:
        owner = admin.create(objects.replica_set(admin.create(objects.deployment(app, nodes))))
        for pod in objects.replicas(app, owner | {"spec": objects.deployment(app, nodes)["spec"]}, nodes):
            admin.patch(admin.create(pod), "status", status=pod["status"])

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(admin.create, [*objects.surroundings(), *map(objects.big_node, range(nodes))]))
        list(threads.map(create_app, range(nodes * WORKLOADS_PER_NODE)))


_Maker = Callable[[kinds.GroupKind], Iterator[objects.Json]]


class _Generated(SavedCluster):
    """Objects made page by page, since an API server can't hold 150,000 pods on a small machine."""

    def __init__(self, make: _Maker) -> None:
        super().__init__([], "")
        self._make = make

    def serves(self, kind: kinds.GroupKind) -> bool:
        return kind in kinds.DEVICE_KINDS

    def pages(self, kind: kinds.GroupKind, fields: object, reduce: Callable[[Sequence[Any]], Any]) -> Sequence[Any]:
        made = self._make(kind)
        return [reduce(page) for page in iter(lambda: list(islice(made, 2000)), [])]


def write_snapshot(path: Path, make: _Maker) -> None:
    save(_Generated(make), str(path), gzipped=False, include_sensitive=True)


def pods_and_nodes(nodes: int, kind: kinds.GroupKind) -> Iterator[objects.Json]:
    if kind == kinds.NODE:
        yield from map(objects.big_node, range(nodes))
    for app in range(nodes * WORKLOADS_PER_NODE) if kind == kinds.POD else ():
        yield from objects.replicas(app, objects.replica_set(objects.deployment(app, nodes)), nodes)
