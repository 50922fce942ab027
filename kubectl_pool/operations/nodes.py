"""The command `nodes`."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.pods.ordering import natural_key
from kubectl_pool.core.selectors import Selector
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.pools.ranking import pool_sort_key
from kubectl_pool.engine.reports.chosen_resources import keep_only, warn_of_unknown_resources
from kubectl_pool.model.capacity import NodeItem, UnusableCause, lost_devices
from kubectl_pool.model.reports import Report
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.operations.read.capacity import read_capacity


class NodeOrderBy(StrEnum):
    """What nodes can be sorted by. The values are spelt as on the command line."""

    NAME = "name"
    POOL = "pool"
    STATUS = "status"
    USED = "used"
    FREE = "free"

    @property
    def needs_resource(self) -> bool:
        return self in (NodeOrderBy.USED, NodeOrderBy.FREE)


class NodeOrder(NamedTuple):
    """The order of the nodes. Those that are equal in it come by name."""

    by: NodeOrderBy
    resource: str = ""


class NodeQuery(NamedTuple):
    """Which nodes to report, with which resources, and in which order. An empty collection leaves nothing out."""

    pools: Collection[str]
    labels: Selector
    only_idle: bool
    resources: Sequence[str]
    order: NodeOrder


def node_status(cluster: Cluster, rules: RuleSet | None, query: NodeQuery) -> Report[NodeItem]:
    view, accounting = read_capacity(cluster, rules, query.pools)
    warn_of_unknown_resources(view, accounting.nodes, filter(None, (*query.resources, query.order.resource)))
    if query.only_idle and not view.snapshot.pods.complete:
        view.warnings.add("no node is shown as idle, since pods that could not be read may run on it")
    names = sorted(map(name_of, view.snapshot.lister.nodes().list(query.labels)), key=natural_key)
    items = [accounting.node_item(name) for name in names if not query.only_idle or accounting.is_idle(name)]
    items = [item for item in items if not query.pools or item.pool in query.pools]
    items = [item for item in items if not query.resources or any(_has(item, name) for name in query.resources)]
    items.sort(key=partial(_sort_key, query.order))
    for item in items:
        keep_only(query.resources, item)
    return view.report(items)


def _has(item: NodeItem, resource: str) -> bool:
    """A node that has stopped offering a device, or whose pods still hold one, counts as having it."""
    usage = item.resources.get(resource)
    is_counted = usage is not None and (usage.allocatable != 0 or usage.free not in (0, UNKNOWN))
    return is_counted or resource in lost_devices(item.unusable)


def _sort_key(order: NodeOrder, item: NodeItem) -> Any:
    if order.by is NodeOrderBy.POOL:
        return pool_sort_key(item.pool)
    if order.by is NodeOrderBy.STATUS:
        return not item.unusable, [each.cause for each in item.unusable]
    usage = item.resources.get(order.resource)
    if not usage or usage.allocatable is UNKNOWN or usage.free is UNKNOWN or not usage.allocatable:
        return True, False, 0
    if order.by is NodeOrderBy.USED:
        return False, False, usage.free - usage.allocatable
    is_closed = any(each.cause is not UnusableCause.NOT_ALLOCATABLE for each in item.unusable)
    return False, is_closed, -usage.free
