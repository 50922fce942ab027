"""Finds the resources and labels that a queue names and its pool lacks. A misspelt resource would queue no pod."""

from collections.abc import Iterator

from kubectl_pool.core.metadata import labels_of
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.teams.amounts import PoolSizes
from kubectl_pool.text.wording import did_you_mean


def missing_from_pool(view: ClusterView, sizes: PoolSizes, pool: str) -> Iterator[str]:
    """Yields a sentence for each. Nothing can be told of a pool that has no nodes now."""
    queue, present = view.rules.queues[pool], list(sizes.allocatable(pool))
    for name in map(view.counts.counted_as, queue.resources) if present else ():
        if name not in present and sizes.is_known(pool, name):
            yield f'no node of pool "{pool}" has {name}, which its queue names{did_you_mean(name, present)}'
    labels = {key for node in view.nodes_by_pool.get(pool, ()) for key in labels_of(node)}
    for key in (each for each in queue.topology if present and each not in labels):
        yield f'no node of pool "{pool}" has the label {key}, which its queue names{did_you_mean(key, labels)}'
