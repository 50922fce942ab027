"""`status` and `nodes`."""

from collections.abc import Collection

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED, REQUESTS
from kubectl_pool.core.objects import name_of
from kubectl_pool.core.ordering import natural_key
from kubectl_pool.core.selectors import Selector
from kubectl_pool.engine.pools.accounting import Accounting
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.model.capacity import NodeItem, PoolItem
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.reports import Report
from kubectl_pool.operations import needs
from kubectl_pool.operations.survey import Survey


def pool_status(cluster: Cluster, policy: Policy | None, pools: Collection[str]) -> Report[PoolItem]:
    membership, accounting = _read(cluster, policy, pools)
    return membership.report([item for item in accounting.pool_items() if not pools or item.pool in pools])


def node_status(
    cluster: Cluster, policy: Policy | None, pools: Collection[str], labels: Selector, *, idle: bool
) -> Report[NodeItem]:
    membership, accounting = _read(cluster, policy, pools)
    if idle and not membership.snapshot.pods.complete:
        membership.warnings.add("no node is shown as idle, since pods that could not be read may run on it")
    names = sorted(map(name_of, membership.snapshot.lister.nodes().list(labels)), key=natural_key)
    items = (accounting.node_item(name) for name in names if not idle or accounting.is_idle(name))
    return membership.report([item for item in items if not pools or item.pool in pools])


def _read(cluster: Cluster, policy: Policy | None, pools: Collection[str]) -> tuple[Membership, Accounting]:
    survey = Survey(cluster, None, fallback=cluster.namespace)
    needs.want_membership(survey, policy)
    survey.want(kinds.POD, REQUESTS)
    survey.want(kinds.NODE, DECLARED)
    snapshot = survey.read()
    if not snapshot.nodes.complete:
        survey.read(needs=[kinds.POD])
    membership = needs.membership_of(policy, snapshot)
    for name in pools:
        membership.policy.pool_named(name)
    return membership, Accounting(membership, snapshot.lister.node_infos().list())
