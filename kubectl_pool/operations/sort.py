"""The command `sort`."""

from collections.abc import Sequence

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.errors import NotFoundError
from kubectl_pool.core.pods import is_finished
from kubectl_pool.engine.pools.ranking import rank
from kubectl_pool.engine.reports.pods import pod_item, wide_fields
from kubectl_pool.model.policy import OrderKey, Policy
from kubectl_pool.model.reports import UNKNOWN, PodItem, Report
from kubectl_pool.operations.read.pods import PodQuery, select_pods
from kubectl_pool.text.wording import did_you_mean


def sort_pods(
    cluster: Cluster, policy: Policy | None, query: PodQuery, keys: Sequence[OrderKey] | None, *, reverse: bool
) -> Report[PodItem]:
    membership, members = select_pods(cluster, policy, query, keys or (policy.pool_order_keys() if policy else ()))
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
        raise NotFoundError(f'there is no PodOrder "{name}"{did_you_mean(name, orders)}')
    return orders[name].keys
