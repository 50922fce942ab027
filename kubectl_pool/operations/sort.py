"""The command `sort`."""

from collections.abc import Sequence

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.errors import NotFoundError
from kubectl_pool.engine.pools.ranking import rank
from kubectl_pool.engine.reports.pods import ranked_items
from kubectl_pool.model.policy import OrderKey, Policy, order_keys_of
from kubectl_pool.model.reports import PodItem, Report
from kubectl_pool.operations.read.pods import PodQuery, select_pods
from kubectl_pool.text.wording import did_you_mean


def sort_pods(
    cluster: Cluster, policy: Policy | None, query: PodQuery, keys: Sequence[OrderKey] | None, *, reverse: bool
) -> Report[PodItem]:
    """Ranks the pods of each pool by `keys` or, if that is None, in the pool's own order."""
    membership, shares, members = select_pods(cluster, policy, query, keys or order_keys_of(policy))
    items: list[PodItem] = []
    for ranking in rank(membership, members, shares.of, keys):
        ranked = ranked_items(membership, shares, ranking, query.details)
        items += reversed(ranked) if reverse else ranked
    return membership.report(items, query.scope.namespace)


def order_named(policy: Policy | None, name: str) -> Sequence[OrderKey]:
    orders = policy.orders if policy else {}
    if name not in orders:
        raise NotFoundError(f'there is no PodOrder "{name}"{did_you_mean(name, orders)}')
    return orders[name].keys
