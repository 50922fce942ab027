"""What the rules make of the pod or node that is explained."""

from collections import Counter
from collections.abc import Iterable, Sequence

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.pools.cluster_view import ClusterView, PoolMatch
from kubectl_pool.model import explanation as model
from kubectl_pool.model.explanation import RuleOutcome
from kubectl_pool.model.reports import Standing


def rule_verdicts(matches: Sequence[PoolMatch]) -> list[model.RuleVerdict]:
    """Says what became of each pool that matches or may. They come in order of precedence."""
    verdicts: list[model.RuleVerdict] = []
    winner = next((match.pool for match in matches if match.answer is True), None)
    for pool, location, answer in matches:
        if answer is UNKNOWN or (pool is winner and matches[0].pool is not winner):
            outcome = RuleOutcome.UNKNOWN
        elif pool is winner:
            outcome = RuleOutcome.WON
        else:
            outcome = RuleOutcome.LOST_TIE if winner and pool.precedence == winner.precedence else RuleOutcome.OUTRANKED
        verdicts.append(model.RuleVerdict(pool.name, location.file, location.line, pool.precedence, outcome))
    return verdicts


def count_standings(view: ClusterView, pods: Iterable[Pod]) -> dict[str, int]:
    counts = Counter(view.member(pod).standing for pod in pods)
    return {standing.value: counts[standing] for standing in Standing if counts[standing]}
