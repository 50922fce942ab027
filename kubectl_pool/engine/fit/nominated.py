"""Counts the pods for which the scheduler is keeping room on a node, while it preempts others there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import pod_priority, unique_name
from kubectl_pool.engine.fit.reasons import Filter
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster


@contextmanager
def beside_nominated_pods(
    pod: Pod, info: NodeInfo, cluster: SimulatedCluster, filters: Sequence[Filter]
) -> Iterator[list[Pod]]:
    """Within this context the node also has the pods of at least this one's priority that are nominated for it.

    They take room, but no devices and no volumes.
    """
    nominated = [
        other
        for other in cluster.nominated_pods.get(info.name, ())
        if pod_priority(other) >= pod_priority(pod)
        and unique_name(other) != unique_name(pod)
        and not cluster.placement(other)
    ]
    for other in nominated:
        info.add(other, cluster.plain_requests(other, info))
    for each, other in product(filters, nominated):
        each.nominated(other, info, 1)
    try:
        yield nominated
    finally:
        for each, other in product(filters, nominated):
            each.nominated(other, info, -1)
        for other in nominated:
            info.remove(other)
