"""Sorts pods by what they ask for and where they may run, so that plain sums answer for all that are alike."""

from collections.abc import Callable, Iterable, Sequence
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


@dataclass(eq=False)
class Shape:
    """What some pods share. Pods of one shape may still differ in their volumes, devices and affinity to other pods."""

    requests: Resources
    least: Resources
    """What a node must surely have free for one of them. With devices that may be less than `requests`."""
    allowed: Allowed
    nodes: dict[PoolName, list[NodeInfo]]
    """The nodes of each pool that the rules allow them, and that could run one if they were empty."""
    queues: Sequence[str]
    """The pools that the rules allow them, and that queue something that they ask for."""

    @cached_property
    def all_nodes(self) -> list[NodeInfo]:
        return [info for infos in self.nodes.values() for info in infos]

    def nodes_in(self, pool: str) -> Sequence[NodeInfo]:
        return self.nodes.get(pool, ())

    def slots(self, nodes: Iterable[NodeInfo], free: Free = NodeInfo.free) -> int:
        """Returns how many such pods the nodes have room for at most."""
        return sum(min(free(info, name) // n for name, n in self._needs) for info in self.with_room(nodes, free))

    def with_room(self, nodes: Iterable[NodeInfo], free: Free = NodeInfo.free) -> list[NodeInfo]:
        found = list(nodes)
        for name, amount in self._needs:
            found = [info for info in found if free(info, name) >= amount]
        return found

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

    def _nodes_for(self, pod: Pod, allowed: Allowed) -> dict[PoolName, list[NodeInfo]]:
        by_pool: dict[PoolName, list[NodeInfo]] = {}
        for name in self._empty_nodes.that_could_run(pod):
            if allowed.includes(name, pool := self._view.pool_of_node(name)):
                by_pool.setdefault(pool, []).append(self._cluster.infos.get(name))
        return by_pool
