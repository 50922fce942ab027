"""Finds rules that are valid but surely a mistake. It needs no cluster."""

from collections.abc import Iterator
from itertools import combinations

from kubectl_pool.engine.pin_spec.pool_terms import pool_requirements, provably_within
from kubectl_pool.engine.pools.matcher_overlap import is_within
from kubectl_pool.engine.reports.findings.shares import share_findings
from kubectl_pool.model.findings import Finding, FindingCode, finding
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.rules import PinPolicy, Pool, RuleSet, Team


def lint(rules: RuleSet) -> Iterator[Finding]:
    with_matchers: list[Pool | PinPolicy | Team] = [*rules.pools.values(), *rules.pins, *rules.teams.values()]
    for rule in with_matchers:
        for matcher in rule.pods:
            for mistake in matcher.where.mistakes if matcher.where else ():
                kind = type(rule).__name__
                yield finding(FindingCode.SUSPECT_EXPRESSION, kind, "", rule.name, mistake, matcher.location)
    used = {*(pool.order for pool in rules.pools.values()), *(queue.order for queue in rules.queues.values())}
    for order in rules.orders.values():
        for mistake in (mistake for key in order.keys if key.expression for mistake in key.expression.mistakes):
            yield finding(FindingCode.SUSPECT_EXPRESSION, "PodOrder", "", order.name, mistake, order.location)
        if order.name not in used:
            advised = Message("no Pool uses it; name it in a pool's spec.order", Hint.ORDER_FOR_SORT_ONLY)
            yield finding(FindingCode.UNUSED_ORDER, "PodOrder", "", order.name, advised, order.location)

    for pool in rules.pools.values():
        if not pool_requirements(rules, pool):
            message = "its selector contradicts itself, or pools of higher precedence take all its nodes; change either"
            yield finding(FindingCode.SHADOWED_POOL, "Pool", "", pool.name, message, pool.location)
    for winner, loser in combinations(rules.pools.values(), 2):
        if winner.precedence == loser.precedence and (what := " and ".join(_always_shared(winner, loser))):
            message = f'it always ties with pool "{winner.name}" for {what}; give one of them a higher precedence'
            yield finding(FindingCode.POOLS_ALWAYS_TIE, "Pool", "", loser.name, message, loser.location)
    yield from share_findings(rules, None)


def _always_shared(one: Pool, other: Pool) -> Iterator[str]:
    if provably_within(one.nodes, other.nodes) or provably_within(other.nodes, one.nodes):
        yield "nodes"
    if any(is_within(a, b) or is_within(b, a) for a in one.pods for b in other.pods):
        yield "pods"
