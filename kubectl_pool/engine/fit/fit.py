"""Runs all the filters for one pod."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pod_affinity import raw_terms
from kubectl_pool.core.pods import (
    DEFAULT_SCHEDULER,
    display_name,
    is_responsible_for,
    pod_priority,
    scheduler_of,
    unique_name,
)
from kubectl_pool.core.unknown import Answer
from kubectl_pool.engine.fit.inter_pod import InterPodFilter
from kubectl_pool.engine.fit.node_filters import HostPortFilter, NodeSelectionFilter, ResourceFilter, TaintFilter
from kubectl_pool.engine.fit.reasons import OWN_SELECTORS, Cause, Filter, Reason, verdict
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.fit.spread import spread_filters
from kubectl_pool.engine.fit.volumes import VolumeFilter, volume_claim_names
from kubectl_pool.model.needs import Needs

_LASTING = (*OWN_SELECTORS, Cause.ADMISSION, Cause.CORDON, Cause.TAINT, Cause.VOLUME)


def want_for_fit(needs: Needs) -> None:
    """Asks for the nodes and pods as `Fit` reads them. The pods of every namespace count, so ask for all of them."""
    needs.want(kinds.POD, DECLARED)
    needs.want(kinds.NODE, DECLARED)


def likeness(pod: Pod) -> bytes:
    """Returns a key that two pods share only if they fit the same nodes, as replicas mostly do."""
    spec = {**pod["spec"], "volumes": [each for each in pod["spec"].get("volumes", ()) if len(each) > 1]}
    nominated = unique_name(pod) if pod.get("status", {}).get("nominatedNodeName") else ""
    return msgspec.json.encode((namespace_of(pod), labels_of(pod), spec, volume_claim_names(pod), nominated))


class Fit:
    """Tells whether one pod fits each node of a simulated cluster, and why not.

    Its filters keep counts of other pods. So while it is in use, pods must be moved only through its own methods.
    """

    def __init__(self, cluster: SimulatedCluster, pod: Pod, known_reasons: Sequence[Reason] = ()) -> None:
        """The pod must not be on a node of the cluster. `known_reasons` are reasons that hold for every node."""
        self.pod = pod
        self._cluster = cluster
        self._everywhere = [*known_reasons, *_not_modelled(pod, cluster)]
        self.resources = ResourceFilter(pod)
        self.volumes = VolumeFilter(pod, cluster)
        self._fixed_filters = NodeSelectionFilter(pod), TaintFilter(pod)
        self._fixed_by_node: dict[NodeInfo, list[Reason]] = {}
        self._pod_filters: list[Filter] = []
        """The filters about other pods. They cost the most to prepare, so that waits until one of them is needed."""

    def reasons(self, info: NodeInfo) -> list[Reason]:
        return sorted(self._reasons(info), key=Reason.sort_key)

    def lasting_reasons(self, info: NodeInfo) -> list[Reason]:
        """Returns the reasons that would still hold if the node had no other pods."""

        def lasts(reason: Reason) -> bool:
            if reason.cause is Cause.RESOURCES:
                return self.resources.needs[reason.subject] > info.allocatable.get(reason.subject, 0)
            return reason.cause in _LASTING

        found = (*self._fixed_reasons(info), *self.resources.reasons(info), *self.volumes.reasons(info))
        return sorted(filter(lasts, (*found, *self._everywhere)), key=Reason.sort_key)

    def fits(self, info: NodeInfo) -> Answer:
        return self.resources.suffice(info) and verdict(self._reasons(info))

    def gains_by_every_removal(self, info: NodeInfo) -> bool:
        """Whether taking pods off the node can bring no new reason against it, as it can if the pod needs one near."""
        return not raw_terms(self.pod, "podAffinity") and info.name not in self._cluster.nominated_pods

    def place(self, pod: Pod, info: NodeInfo) -> None:
        """Puts this pod, or any other, on the node."""
        self._move(pod, info, 1)

    def remove(self, pod: Pod) -> None:
        """Takes a pod off its node, if it is on one."""
        if placement := self._cluster.placement(pod):
            self._move(*placement, -1)

    @contextmanager
    def without(self, pods: Iterable[Pod]) -> Iterator[None]:
        """Within this context the pods are off their nodes. They are put back afterwards."""
        placements = list(filter(None, map(self._cluster.placement, pods)))
        for placement in placements:
            self._move(*placement, -1)
        try:
            yield
        finally:
            for placement in placements:
                self._move(*placement, 1)

    def _move(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        self._cluster.move(pod, info, delta)
        for each in (self.volumes, *self._pod_filters):
            each.moved(pod, info, delta)

    def _reasons(self, info: NodeInfo) -> Iterator[Reason]:
        refused = False
        for reason in self._filtered(info):
            refused |= reason.certain
            yield reason
        if not refused and info.name in self._cluster.nominated_pods:
            yield from self._blocked_by_nominated_pods(info)

    def _fixed_reasons(self, info: NodeInfo) -> list[Reason]:
        """Returns the reasons that come from the node's name, labels and taints, which no move changes."""
        if info not in self._fixed_by_node:
            self._fixed_by_node[info] = [reason for each in self._fixed_filters for reason in each.reasons(info)]
        return self._fixed_by_node[info]

    def _filtered(self, info: NodeInfo) -> Iterator[Reason]:
        if not self._pod_filters:
            pod, cluster = self.pod, self._cluster
            self._pod_filters = [HostPortFilter(pod), InterPodFilter(pod, cluster), *spread_filters(pod, cluster)]
        yield from self._fixed_reasons(info)
        for each in (self.resources, self.volumes, *self._pod_filters):
            yield from each.reasons(info)
        yield from self._everywhere

    def _blocked_by_nominated_pods(self, info: NodeInfo) -> list[Reason]:
        """Checks that the pod also fits beside the pods of at least its priority that are nominated for the node."""
        nominated = [
            other
            for other in self._cluster.nominated_pods[info.name]
            if pod_priority(other) >= pod_priority(self.pod)
            and unique_name(other) != unique_name(self.pod)
            and not self._cluster.placement(other)
        ]
        for other in nominated:
            self.place(other, info)
        is_blocked = verdict(self._filtered(info)) is False
        for other in nominated:
            self.remove(other)
        names = ", ".join(map(display_name, nominated))
        return (
            [Reason(Cause.NOMINATION, "the scheduler is keeping the room for another pod", names)] if is_blocked else []
        )


def _not_modelled(pod: Pod, cluster: SimulatedCluster) -> Iterator[Reason]:
    if not is_responsible_for(DEFAULT_SCHEDULER, pod):
        yield Reason.unknown(f"its scheduler, {scheduler_of(pod)}, has rules of its own")
    if pod["spec"].get("resourceClaims"):
        yield Reason.unknown("resource claims are not modelled")
    if not cluster.snapshot.pods.complete:
        yield Reason.unknown("not every namespace's pods could be read")
