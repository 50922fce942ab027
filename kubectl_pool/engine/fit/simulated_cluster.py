"""A copy of the cluster's nodes and pods, in which a plan can move pods and take the moves back."""

from collections.abc import Iterable
from functools import cached_property

from kubectl_pool.core import kinds
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.metadata import labels_of
from kubectl_pool.core.objects import Labels, Pod
from kubectl_pool.core.pods import is_active, node_of
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.engine.fit.indexes import AntiAffinityIndex, Placement, PlacementIndex
from kubectl_pool.model.snapshot import Snapshot


class SimulatedCluster:
    """Which pod is on which node. It starts as the snapshot has it, and records each move so as to undo it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.infos = snapshot.lister.node_infos()
        self.nodes = self.infos.list()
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

    def move(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        """Puts the pod on the node (+1) or takes it off (-1)."""
        self._journal.append((pod, info, delta))
        if delta > 0:
            info.add(pod)
            self.placements.add(pod, info)
        else:
            info.remove(pod)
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
