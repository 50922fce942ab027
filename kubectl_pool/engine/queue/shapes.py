"""Sorts pods by what they ask for and where they may run, so that plain sums answer for all that are alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.requests import Resources
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.admission.allowed_nodes import Allowed
from kubectl_pool.engine.admission.decisions import PolicyDecisions
from kubectl_pool.engine.fit.empty_nodes import EmptyNodes
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pools.cluster_view import ClusterView, PoolName
from kubectl_pool.model.enforcement import EnforceOptions

Free = Callable[[NodeInfo, str], int]
"""Tells how much of a resource counts as free on a node."""


class SuitableNodes:
    """The nodes that the rules allow some pods, and that could run one if they were empty. Many shapes share them."""

    def __init__(self, by_pool: Mapping[PoolName, Sequence[NodeInfo]]) -> None:
        self.by_pool, self.all = by_pool, [info for infos in by_pool.values() for info in infos]


@dataclass(eq=False)
class Shape:
    """What some pods share. Pods of one shape may still differ in their volumes, devices and affinity to other pods."""

    requests: Resources
    least: Resources
    """What a node must surely have free for one of them. With devices that may be less than `requests`."""
    allowed: Allowed
    nodes: SuitableNodes
    queues: Sequence[str]
    """The pools that the rules allow them, and that queue something that they ask for."""

    def nodes_in(self, pool: str) -> Sequence[NodeInfo]:
        return self.nodes.by_pool.get(pool, ())

    def slots(self, nodes: Iterable[NodeInfo], free: Free = NodeInfo.free) -> int:
        """Returns how many such pods the nodes have room for at most."""
        return sum(min(free(info, name) // n for name, n in self._needs) for info in self.with_room(nodes, free))

    def with_room(self, nodes: Iterable[NodeInfo], free: Free = NodeInfo.free) -> list[NodeInfo]:
        found = list(nodes)
        for name, amount in self._needs:
            found = [info for info in found if free(info, name) >= amount]
        return found

    @property
    def scarcest(self) -> str:
        return self._needs[0][0]

    @cached_property
    def _needs(self) -> list[tuple[str, int]]:
        """Devices come first, since they rule out the most nodes."""
        return sorted(((name, n) for name, n in self.least.items() if n), key=lambda each: "/" not in each[0])


class Shapes:
    """The shapes of one snapshot's waiting pods."""

    def __init__(self, view: ClusterView, cluster: SimulatedCluster) -> None:
        self._view, self._cluster, self._empty_nodes = view, cluster, EmptyNodes(view.counts)
        self._decisions = PolicyDecisions(view, EnforceOptions(mutate=True))
        self._anywhere = Allowed(frozenset([None, *view.rules.pools]))
        self._known: dict[tuple[Allowed, bytes], Shape] = {}
        self._nodes: dict[tuple[Allowed, tuple[str, ...]], SuitableNodes] = {}
        self._queued = {
            pool: [view.counts.counted_as(name) for name in queue.resources]
            for pool, queue in view.rules.queues.items()
        }
        """The resources that each pool queues, by the names under which they are counted."""

    def of(self, pod: Pod) -> tuple[Shape, PoolName]:
        """Returns the pod's shape and home. The home is unknown if the nodes that the rules allow it are."""
        demand, spec, counts = self._decisions.demand(pod), pod["spec"], self._view.counts
        home = UNKNOWN if demand is UNKNOWN else demand.home if demand else self._view.home(pod)
        allowed = self._anywhere if demand is UNKNOWN or demand is None else demand.allowed
        requests = counts.requests_with_slot(pod)
        least = self._cluster.least_room_for(pod) if counts.devices else requests
        choosing = spec.get("affinity", {}).get("nodeAffinity"), spec.get("nodeSelector"), spec.get("tolerations")
        if (key := (allowed, msgspec.json.encode((requests, least, choosing)))) not in self._known:
            asked = [
                pool for pool in self._queued if pool in allowed.pools and any(map(requests.get, self._queued[pool]))
            ]
            self._known[key] = Shape(requests, least, allowed, self._nodes_for(pod, allowed), asked)
        return self._known[key], home

    def _nodes_for(self, pod: Pod, allowed: Allowed) -> SuitableNodes:
        names = self._empty_nodes.that_could_run(pod)
        if (key := (allowed, tuple(names))) not in self._nodes:
            by_pool: dict[PoolName, list[NodeInfo]] = {}
            for name in names:
                if allowed.includes(name, pool := self._view.pool_of_node(name)):
                    by_pool.setdefault(pool, []).append(self._cluster.infos.get(name))
            self._nodes[key] = SuitableNodes(by_pool)
        return self._nodes[key]
