"""What `explain` says of a pod's team and its shares."""

from collections.abc import Callable, Iterator, Sequence

from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods.requests import in_base_units
from kubectl_pool.core.pods.state import creation_order, is_active, node_of
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.fit.expected_pods import expected_pod
from kubectl_pool.engine.pools.cluster_view import ClusterView, PoolName
from kubectl_pool.engine.teams.shares import ShareAnswer, Shares
from kubectl_pool.engine.teams.usage import GroupTotals
from kubectl_pool.engine.workloads.gangs import pods_per_gang, would_be_in_gang
from kubectl_pool.model.explanation import PodExplanation, RuleLocation, ShareState
from kubectl_pool.model.rules import Team
from kubectl_pool.model.usage import GroupBy, Grouping


def add_team(item: PodExplanation, view: ClusterView, shares: Shares, pods: Sequence[Pod]) -> None:
    """Fills in the fields that are about the team of a pod, or of the pods that a gang does not have yet."""
    match, member = shares.teams.of(pods[0]), view.member(pods[0])

    def share_in(pool: PoolName) -> ShareAnswer:
        is_as_listed = (pool == member.pool and len(pods) == 1) or not isinstance(pool, str)
        return shares.of(pods[0]) if is_as_listed else shares.would_be(pods, str(pool))

    item.team, item.share = match.name, share_in(member.pool)
    if match.location:
        item.team_rule = RuleLocation(*match.location)
        item.shares = list(_states(view, shares, match.possible[0], share_in))


def pods_that_count(view: ClusterView, workload: Workload, next_pod: Pod, present: Sequence[Pod]) -> list[Pod]:
    """Returns the pods whose share is that of a workload: one that waits, else its gang, else one more pod."""
    snapshot, ownership, active = view.snapshot, view.ownership, list(filter(is_active, present))
    if waiting := [pod for pod in active if not node_of(pod)]:
        return [min(waiting, key=creation_order)]
    if not (view.rules.has_shares and would_be_in_gang(next_pod, snapshot, ownership)):
        return [next_pod]
    templates = ownership.templates(ownership.template_holder(workload))
    pods = {each: expected_pod(snapshot, each, each.spec, pod_maker=workload).pod for each in templates}
    return active[:1] or [pod for each, pod in pods.items() for _ in range(pods_per_gang(each))] or [next_pod]


def _states(
    view: ClusterView, shares: Shares, team: Team, share_in: Callable[[str], ShareAnswer]
) -> Iterator[ShareState]:
    if not team.shares:
        return
    totals = GroupTotals(view, view.counts.node_usages(), Grouping(GroupBy.TEAM))
    for pool, share in team.shares.items():
        use, total = totals.team_use(team, pool), shares.total(team, pool)
        yield ShareState(
            pool,
            *share.location,
            share_in(pool),
            use.requests,
            {
                name: UNKNOWN if total is UNKNOWN else in_base_units(name, total.guaranteed.get(name, 0))
                for name in use.guaranteed
            },
            use.guaranteed,
            use.limit,
        )
