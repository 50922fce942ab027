"""Findings about teams that come from the pods in the cluster."""

from collections.abc import Iterable, Iterator, Sequence

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.requests import Resources, add_to, quantity_text
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member
from kubectl_pool.engine.reports.findings.grouping import by_workload
from kubectl_pool.engine.reports.findings.shares import (
    forbidden_share,
    is_forbidden_by_rules,
    share_finding,
    share_findings,
)
from kubectl_pool.engine.reports.findings.unused_matchers import unused_matchers
from kubectl_pool.engine.resources.counts import ResourceCounts
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.engine.teams.waiting import waiting_for_guarantee
from kubectl_pool.model.findings import Finding, FindingCode, finding
from kubectl_pool.model.messages import Message, NextStep, Step
from kubectl_pool.model.reports import Standing
from kubectl_pool.model.rules import Pool, PoolShare, Reclaim, Team
from kubectl_pool.text.wording import counted


def team_findings(view: ClusterView, members: Sequence[Member], templates: Sequence[Pod]) -> Iterator[Finding]:
    """`members` are the unfinished pods, and `templates` the pods that workloads would create."""
    rules = view.rules
    if not rules.teams:
        return
    shares = Shares(view)
    by_team: dict[object, list[Member]] = {}
    for member in members:
        if member.standing is not Standing.SYSTEM:
            by_team.setdefault(shares.teams.of(member.pod).name, []).append(member)
    yield from _ties(view, shares, members)
    pods = [*(member.pod for member in members), *templates]
    yield from unused_matchers(view, shares.teams.index, shares.teams.matches, pods)
    for group in by_workload(view, by_team.get(UNKNOWN, ())):
        yield group.finding(FindingCode.UNKNOWN, f"the team of {group.pods} can't be told; see the warnings", None)
    if not rules.has_shares:
        return
    yield from share_findings(rules, shares.sizes)
    for pool in (each for each in rules.pools.values() if rules.shares_of(each.name)):
        yield from _impossible_guarantees(view, shares, pool, members)
        for team, share in rules.shares_of(pool.name):
            yield from _of_share(view, shares, team, share, by_team.get(team.name, []))


def _of_share(
    view: ClusterView, shares: Shares, team: Team, share: PoolShare, members: Sequence[Member]
) -> Iterator[Finding]:
    pool = view.rules.pools[share.pool]
    standings = {view.standing_on(each.pod, each.home, pool.name) for each in members}
    if standings == {Standing.TRESPASSING} and not is_forbidden_by_rules(view.rules, team, pool.name):
        yield forbidden_share(team, share)
    if (total := shares.total(team, pool.name)) is UNKNOWN:
        message = f'how much it uses of pool "{pool.name}" can\'t be told; see the warnings'
        yield share_finding(FindingCode.UNKNOWN, team, share, message)
        return
    used = _requests(shares.resources, (each for each in members if each.host == pool.name))
    for name, limit in total.amounts.limit.items():
        if used.get(name, 0) > limit:
            message = (
                f'it uses {quantity_text(name, used[name])} {name} of pool "{pool.name}", and its limit is '
                f"{quantity_text(name, limit)}; scale its workloads down, or raise the limit"
            )
            yield share_finding(FindingCode.TEAM_OVER_LIMIT, team, share, message)
    if waiting := waiting_for_guarantee(view, shares, members, pool.name):
        held = ", ".join(
            f"{quantity_text(name, total.guaranteed.get(name, 0))} of {quantity_text(name, amount)} {name}"
            for name, amount in total.amounts.guaranteed.items()
        )
        text = (
            f'it has {counted(len(waiting), "waiting pod")} that could use its guarantee in pool "{pool.name}", '
            f"where its Guaranteed pods hold {held}"
        )
        advised = Message(f"{text}; see: ", NextStep(Step.RECLAIM, pool=pool.name))
        if pool.reclaim is Reclaim.NEVER:
            advised = Message(f"{text}; the pool has reclaim: Never, so add nodes or move other pods")
        yield share_finding(FindingCode.TEAM_BELOW_GUARANTEE, team, share, advised)


def _impossible_guarantees(
    view: ClusterView, shares: Shares, pool: Pool, members: Sequence[Member]
) -> Iterator[Finding]:
    """Finds resources of which the pods that `reclaim` never evicts, and no guarantee covers, leave too little."""
    fixed = _requests(
        shares.resources,
        (
            each
            for each in members
            if each.host == pool.name
            and each.standing in (Standing.OWN, Standing.SYSTEM)
            and shares.of(each.pod) is None
        ),
    )
    guaranteed: Resources = {}
    for _, share in view.rules.shares_of(pool.name):
        add_to(guaranteed, shares.sizes.amounts(share).guaranteed)
    for name, amount in guaranteed.items():
        size, taken = shares.sizes.allocatable(pool.name).get(name, 0), fixed.get(name, 0)
        if amount and size - taken < amount <= size:
            message = (
                f"teams are guaranteed {quantity_text(name, amount)} of its {quantity_text(name, size)} {name}, but "
                f"{quantity_text(name, taken)} are held by System pods and by its own pods that have no share, which "
                "reclaim never evicts; lower a guarantee, add nodes, or put the pool's own pods in a team with a share"
            )
            yield finding(FindingCode.GUARANTEE_IMPOSSIBLE, "Pool", "", pool.name, message, pool.location)


def _ties(view: ClusterView, shares: Shares, members: Sequence[Member]) -> Iterator[Finding]:
    for group in by_workload(view, (each for each in members if shares.teams.of(each.pod).tied)):
        match = shares.teams.of(group.first.pod)
        assert match.tied
        message = (
            f'teams "{match.name}" and "{match.tied.name}" tie for it, and the first wins by name; set a precedence'
        )
        yield group.finding(FindingCode.PRECEDENCE_TIE, message, match.tied.location)


def _requests(counts: ResourceCounts, members: Iterable[Member]) -> Resources:
    total: Resources = {}
    for member in members:
        add_to(total, counts.requests_with_slot(member.pod))
    return total
