"""Narrows a report of capacity to the resources that the user has named."""

from collections.abc import Collection, Iterable
from typing import Any

from kubectl_pool.core.nodes.usage import NodeUsage
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.model.capacity import NodeItem, PoolItem
from kubectl_pool.text.wording import did_you_mean


def warn_of_unknown_resources(view: ClusterView, nodes: Iterable[NodeUsage], resources: Iterable[str]) -> None:
    known = {name for node in nodes for name in node.allocatable}
    for name in (each for each in resources if each not in known and not view.counts.is_unread(each)):
        view.warnings.add(f'no node has the resource "{name}"{did_you_mean(name, known)}')


def keep_only(resources: Collection[str], item: PoolItem | NodeItem) -> None:
    """Takes every other resource out of the item, and what then has none left. No resources stands for all."""
    if not resources:
        return
    loans = item.loans if isinstance(item.loans, list) else []
    mappings: list[dict[str, Any]] = [item.resources, *(each.resources for each in loans)]
    mappings += (each.resources for each in item.unusable)
    for use in item.teams or () if isinstance(item, PoolItem) else ():
        mappings += use.requests, use.waiting, use.waiting_elsewhere, use.guaranteed, use.limit
    for mapping in mappings:
        for name in mapping.keys() - resources:
            del mapping[name]
    loans[:] = [each for each in loans if each.resources or "pods" in resources]
    item.unusable = [each for each in item.unusable if each.resources]
