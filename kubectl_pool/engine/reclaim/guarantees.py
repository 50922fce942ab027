"""Counts the waiting pods of a plan against their teams' shares, and says whose guarantee a step is for."""

from collections.abc import Sequence
from dataclasses import replace

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, node_of, pod_id
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.reclaim.state import ReclaimState
from kubectl_pool.engine.teams.shares import ShareAnswer
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.reports import Share


def shares_if_served(state: ReclaimState, group: Sequence[Pod]) -> list[ShareAnswer]:
    """Returns the share that each pod of a group would have, after its team's bound pods and those served so far.

    A pod counts together with all of its team that wait in its gang, even if they are served one by one. Once
    it is placed, it counts with the devices that it has got, which may be more than its claims ask for at least.
    """
    candidates, tally, shares = state.candidates, state.tally, state.candidates.shares
    if not candidates.membership.policy.has_shares:
        return [None] * len(group)
    gang = candidates.gangs.of(group[0])
    waiting = [pod for pod in gang.members if not node_of(pod) and pod_id(pod) not in tally.counted] if gang else []
    by_team: dict[object, list[Pod]] = {}
    for pod in {pod_id(each): each for each in (*group, *waiting)}.values():
        by_team.setdefault(shares.teams.of(pod).name, []).append(pod)
    pool, requests_of = candidates.pool.name, state.cluster.requests_of
    found = {team: shares.would_be(pods, pool, tally.team_totals, requests_of) for team, pods in by_team.items()}
    return [found[shares.teams.of(pod).name] for pod in group]


def is_worse(found: ShareAnswer, assumed: ShareAnswer) -> bool:
    """Whether a pod that was planned with one share has turned out to have another that entitles it to less."""
    ranks: dict[ShareAnswer, int] = {Share.SURPLUS: 1, Share.OVER_LIMIT: 2}
    return ranks.get(found, 0) > ranks.get(assumed, 0)


def set_guarantee_of(state: ReclaimState, group: Sequence[Pod], shares: Sequence[ShareAnswer]) -> None:
    """Makes other teams' Own pods candidates if all the group would be Guaranteed to one team, and otherwise not."""
    teams = {state.candidates.shares.teams.of(pod).name for pod in group}
    is_guaranteed = len(teams) == 1 and all(share is Share.GUARANTEED for share in shares)
    if (team := str(teams.pop()) if is_guaranteed else None) != state.tally.guarantee_of:
        state.tally = replace(state.tally, guarantee_of=team)


def displacement(state: ReclaimState, group: Sequence[Pod], shares: Sequence[ShareAnswer]) -> Refusal | None:
    """Returns a refusal if Surplus pods would, by their rank, take the guarantee from a pod that this plan has served.

    The next run could then evict that pod, and undo this one.
    """
    teams, pool = state.candidates.shares.teams, state.candidates.pool.name
    surplus = [pod for pod, share in zip(group, shares, strict=True) if share is Share.SURPLUS]
    for team in {teams.of(pod).possible[0] for pod in surplus} & state.tally.team_totals.keys():
        served = [(pod, share) for pod, share in state.tally.counted.values() if teams.of(pod).name == team.name]
        if not (guaranteed := [pod for pod, share in served if share is Share.GUARANTEED]):
            continue
        placed = [*(pod for pod, _ in served), *(pod for pod in surplus if teams.of(pod).name == team.name)]
        kept = state.candidates.shares.guaranteed_with(team, pool, placed)
        if displaced := next((pod for pod in guaranteed if pod_id(pod) not in kept), None):
            text = f"it outranks {display_name(displaced)}, and would push that pod out of its team's guarantee"
            return Refusal(RefusalCode.WOULD_TAKE_GUARANTEE, text)
    return None


def count_as_served(state: ReclaimState, group: Sequence[Pod], shares: Sequence[ShareAnswer]) -> None:
    candidates, pool = state.candidates, state.candidates.pool.name
    for pod, share in zip(group, shares, strict=True):
        if isinstance(share, Share):
            tally, team = state.tally, candidates.shares.teams.of(pod).possible[0]
            before = tally.team_totals.get(team) or candidates.shares.total(team, pool)
            assert before is not UNKNOWN
            total = before.copy()
            member = candidates.membership.member(pod)
            total.count(candidates.shares.demand([member], pool, state.cluster.requests_of), share)
            totals = {**tally.team_totals, team: total}
            state.tally = replace(tally, team_totals=totals, counted={**tally.counted, pod_id(pod): (pod, share)})
