"""Reads and selects the pods that `list` and `sort` show."""

from collections.abc import Sequence
from dataclasses import dataclass

from kubectl_pool.cluster.resources import BUILT_IN_BY_KIND
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.metadata import name_of, uid_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import node_of, pod_id
from kubectl_pool.core.services import selects
from kubectl_pool.core.workloads import pods_of_workload
from kubectl_pool.engine.pools.membership import Member, Membership, want_for_membership
from kubectl_pool.engine.pools.ranking import want_for_order
from kubectl_pool.engine.reports.pods import PodFilter, want_for_pod_items
from kubectl_pool.model.policy import ObjectName, OrderKey, Policy
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.scope import Scope, get_named


@dataclass(frozen=True)
class PodQuery:
    """Which pods to show, and whether with the fields of the wide format."""

    scope: Scope
    filter: PodFilter
    wide: bool = False


def select_pods(
    cluster: Cluster, policy: Policy | None, query: PodQuery, keys: Sequence[OrderKey]
) -> tuple[Membership, list[Member]]:
    """Reads the pods in the query's scope, with what the order keys need, and returns those that pass its filter."""
    scope, pod_filter = query.scope, query.filter
    reader = SnapshotReader(cluster, scope.namespace)
    want_for_membership(reader, policy)
    want_for_order(reader, keys)
    pod_filter.want(reader)
    want_for_pod_items(reader, wide=query.wide)
    if any(cluster.resolve(name.type).kind not in BUILT_IN_BY_KIND for name in scope.names):
        reader.want_owners()
    on_node = [f"spec.nodeName={node}" for node in pod_filter.nodes] if len(pod_filter.nodes) == 1 else []
    reader.narrow(kinds.POD, scope.labels, ",".join(filter(None, [scope.field_selector, *on_node])))

    snapshot = reader.read(required=[kinds.POD])
    membership = Membership(policy, snapshot)
    for name in pod_filter.pools:
        membership.policy.pool_named(name)
    pods = snapshot.lister.pods().list()
    if scope.names:
        named = (_pods_named(cluster, membership, scope.namespace or "", name) for name in scope.names)
        pods = list({pod_id(pod): pod for each in named for pod in each}.values())
    return membership, list(pod_filter.select(membership, pods))


def _pods_named(cluster: Cluster, membership: Membership, namespace: str, name: ObjectName) -> list[Pod]:
    kind, lister = cluster.resolve(name.type).kind, membership.snapshot.lister.pods()
    if kind not in BUILT_IN_BY_KIND:  # an operator may control its pods through any number of other objects
        uid, chain_of = uid_of(get_named(cluster, namespace, name)), membership.ownership.owner_chain
        if pods := lister.filtered_list(lambda pod: any(each["uid"] == uid for each in chain_of(pod).references)):
            return pods
    if kind not in (kinds.POD, kinds.SERVICE, kinds.NODE):
        return pods_of_workload(cluster, lister, kind, namespace, name.name).pods
    found = get_named(cluster, namespace, name)
    if kind == kinds.SERVICE:
        return lister.filtered_list(lambda pod: selects(found, pod))
    return lister.filtered_list(lambda pod: (node_of(pod) if kind == kinds.NODE else name_of(pod)) == name.name)
