"""Which pool a node is in, and each pod's home, host and standing."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import display_name, is_finished, is_system, node_of
from kubectl_pool.engine.pools.matcher_index import MatcherIndex
from kubectl_pool.engine.pools.matching import Matching
from kubectl_pool.engine.pools.warnings import Warnings
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.policy import Location, Policy, Pool
from kubectl_pool.model.reports import UNKNOWN, ItemT, Report, Standing, Unknown
from kubectl_pool.model.snapshot import Snapshot

PoolName = str | Unknown | None


class Member(NamedTuple):
    pod: Pod
    home: PoolName
    host: PoolName
    standing: Standing

    @property
    def pool(self) -> PoolName:
        """The pool that it runs in or waits for."""
        return self.host if node_of(self.pod) else self.home


class Membership:
    """The rules applied to one snapshot. Every other part of the engine starts from here."""

    def __init__(self, policy: Policy, snapshot: Snapshot) -> None:
        self.policy = policy
        self.snapshot = snapshot
        self.warnings = Warnings()
        self.ownership = Ownership(snapshot)
        self.matching = Matching(snapshot, self.ownership, self.warnings)
        self.pod_ties: dict[tuple[int, str], tuple[Pod, Pool, Pool]] = {}
        """Each pod whose home has been asked for and was a tie, with the winner and a loser."""
        self.index = MatcherIndex(policy)
        for matcher in (*policy.pool_matchers(), *policy.pin_matchers()):
            for workload in matcher.workloads:
                if workload.type not in snapshot.types:
                    self.warnings.add(f'{matcher.location}: the cluster has no resource type "{workload.type}"')

    @cached_property
    def pools_by_node(self) -> dict[str, list[Pool]]:
        """For each node, the pools that select it. The first has it."""
        pools_by_node: dict[str, list[Pool]] = {name_of(node): [] for node in self.snapshot.nodes.items}
        for pool in self.policy.pools.values():
            for node in self.snapshot.lister.nodes().list(pool.nodes):
                pools_by_node[name_of(node)].append(pool)
        for name, pools in sorted(pools_by_node.items()):
            for loser in tied_with_first(pools):
                self._warn_of_tie(pools[0], loser, "nodes", name)
        return pools_by_node

    def pool_of_node(self, name: str) -> PoolName:
        pools = self.pools_by_node.get(name)
        if pools is None:
            if self.snapshot.nodes.complete:
                self.warnings.add(f"node {name} has pods but was not found, so its pool is unknown", once_for="node")
            return UNKNOWN
        return pools[0].name if pools else None

    def home(self, pod: Pod) -> PoolName:
        if self.policy.guessed and not self.snapshot.nodes.complete:
            return UNKNOWN
        winner = doubtful = None
        for pool, matcher in self.index.candidates(pod):
            if (winner and pool.precedence < winner.precedence) or (doubtful and pool is not doubtful):
                break
            if pool is winner:
                continue
            answer = self.matching.matches(matcher, pod)
            if answer and winner:
                self._warn_of_tie(winner, pool, "pods", display_name(pod))
                self.pod_ties[id(pod), pool.name] = pod, winner, pool
            elif answer:
                winner, doubtful = pool, None
            elif answer is None and not winner:
                doubtful = pool
        return winner.name if winner else UNKNOWN if doubtful else None

    def claims(self, pod: Pod) -> Iterator[tuple[Pool, Location, bool | None]]:
        """Strongest first, each pool that claims the pod or may, with the matcher that says so."""
        for pool in self.policy.pools.values():
            answers = [(self.matching.matches(matcher, pod), matcher.location) for matcher in pool.pods]
            for wanted in (True, None):
                if location := next((location for answer, location in answers if answer is wanted), None):
                    yield pool, location, wanted
                    break

    def member(self, pod: Pod) -> Member:
        node = node_of(pod)
        home, host = self.home(pod), self.pool_of_node(node) if node else None
        return Member(pod, home, host, self._standing(pod, home, host))

    def may_borrow(self, home: str, host: str | None) -> bool:
        borrow_from = self.policy.pools[home].borrow_from
        lend_to = self.policy.pools[host].lend_to if host else None
        return (borrow_from is None or host in borrow_from) and (lend_to is None or home in lend_to)

    def report(self, items: Sequence[ItemT], namespace: str | None = None) -> Report[ItemT]:
        return Report(items, self.snapshot.unreadable, self.warnings.messages(), namespace)

    def _standing(self, pod: Pod, home: PoolName, host: PoolName) -> Standing:
        if is_finished(pod):
            return Standing.FINISHED
        return self.standing_on(pod, home, host) if node_of(pod) or is_system(pod) else Standing.WAITING

    def standing_on(self, pod: Pod, home: PoolName, host: PoolName) -> Standing:
        """What the pod is, or would be, on a node of the host."""
        if is_system(pod):
            return Standing.SYSTEM
        if home is UNKNOWN or host is UNKNOWN:
            return Standing.UNKNOWN
        if home is None:
            return Standing.UNCLAIMED
        if home == host:
            return Standing.OWN
        return Standing.BORROWING if self.may_borrow(home, host) else Standing.TRESPASSING

    def _warn_of_tie(self, winner: Pool, loser: Pool, what: str, example: str) -> None:
        self.warnings.add(
            f'{loser.location}: pools "{winner.name}" and "{loser.name}" tie for {what} such as {example}; '
            f'"{winner.name}" wins by its name, until you set a precedence',
            once_for=(winner, loser, what),
        )


def tied_with_first(pools: Sequence[Pool]) -> list[Pool]:
    return [pool for pool in pools[1:] if pool.precedence == pools[0].precedence]
