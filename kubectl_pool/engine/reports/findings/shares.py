"""Findings about the shares that Team rules declare, whatever pods there are."""

from collections.abc import Iterator, Sequence

from kubectl_pool.core.pods.requests import quantity_text
from kubectl_pool.engine.pools.matcher_overlap import possible_homes
from kubectl_pool.engine.teams.amounts import PoolSizes
from kubectl_pool.model.findings import Finding, FindingCode, finding
from kubectl_pool.model.messages import Message
from kubectl_pool.model.rules import Percentage, PoolShare, RuleSet, Team, share_amount_text
from kubectl_pool.text.wording import did_you_mean


def share_findings(rules: RuleSet, sizes: PoolSizes | None) -> Iterator[Finding]:
    """With no sizes, or for a pool that has no nodes now, it finds only what is wrong for a pool of any size."""
    for pool in rules.pools:
        shares = rules.shares_of(pool)
        known = sizes if sizes and sizes.allocatable(pool) else None
        yield from _guarantees_over_pool(pool, shares, known)
        for team, share in shares:
            yield from _guarantee_above_limit(team, share, known)
            yield from _missing_resources(team, share, known) if known else ()
            if is_forbidden_by_rules(rules, team, pool):
                yield forbidden_share(team, share)


def is_forbidden_by_rules(rules: RuleSet, team: Team, pool: str) -> bool:
    """Whether every pod that the team could ever have would trespass on the pool."""
    homes = {home for matcher in team.pods for home in possible_homes(rules, matcher)}
    return not any(home in (None, pool) or rules.may_borrow(home or "", pool) for home in homes)


def forbidden_share(team: Team, share: PoolShare) -> Finding:
    message = (
        f'its pods would trespass on pool "{share.pool}", whatever its share; allow them in that '
        "pool's lendTo and in their home's borrowFrom, or remove the share"
    )
    return share_finding(FindingCode.SHARE_FORBIDDEN, team, share, message)


def share_finding(code: FindingCode, team: Team, share: PoolShare, message: str | Message) -> Finding:
    return finding(code, "Team", "", team.name, message, share.location)


def _guarantees_over_pool(
    pool: str, shares: Sequence[tuple[Team, PoolShare]], sizes: PoolSizes | None
) -> Iterator[Finding]:
    for resource in sorted({name for _, share in shares for name in share.guaranteed}):
        having = [(team, share) for team, share in shares if resource in share.guaranteed]
        amounts = [share.guaranteed[resource] for _, share in having]
        percent = sum(amount.percent for amount in amounts if isinstance(amount, Percentage))
        size = sizes.allocatable(pool).get(resource, 0) if sizes else 0
        total = sum(sizes.amounts(share).guaranteed[resource] for _, share in having) if sizes else 0
        if 0 < size < total:
            excess = f"{quantity_text(resource, total)} {resource}, but it has {quantity_text(resource, size)}"
        elif percent > 100:
            excess = f"{float(percent):g}% of its {resource}"
        else:
            continue
        parts = ", ".join(
            f"{team.name} {share_amount_text(resource, share.guaranteed[resource])}" for team, share in having
        )
        message = f"teams are guaranteed {excess} ({parts}); lower a guarantee"
        yield finding(FindingCode.GUARANTEES_EXCEED_POOL, "Pool", "", pool, message, having[-1][1].location)


def _guarantee_above_limit(team: Team, share: PoolShare, sizes: PoolSizes | None) -> Iterator[Finding]:
    for resource in (name for name in share.guaranteed if name in share.limit):
        match guaranteed := share.guaranteed[resource], limit := share.limit[resource]:
            case (Percentage(low), Percentage(high)):
                is_above = low > high
            case (int(few), int(many)):
                is_above = few > many
            case _ if sizes and sizes.allocatable(share.pool).get(resource):
                is_above = sizes.amounts(share).guaranteed[resource] > sizes.amounts(share).limit[resource]
            case _:
                is_above = False
        if is_above:
            more, less = share_amount_text(resource, guaranteed), share_amount_text(resource, limit)
            message = (
                f'its guarantee of {resource} in pool "{share.pool}", {more}, is above its limit, {less}, '
                "and only the limit holds; lower the guarantee, or raise the limit"
            )
            yield share_finding(FindingCode.GUARANTEE_ABOVE_LIMIT, team, share, message)


def _missing_resources(team: Team, share: PoolShare, sizes: PoolSizes) -> Iterator[Finding]:
    present = [name for name, amount in sizes.allocatable(share.pool).items() if amount]
    for resource in (name for name in share.resources if name not in present and sizes.is_known(share.pool, name)):
        message = (
            f'no node of pool "{share.pool}" has {resource}{did_you_mean(resource, present)}; '
            "check the resource's name and the pool"
        )
        yield share_finding(FindingCode.RESOURCE_NOT_IN_POOL, team, share, message)
