"""A copy of the cluster's nodes and pods, in which a plan can move pods and take the moves back."""

from collections.abc import Iterable
from functools import cached_property

from kubectl_pool.core import kinds
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.metadata import labels_of
from kubectl_pool.core.objects import Labels, Pod
from kubectl_pool.core.pods import is_active, node_of
from kubectl_pool.core.requests import Resources
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.engine.fit.devices.state import DeviceState
from kubectl_pool.engine.fit.indexes import AntiAffinityIndex, Placement, PlacementIndex
from kubectl_pool.engine.fit.volumes.attach_limits import AttachLimits
from kubectl_pool.engine.fit.volumes.binding import VolumeBindings
from kubectl_pool.engine.resources.counts import ResourceCounts


class SimulatedCluster:
    """Which pod is on which node. It starts as the snapshot has it, and records each move so as to undo it."""

    def __init__(self, counts: ResourceCounts, *, frees_network_devices: bool = True) -> None:
        """Without `frees_network_devices`, a device that other nodes can use too stays taken when its pod goes."""
        self.snapshot, self.counts = counts.snapshot, counts
        self.infos = counts.node_infos()
        self.nodes = self.infos.list()
        self.devices: DeviceState | None = None
        if counts.devices:
            self.devices = DeviceState(counts.devices, self.nodes, frees_network_devices=frees_network_devices)
        self.volumes, self.attach_limits = VolumeBindings(self.snapshot), AttachLimits(self.snapshot)
        self.placements = PlacementIndex()
        self.anti_affinity = AntiAffinityIndex()
        self.spread_domains: dict[bytes, dict[str, str]] = {}
        """What `spread.py` has worked out from the nodes alone, which holds for every pod that selects the same."""
        self._journal: list[tuple[Pod, NodeInfo, int]] = []
        for info in self.nodes:
            for pod in info.pods:
                self.placements.add(pod, info)
            for pod in info.pods_with_required_anti_affinity:
                self.anti_affinity.count(pod, info, 1)

    def placement(self, pod: Pod) -> Placement | None:
        return self.placements.get(pod)

    def namespace_labels(self, name: str) -> Labels | Unknown:
        namespace = self.snapshot.of(kinds.NAMESPACE).get(name)
        return labels_of(namespace) if namespace else UNKNOWN

    @cached_property
    def nominated_pods(self) -> dict[str, list[Pod]]:
        """For each node, the waiting pods for which the scheduler is preempting others there."""
        nominated_pods: dict[str, list[Pod]] = {}
        for pod in self.snapshot.pods.items:
            if (node := pod.get("status", {}).get("nominatedNodeName")) and not node_of(pod) and is_active(pod):
                nominated_pods.setdefault(node, []).append(pod)
        return nominated_pods

    def least_room_for(self, pod: Pod) -> Resources:
        """Returns what a node must surely have free for the pod, given which of its claims have devices by now."""
        return self.counts.least_room_for(pod, lambda claim: bool(self.devices and self.devices.allocated(claim)))

    def move(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        """Puts the pod on the node (+1), with devices and volumes for its claims, or takes it off (-1)."""
        self._journal.append((pod, info, delta))
        if delta > 0:
            taken = self.devices.take(pod, info) if self.devices else None
            info.add(pod, taken or self.counts.requests_with_slot(pod))
            self.volumes.take(pod, info)
            self.placements.add(pod, info)
        else:
            info.remove(pod)
            if self.devices:
                self.devices.release(pod, info)
            self.volumes.release(pod)
            self.placements.remove(pod)
        self.anti_affinity.count(pod, info, delta)

    def remove_all(self, pods: Iterable[Pod]) -> None:
        """Takes each of the pods off its node, if it is on one. A `Fit` from before must not be used again."""
        for placement in filter(None, map(self.placement, pods)):
            self.move(*placement, -1)

    def checkpoint(self) -> int:
        return len(self._journal)

    def roll_back(self, checkpoint: int) -> None:
        """Undoes every move since the checkpoint. A `Fit` that saw those moves must not be used again."""
        for pod, info, delta in reversed(self._journal[checkpoint:]):
            self.move(pod, info, -delta)
        del self._journal[checkpoint:]
