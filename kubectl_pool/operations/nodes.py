"""The command `nodes`."""

from collections.abc import Collection

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.ordering import natural_key
from kubectl_pool.core.selectors import Selector
from kubectl_pool.model.capacity import NodeItem
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.reports import Report
from kubectl_pool.operations.read.capacity import read_capacity


def node_status(
    cluster: Cluster, policy: Policy | None, pools: Collection[str], labels: Selector, *, idle: bool
) -> Report[NodeItem]:
    membership, accounting = read_capacity(cluster, policy, pools)
    if idle and not membership.snapshot.pods.complete:
        membership.warnings.add("no node is shown as idle, since pods that could not be read may run on it")
    names = sorted(map(name_of, membership.snapshot.lister.nodes().list(labels)), key=natural_key)
    items = (accounting.node_item(name) for name in names if not idle or accounting.is_idle(name))
    return membership.report([item for item in items if not pools or item.pool in pools])
