"""Runs all the filters for one pod."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product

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
from kubectl_pool.core.requests import pod_requests, requests_with_slot
from kubectl_pool.core.unknown import Answer
from kubectl_pool.core.volumes import volume_claim_names
from kubectl_pool.engine.fit.devices.filter import DeviceFilter, unmet_claims
from kubectl_pool.engine.fit.inter_pod import InterPodFilter
from kubectl_pool.engine.fit.node_filters import HostPortFilter, NodeSelectionFilter, ResourceFilter, TaintFilter
from kubectl_pool.engine.fit.reasons import OWN_SELECTORS, Cause, Filter, Reason, verdict
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.fit.spread import spread_filters
from kubectl_pool.engine.fit.volumes.filter import VolumeFilter
from kubectl_pool.engine.resources.claims import names_claims
from kubectl_pool.engine.resources.counts import may_be_device, want_for_counts
from kubectl_pool.model.needs import Needs

_LASTING = (*OWN_SELECTORS, Cause.ADMISSION, Cause.CORDON, Cause.TAINT, Cause.VOLUME)


def want_for_fit(needs: Needs) -> None:
    """Asks for the nodes and pods as `Fit` reads them. The pods of every namespace count, so ask for all of them."""
    needs.want(kinds.POD, DECLARED)
    needs.want(kinds.NODE, DECLARED)
    want_for_counts(needs)


def likeness(pod: Pod) -> bytes:
    """Returns a key that two pods share only if they fit the same nodes, as replicas mostly do."""
    spec = {**pod["spec"], "volumes": [each for each in pod["spec"].get("volumes", ()) if len(each) > 1]}
    nominated = unique_name(pod) if pod.get("status", {}).get("nominatedNodeName") else ""
    claims = volume_claim_names(pod), len(pod.get("status", {}).get("resourceClaimStatuses", ()))
    return msgspec.json.encode((namespace_of(pod), labels_of(pod), spec, claims, nominated))


class Fit:
    """Tells whether one pod fits each node of a simulated cluster, and why not.

    Its filters keep counts of other pods. So while it is in use, pods must be moved only through its own methods.
    """

    def __init__(self, cluster: SimulatedCluster, pod: Pod, known_reasons: Sequence[Reason] = ()) -> None:
        """The pod must not be on a node of the cluster. `known_reasons` are reasons that hold for every node."""
        self.pod = pod
        self._cluster = cluster
        self._everywhere = [
            *known_reasons,
            *_not_modelled(pod, cluster),
            *unmet_claims(pod, cluster.counts, cluster.devices),
        ]
        devices = cluster.devices and DeviceFilter(pod, cluster.devices, cluster.nodes, self._reaches_device_filter)
        self._devices = devices if devices and devices.is_needed else None
        self.resources = ResourceFilter(cluster.least_room_for(pod))
        self.volumes = VolumeFilter(pod, cluster.snapshot, cluster.placements, cluster.volumes, cluster.attach_limits)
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
        lasting = list(filter(lasts, (*found, *self._everywhere)))
        # We know nothing of the devices of a node that is yet to be added.
        if self._devices and info.name in self._cluster.infos and not any(map(self.is_about_devices, lasting)):
            lasting += self._devices.lasting_reasons(info)
        return sorted(lasting, key=Reason.sort_key)

    @property
    def needs_devices(self) -> bool:
        """Whether it has resource claims, or the scheduler may make one for it. Sums then do not tell if it fits."""
        return self._devices is not None or names_claims(self.pod)

    def may_gain_devices_from(self, other: Pod) -> bool:
        """Whether taking another pod off its node may free a device, or a device plugin's resource, for this one."""
        return names_claims(other) or any(map(may_be_device, pod_requests(other)))

    def has_devices(self, info: NodeInfo) -> bool:
        """Whether its claims can surely be met on the node. It looks at nothing else."""
        return self._devices is None or verdict(self._devices.reasons(info)) is True

    def needs_scheduler(self, info: NodeInfo) -> bool:
        """Whether a Binding to the node would not do, since only the scheduler allocates devices and binds volumes."""
        devices = self._cluster.devices
        return bool(
            names_claims(self.pod)
            or self.volumes.unbound
            or (devices and devices.claim_for_extended(self.pod, info.name))
        )

    def is_about_devices(self, reason: Reason) -> bool:
        is_count = self._cluster.devices and reason.subject in self._cluster.devices.counts.classes.by_resource
        return reason.cause is Cause.DEVICES or (reason.cause is Cause.RESOURCES and bool(is_count))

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
        for each in filter(None, (self.volumes, self._devices, *self._pod_filters)):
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
        lacks_devices = False
        for reason in self._before_devices(info, self.resources):
            lacks_devices |= self.is_about_devices(reason)
            yield reason
        if self._devices and not lacks_devices:
            yield from self._devices.reasons(info)

    def _before_devices(self, info: NodeInfo, resources: ResourceFilter) -> Iterator[Reason]:
        yield from self._fixed_reasons(info)
        for each in (resources, self.volumes, *self._filters_about_pods()):
            yield from each.reasons(info)
        yield from self._everywhere

    def _filters_about_pods(self) -> list[Filter]:
        if not self._pod_filters:
            pod, cluster = self.pod, self._cluster
            ports = HostPortFilter(pod, cluster.snapshot.version)
            self._pod_filters = [ports, InterPodFilter(pod, cluster), *spread_filters(pod, cluster)]
        return self._pod_filters

    def _reaches_device_filter(self, info: NodeInfo) -> bool:
        """Whether the node may pass all the scheduler's other filters, which run first."""
        assert self._cluster.devices
        needs = requests_with_slot(self.pod)
        self._cluster.devices.counts.take_extended(needs, info.name)
        with self._beside_nominated_pods(info):
            return verdict(self._before_devices(info, ResourceFilter(needs))) is not False

    def _blocked_by_nominated_pods(self, info: NodeInfo) -> Iterator[Reason]:
        with self._beside_nominated_pods(info) as nominated:
            is_blocked = verdict(self._before_devices(info, self.resources)) is False
        if is_blocked:
            names = ", ".join(map(display_name, nominated))
            yield Reason(Cause.NOMINATION, "the scheduler is keeping the room for another pod", names)

    @contextmanager
    def _beside_nominated_pods(self, info: NodeInfo) -> Iterator[list[Pod]]:
        """Within this context the node also has the pods of at least this one's priority that are nominated for it."""
        nominated = [
            other
            for other in self._cluster.nominated_pods.get(info.name, ())
            if pod_priority(other) >= pod_priority(self.pod)
            and unique_name(other) != unique_name(self.pod)
            and not self._cluster.placement(other)
        ]
        filters = self.volumes, *self._filters_about_pods()
        for other in nominated:  # it takes room, but no devices and no volumes
            requests = requests_with_slot(other)
            if self._cluster.devices:
                self._cluster.devices.counts.take_extended(requests, info.name)
            info.add(other, requests)
        for each, other in product(filters, nominated):
            each.nominated(other, info, 1)
        yield nominated
        for each, other in product(filters, nominated):
            each.nominated(other, info, -1)
        for other in nominated:
            info.remove(other)


def _not_modelled(pod: Pod, cluster: SimulatedCluster) -> Iterator[Reason]:
    if not is_responsible_for(DEFAULT_SCHEDULER, pod):
        yield Reason.unknown(f"its scheduler, {scheduler_of(pod)}, has rules of its own")
    if not cluster.snapshot.pods.complete:
        yield Reason.unknown("not every namespace's pods could be read")
