"""Finds out whether the replacement of a victim could preempt one of the pool's own pods.

A pod that fits nowhere preempts pods of lower priority, and the scheduler knows nothing of pools.
"""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import display_name, node_of, pod_priority
from kubectl_pool.engine.eviction.ledger import Evictions
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.likeness import likeness
from kubectl_pool.engine.fit.node_filters import ResourceFilter
from kubectl_pool.engine.fit.simulated_cluster import Revertible, SimulatedCluster
from kubectl_pool.engine.placing.job import Assignment
from kubectl_pool.model.queue import is_queued
from kubectl_pool.model.refusal import Refusal, RefusalCode


class PreemptionRisk(NamedTuple):
    """A victim whose replacement could preempt a pod of the pool."""

    victim: Pod
    replacement: Pod
    preempted: Pod
    node: str

    def refusal(self) -> Refusal:
        return Refusal(
            RefusalCode.REPLACEMENT_WOULD_PREEMPT,
            f"the replacement of {display_name(self.victim)}, at priority {pod_priority(self.replacement)}, fits "
            f"nowhere else and would come back by preempting {display_name(self.preempted)} "
            f"(give its workload another PriorityClass, with a value of {pod_priority(self.preempted)} or less, "
            "or with preemptionPolicy: Never)",
        )


class _KnownRisk(NamedTuple):
    """A node on which some replacement could preempt, for as long as the node has this version."""

    node: str
    version: object
    preempted: Pod


class PreemptionCheck:
    """Looks for preemption risks in one plan, and keeps the nodes that avert them. It rolls back with the cluster."""

    def __init__(self, cluster: SimulatedCluster, evictions: Evictions, protected: Sequence[Pod]) -> None:
        """`protected` are the pods that must not be preempted, whether they are on the pool's nodes or wait."""
        self._cluster, self._evictions, self._replacements = cluster, evictions, evictions.replacements
        self._lowest_priority = min(map(pod_priority, protected), default=0)
        lowest: dict[str, Pod] = {}
        for pod in protected:
            if node := node_of(pod):
                lowest[node] = min(pod, lowest.get(node, pod), key=pod_priority)
        self._lowest = Revertible[Mapping[str, Pod]](cluster, lowest)
        """For each node, the protected pod of lowest priority on it."""
        self._promised, self._closed = Revertible(cluster, frozenset[str]()), Revertible(cluster, frozenset[str]())
        self._risks: dict[bytes, list[_KnownRisk]] = {}
        self._room: tuple[object, dict[Hashable, set[str]]] = None, {}

    @property
    def closed_nodes(self) -> frozenset[str]:
        """The nodes that earlier jobs have promised to replacements. A step would hold such a node against them."""
        return self._closed.value

    def protect(self, placed: Assignment, held: Collection[str]) -> None:
        """Notes a pod that has been placed. A replacement that could preempt it is promised a node at once."""
        self._lowest.set(self._lowest_with(placed.pod, placed.info))
        for victim in filter(self._can_preempt, placed.victims):
            if node := self._evictions.replacement_of(victim, {placed.info.name, *held}).node:
                self._promised.set(self._promised.value | {node})

    def close_promised_nodes(self) -> None:
        """Keeps all later steps off the nodes that are promised so far. The steps of one gang do not need this."""
        self._closed.set(self._promised.value)

    def _lowest_with(self, pod: Pod, info: NodeInfo) -> dict[str, Pod]:
        lowest = self._lowest.value
        return {**lowest, info.name: min(pod, lowest.get(info.name, pod), key=pod_priority)}

    def _can_preempt(self, victim: Pod) -> bool:
        """Whether the victim's replacement has the priority, and the policy, to preempt any pod of the pool."""
        pod = self._replacements.pod_for(victim)
        if pod is None or is_queued(pod) or pod["spec"].get("preemptionPolicy") == "Never":
            return False
        return pod_priority(pod) > self._lowest_priority

    def certain_risk(self, victim: Pod) -> PreemptionRisk | None:
        """Returns a risk that evicting this pod has whatever it is evicted for, and whichever others are.

        That is so if no other node has room for its replacement, and that could preempt on another node. Replicas share
        the answer, which spares a search of every set of victims on a full cluster.
        """
        pod, cluster, here = self._replacements.pod_for(victim), self._cluster, node_of(victim)
        if not (pod and self._can_preempt(victim)) or not self._nodes_with_room(pod) <= {here}:
            return None
        known = self._risks.setdefault(likeness(pod, cluster.snapshot), [])
        known[:] = (each for each in known if each.version is self._cluster.version_of(each.node))
        if not (found := next((each for each in known if each.node != here), None)):
            elsewhere = {node: each for node, each in self._lowest.value.items() if node != here}
            if risk := self._first_risk([victim], elsewhere):
                known.append(found := _KnownRisk(risk.node, self._cluster.version_of(risk.node), risk.preempted))
        return PreemptionRisk(victim, pod, found.preempted, found.node) if found else None

    def _nodes_with_room(self, pod: Pod) -> set[str]:
        """Returns two of the nodes that have the resources for the pod free, or all if there are fewer."""
        if self._room[0] is not self._cluster.version:
            self._room = self._cluster.version, {}
        resources, known = ResourceFilter(self._cluster.least_room_for(pod)), self._room[1]
        if (needs := tuple(resources.needs.items())) not in known:
            known[needs] = {info.name for info in islice(filter(resources.suffice, self._cluster.nodes), 2)}
        return known[needs]

    def risk(
        self, waiting: Pod, info: NodeInfo, victims: Sequence[Pod], held: Collection[str]
    ) -> PreemptionRisk | None:
        """Returns a risk that would arise if the waiting pod took the victims' place. It changes nothing."""
        able, earlier = list(filter(self._can_preempt, victims)), self._evictions.with_waiting_replacements
        if not (able or earlier):
            return None
        with self._cluster.on_trial():
            self._evictions.add(victims)
            self._cluster.move(waiting, info, 1)
            lowest, held = self._lowest_with(waiting, info), {info.name, *held}
            here = {info.name: lowest[info.name]}
            unplaced = (each for each in able if not self._evictions.replacement_of(each, held).node)
            # The replacements of earlier steps were checked against every other node when those steps were planned.
            return self._first_risk(unplaced, here | lowest) or self._first_risk(earlier, here)

    def _first_risk(self, victims: Iterable[Pod], lowest_protected: Mapping[str, Pod]) -> PreemptionRisk | None:
        """The scheduler may pick any node on which the replacement fits once all pods of lower priority are gone."""
        cluster = self._cluster
        for victim in victims:
            pod = self._replacements.pod_for(victim)
            assert pod
            fit, priority = Fit(cluster, pod), pod_priority(pod)
            for node, lowest in lowest_protected.items():
                if pod_priority(lowest) < priority and not fit.lasting_reasons(info := cluster.infos.get(node)):
                    with fit.without([other for other in info.pods if pod_priority(other) < priority]):
                        if fit.fits(info) is not False:
                            return PreemptionRisk(victim, pod, lowest, node)
        return None
