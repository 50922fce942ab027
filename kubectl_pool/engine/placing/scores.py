"""The ways to choose among the nodes that a pod fits. The node with the lowest score is taken."""

from collections.abc import Callable

from kubectl_pool.core.nodes.listers import NodeInfo

Score = Callable[[NodeInfo], float]


def first_listed(_: NodeInfo) -> float:
    """Scores all nodes alike, so that the first which fits is taken."""
    return 0


def emptiest(info: NodeInfo) -> float:
    """Spreads the pods, as the scheduler does by default."""
    allocatable, requested = info.allocatable, info.requested
    cpu = requested.get("cpu", 0) / (allocatable.get("cpu") or 1)
    return cpu + requested.get("memory", 0) / (allocatable.get("memory") or 1)
