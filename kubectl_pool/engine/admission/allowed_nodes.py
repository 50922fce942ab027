"""The nodes that the rules allow a new pod: by name of pool for the engine, and by labels for the API server."""

from collections.abc import Sequence
from functools import reduce
from operator import sub
from typing import NamedTuple

from kubectl_pool.core.selectors import Requirement
from kubectl_pool.engine.admission.node_sets import EVERY_NODE, NodeSet
from kubectl_pool.engine.pin_spec.pool_terms import pool_requirements
from kubectl_pool.model.rules import Mode, Pin, RuleSet

Terms = tuple[tuple[Requirement, ...], ...]


class Allowed(NamedTuple):
    """Where a pod may run."""

    pools: frozenset[str | None]
    """None stands for the nodes that are in no pool."""
    nodes: tuple[str, ...] = ()
    """If there are any, it may use only these of the pools' nodes."""

    def includes(self, node: str, pool: object) -> bool:
        return pool in self.pools and (not self.nodes or node in self.nodes)


class Confinement(NamedTuple):
    """The allowed nodes as node selector terms, and all the others likewise."""

    allowed: Terms
    forbidden: Terms


NOWHERE = Confinement((), ())
"""That of a pod that may use no node at all."""


class AllowedNodes:
    """Works out where pods may run, from their home and their pin."""

    def __init__(self, rules: RuleSet, *, mutate: bool) -> None:
        self._rules = rules
        self._mutate = mutate
        self._selected = {name: NodeSet.matching(pool.nodes.requirements) for name, pool in rules.pools.items()}
        self._by_home: dict[str | None, frozenset[str | None]] = {}
        self._by_pools: dict[frozenset[str | None], Confinement | None] = {}
        self._node_sets: dict[frozenset[str | None], NodeSet] = {}
        self._by_pin: dict[str, Confinement | None] = {}

    def of(self, home: str | None, pin: Pin | None) -> Allowed:
        pools = self._lent_to(home)
        if pin is None or pin.mode is not Mode.REQUIRED:
            return Allowed(pools)
        return Allowed(pools & {pin.pool}) if pin.pool else Allowed(pools, tuple(sorted(set(pin.nodes))))

    def confinement(self, home: str | None, pin: Pin | None) -> Confinement | None:
        """Returns the labels that a pod's node must have, or None if any will do. Raises TooManyTermsError.

        With no mutating policy, what `pin` writes must be enough. That neither excludes the nodes which its pool would
        lose in a tie, nor says which pool a named node is in.
        """
        allowed = self.of(home, pin)
        if self._mutate or pin is None or pin.mode is not Mode.REQUIRED:
            return self._of_pools(allowed.pools)
        if pin.pool is None:
            return None
        return self._as_pin_writes(pin.pool) if allowed.pools else NOWHERE

    def _lent_to(self, home: str | None) -> frozenset[str | None]:
        if home not in self._by_home:
            pools = self._rules.pools
            if home is None:
                hosts = [None, *(name for name, pool in pools.items() if not (pool.is_closed and self._mutate))]
            else:
                hosts = [host for host in (None, *pools) if host == home or self._rules.may_borrow(home, host)]
            self._by_home[home] = frozenset(hosts)
        return self._by_home[home]

    def _of_pools(self, pools: frozenset[str | None]) -> Confinement | None:
        if pools not in self._by_pools:
            others = frozenset([None, *self._selected]) - pools
            self._by_pools[pools] = _confinement(self._nodes_of(pools).requirements(), self._nodes_of(others))
        return self._by_pools[pools]

    def _nodes_of(self, pools: frozenset[str | None]) -> NodeSet:
        """Most sets of pools differ little from none, all, the open or the closed ones, so it starts from those."""
        everywhere = frozenset([None, *self._selected])
        closed = frozenset(name for name, pool in self._rules.pools.items() if pool.is_closed)
        start = min((frozenset(), everywhere, everywhere - closed, closed), key=lambda each: len(each ^ pools))
        nodes = self._by_precedence(start)
        for pool in sorted(start ^ pools, key=str):
            own = self._by_precedence(frozenset([pool]))
            nodes = nodes | own if pool in pools else nodes - own
        return nodes

    def _by_precedence(self, pools: frozenset[str | None]) -> NodeSet:
        """A node is in the first pool that selects it, so each pool overrides all those that come after it."""
        if pools not in self._node_sets:
            nodes = EVERY_NODE if None in pools else NodeSet()
            for name, selected in reversed(self._selected.items()):
                nodes = nodes | selected if name in pools else nodes - selected
            self._node_sets[pools] = nodes
        return self._node_sets[pools]

    def _as_pin_writes(self, pool: str) -> Confinement | None:
        if pool not in self._by_pin:
            terms = pool_requirements(self._rules, self._rules.pools[pool])
            forbidden = reduce(sub, map(NodeSet.matching, terms), EVERY_NODE)
            self._by_pin[pool] = _confinement(terms, forbidden)
        return self._by_pin[pool]


def _confinement(allowed: Sequence[tuple[Requirement, ...]], forbidden: NodeSet) -> Confinement | None:
    if not forbidden:
        return None
    return Confinement(tuple(allowed), tuple(forbidden.requirements())) if allowed else NOWHERE
