"""The command `status`."""

from collections.abc import Collection

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.engine.reports.chosen_resources import keep_only, warn_of_unknown_resources
from kubectl_pool.engine.teams.usage import GroupTotals
from kubectl_pool.model.capacity import PoolItem
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.reports import Report
from kubectl_pool.model.usage import GroupBy, Grouping
from kubectl_pool.operations.read.capacity import read_capacity


def pool_status(
    cluster: Cluster, policy: Policy | None, pools: Collection[str], resources: Collection[str] = ()
) -> Report[PoolItem]:
    membership, accounting = read_capacity(cluster, policy, pools, with_teams=True)
    warn_of_unknown_resources(membership, accounting.nodes, resources)
    items = [item for item in accounting.pool_items() if not pools or item.pool in pools]
    if membership.policy.teams:
        totals = GroupTotals(membership, accounting.nodes, Grouping(GroupBy.TEAM))
        for item in items:
            teams = sorted((team for team, _ in membership.policy.shares_of(item.pool or "")), key=lambda t: t.name)
            item.teams = [totals.team_use(team, item.pool or "") for team in teams]
    for item in items:
        keep_only(resources, item)
    return membership.report(items)
