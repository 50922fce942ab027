"""`list` and `sort`."""

from collections.abc import Sequence
from dataclasses import dataclass

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.fields import DECLARED, PORTS, Fields
from kubectl_pool.core.listers import PodLister
from kubectl_pool.core.objects import Pod, name_of
from kubectl_pool.core.ordering import BY_NAME
from kubectl_pool.core.pods import is_finished, node_of
from kubectl_pool.core.services import selects
from kubectl_pool.core.workloads import CHILD_KIND, pods_of_workload
from kubectl_pool.engine.pools.membership import Member, Membership
from kubectl_pool.engine.pools.ranking import rank
from kubectl_pool.engine.reports.pods import PodFilter, pod_item, wide_fields
from kubectl_pool.model.policy import ObjectName, OrderKey, Policy
from kubectl_pool.model.reports import UNKNOWN, PodItem, Report
from kubectl_pool.operations import needs
from kubectl_pool.operations.scope import Scope, get_named
from kubectl_pool.operations.survey import Survey
from kubectl_pool.text.wording import did_you_mean


@dataclass(frozen=True)
class PodQuery:
    scope: Scope
    filter: PodFilter
    wide: bool = False


def list_pods(cluster: Cluster, policy: Policy | None, query: PodQuery) -> Report[PodItem]:
    membership, members = _select(cluster, policy, query, ())
    members.sort(key=lambda member: BY_NAME.sort_key(member.pod))
    items = [pod_item(member, **(wide_fields(membership, member.pod) if query.wide else {})) for member in members]
    return membership.report(items, query.scope.namespace)


def sort_pods(
    cluster: Cluster, policy: Policy | None, query: PodQuery, keys: Sequence[OrderKey] | None, *, reverse: bool
) -> Report[PodItem]:
    membership, members = _select(cluster, policy, query, keys or (policy.pool_order_keys() if policy else ()))
    items: list[PodItem] = []
    for queue in rank(membership, members, keys):
        ranked = []
        for position, member in enumerate(queue.members, 1):
            place = UNKNOWN if member.pool is UNKNOWN and not is_finished(member.pod) else None
            more = wide_fields(membership, member.pod) if query.wide else {}
            ranked.append(pod_item(member, pool=queue.pool or place, rank=position if queue.pool else place, **more))
        items += reversed(ranked) if reverse else ranked
    return membership.report(items, query.scope.namespace)


def order_named(policy: Policy | None, name: str) -> Sequence[OrderKey]:
    orders = policy.orders if policy else {}
    if name not in orders:
        raise PoolError(f'there is no PodOrder "{name}"{did_you_mean(name, orders)}')
    return orders[name].keys


def _select(
    cluster: Cluster, policy: Policy | None, query: PodQuery, keys: Sequence[OrderKey]
) -> tuple[Membership, list[Member]]:
    scope, pod_filter = query.scope, query.filter
    survey = Survey(cluster, scope.namespace)
    needs.want_membership(survey, policy)
    needs.want_order(survey, keys)
    if pod_filter.where:
        needs.want_expression(survey, pod_filter.where)
    if query.wide:
        survey.want(kinds.POD, PORTS | Fields.of("spec.affinity.nodeAffinity"))
        survey.want(kinds.SERVICE, DECLARED)
        survey.want_owners(CHILD_KIND.values())
    on_node = [f"spec.nodeName={node}" for node in pod_filter.nodes] if len(pod_filter.nodes) == 1 else []
    survey.narrow(kinds.POD, scope.labels, ",".join(filter(None, [scope.field_selector, *on_node])))

    snapshot = survey.read(needs=[kinds.POD])
    membership = needs.membership_of(policy, snapshot)
    for name in pod_filter.pools:
        membership.policy.pool_named(name)
    lister = snapshot.lister.pods()
    pods = lister.list()
    if scope.names:
        named = (_pods_named(cluster, lister, scope.namespace or "", name) for name in scope.names)
        pods = list({id(pod): pod for each in named for pod in each}.values())
    return membership, list(pod_filter.select(membership, pods))


def _pods_named(cluster: Cluster, lister: PodLister, namespace: str, name: ObjectName) -> list[Pod]:
    kind = cluster.resolve(name.type).kind
    if kind not in (kinds.POD, kinds.SERVICE, kinds.NODE):
        return pods_of_workload(cluster, lister, kind, namespace, name.name).pods
    found = get_named(cluster, namespace, name)
    if kind == kinds.SERVICE:
        return lister.filtered_list(lambda pod: selects(found, pod))
    return lister.filtered_list(lambda pod: (node_of(pod) if kind == kinds.NODE else name_of(pod)) == name.name)
