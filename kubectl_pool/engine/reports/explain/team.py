"""What `explain` says of a pod's team and its shares."""

from collections.abc import Iterator

from kubectl_pool.core.requests import in_base_units
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.pools.membership import Member, Membership
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.engine.teams.usage import GroupTotals
from kubectl_pool.model.explanation import PodExplanation, RuleLocation, ShareState
from kubectl_pool.model.policy import Team
from kubectl_pool.model.usage import GroupBy, Grouping


def add_team(item: PodExplanation, membership: Membership, shares: Shares, member: Member) -> None:
    """Fills in the fields that are about the pod's team."""
    match = shares.teams.of(member.pod)
    item.team, item.share = match.name, shares.of(member.pod)
    if match.location:
        item.team_rule = RuleLocation(*match.location)
        item.shares = list(_states(membership, shares, member, match.possible[0]))


def _states(membership: Membership, shares: Shares, member: Member, team: Team) -> Iterator[ShareState]:
    if not team.shares:
        return
    totals = GroupTotals(membership, membership.counts.node_usages(), Grouping(GroupBy.TEAM))
    for pool, share in team.shares.items():
        use, total = totals.team_use(team, pool), shares.total(team, pool)
        yield ShareState(
            pool,
            *share.location,
            shares.of(member.pod) if pool == member.pool else shares.would_be([member.pod], pool),
            use.requests,
            {
                name: UNKNOWN if total is UNKNOWN else in_base_units(name, total.guaranteed.get(name, 0))
                for name in use.guaranteed
            },
            use.guaranteed,
            use.limit,
        )
