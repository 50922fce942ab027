"""Which pin the policies want for a workload, and what a pin's target comes to as node affinity."""

from typing import NamedTuple

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.node_affinity import required_terms, with_node_name
from kubectl_pool.core.objects import NodeSelectorTerm, Pod
from kubectl_pool.engine.pin_spec.pool_terms import pool_terms, provably_disjoint
from kubectl_pool.engine.pools.matching import any_of
from kubectl_pool.engine.pools.membership import Membership, tied_with_first
from kubectl_pool.model.pin_record import VERSION, PinRecord
from kubectl_pool.model.policy import Matcher, Pin, PinPolicy, Pool
from kubectl_pool.model.reports import UNKNOWN


class ConflictError(PoolError):
    """PinPolicies that want different pins match one workload."""


class Claims(NamedTuple):
    """The PinPolicies that match a pod, and those that may."""

    sure: list[PinPolicy]
    doubtful: list[PinPolicy]

    @property
    def possible(self) -> list[PinPolicy]:
        return self.sure + self.doubtful

    def settled(self) -> PinPolicy:
        """Raises PoolError if they leave any doubt about the pin."""
        first = self.sure[0] if self.sure else None
        for other in self.sure:
            if first and not other.pin.agrees_with(first.pin):
                raise ConflictError(f"{_cited(first)} and {_cited(other)} conflict on it; narrow one of them")
        for other in self.doubtful:
            if not (first and other.pin.agrees_with(first.pin)):
                raise PoolError(f"can't tell whether {_cited(other)} matches it; see the warnings")
        assert first
        return first


class PinChoice:
    def __init__(self, membership: Membership) -> None:
        self._membership = membership
        self._terms: dict[str, tuple[NodeSelectorTerm, ...]] = {}

    def claims(self, pod: Pod) -> Claims:
        claims = Claims([], [])
        for policy in self._membership.policy.pins:
            answer = any_of(self.matches(matcher, pod) for matcher in policy.pods)
            if answer is not False:
                (claims.sure if answer else claims.doubtful).append(policy)
        return claims

    def record_for(self, pin: Pin, policy: str | None) -> PinRecord:
        """What the pin asks for, before it has met a template. Raises PoolError if that can't be said."""
        nodes = tuple(sorted(set(pin.nodes)))
        # `matchFields` takes one name, so each node needs a term of its own.
        terms = tuple(term for node in nodes for term in required_terms(with_node_name(None, node)))
        return PinRecord(
            version=VERSION,
            source="policy" if policy else "manual",
            policy=policy,
            pool=pin.pool,
            nodes=nodes,
            mode=pin.mode,
            terms=self._pool_terms(pin.pool) if pin.pool else terms,
            tolerations=pin.tolerations,
        )

    def matches(self, matcher: Matcher, pod: Pod) -> bool | None:
        answer = self._membership.matching.matches(matcher, pod)
        if answer is False or matcher.home is None:
            return answer
        home = self._membership.home(pod)
        return None if home is UNKNOWN else home == matcher.home and answer

    def _pool_terms(self, name: str) -> tuple[NodeSelectorTerm, ...]:
        if name not in self._terms:
            pool = self._membership.policy.pools[name]
            self._check_ties(pool)
            self._terms[name] = pool_terms(self._membership.policy, pool)
        return self._terms[name]

    def _check_ties(self, pool: Pool) -> None:
        """Affinity can exclude a stronger pool, but a tie is an accident that we won't write into workloads."""
        for node, pools in self._membership.pools_by_node.items():
            if pool in tied_with_first(pools):
                raise PoolError(
                    f'pool "{pool.name}" lost node {node} to "{pools[0].name}" in a tie; give one a higher precedence'
                )
        if not self._membership.snapshot.nodes.complete:
            for other in self._membership.policy.pools.values():
                could_win = other.precedence == pool.precedence and other.name < pool.name
                if could_win and not provably_disjoint(other.nodes, pool.nodes):
                    self._membership.warnings.add(
                        f'{pool.location}: pool "{pool.name}" would lose a tie to "{other.name}", and without the '
                        "nodes we can't tell whether there is one; give one of them a higher precedence"
                    )


def _cited(policy: PinPolicy) -> str:
    return f'PinPolicy "{policy.name}" ({policy.location})'
