"""Turns the target of a pin, which is a pool or some nodes, into node selector terms."""

from collections.abc import Sequence

from kubectl_pool.core.objects import NodeSelectorTerm
from kubectl_pool.core.pods.node_affinity import required_terms, with_node_name
from kubectl_pool.engine.pin_spec.pool_terms import pool_terms, provably_disjoint
from kubectl_pool.engine.pools.cluster_view import ClusterView, ties_among
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import Pin, Pool

_Terms = tuple[NodeSelectorTerm, ...]


class PinTargets:
    """Makes the records of pins. It works out each pool's terms only once."""

    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self._terms: dict[str, _Terms | Refusal] = {}

    def record_for(self, pin: Pin, policy: str | None) -> PinRecord | Refusal:
        """Returns what the pin asks of any template. `policy` names the PinPolicy, or is None for a pin by hand."""
        nodes = tuple(sorted(set(pin.nodes)))
        terms = self._pool_terms(pin.pool) if pin.pool else _node_terms(nodes)
        if isinstance(terms, Refusal):
            return terms
        return PinRecord(
            source="policy" if policy else "manual",
            policy=policy,
            pool=pin.pool,
            nodes=nodes,
            mode=pin.mode,
            terms=terms,
            tolerations=pin.tolerations,
        )

    def _pool_terms(self, name: str) -> _Terms | Refusal:
        if name not in self._terms:
            pool = self._view.rules.pools[name]
            self._warn_of_possible_ties(pool)
            self._terms[name] = self._lost_tie(pool) or pool_terms(self._view.rules, pool)
        return self._terms[name]

    def _lost_tie(self, pool: Pool) -> Refusal | None:
        """Affinity could exclude the winner, but a tie is a mistake in the rules, which no workload should inherit."""
        for node, pools in self._view.pools_by_node.items():
            if any(tie.loser is pool for tie in ties_among(pools)):
                text = f'pool "{pool.name}" lost node {node} to "{pools[0].name}" in a tie'
                return Refusal(RefusalCode.PRECEDENCE_TIE, f"{text}; give one a higher precedence")
        return None

    def _warn_of_possible_ties(self, pool: Pool) -> None:
        if self._view.snapshot.nodes.complete:
            return
        for other in self._view.rules.pools.values():
            could_win = other.precedence == pool.precedence and other.name < pool.name
            if could_win and not provably_disjoint(other.nodes, pool.nodes):
                self._view.warnings.add(
                    f'{pool.location}: pool "{pool.name}" would lose a tie to "{other.name}", and without the '
                    "nodes we can't tell whether there is one; give one of them a higher precedence"
                )


def _node_terms(nodes: Sequence[str]) -> _Terms:
    """`matchFields` takes only one name, so each node needs a term of its own."""
    return tuple(term for node in nodes for term in required_terms(with_node_name(None, node)))
