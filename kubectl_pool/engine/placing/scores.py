"""The ways to choose among the nodes that a pod fits. A `Room` is given one, and takes the lowest score."""

from collections.abc import Callable

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod

Score = Callable[[Pod, NodeInfo], float]


def first_listed(pod: Pod, info: NodeInfo) -> float:
    """Scores all nodes alike, so that the first which fits is taken."""
    return 0


def emptiest(pod: Pod, info: NodeInfo) -> float:
    """Spreads the pods, as the scheduler does by default."""
    allocatable, requested = info.allocatable, info.requested
    cpu = requested.get("cpu", 0) / (allocatable.get("cpu") or 1)
    return cpu + requested.get("memory", 0) / (allocatable.get("memory") or 1)
