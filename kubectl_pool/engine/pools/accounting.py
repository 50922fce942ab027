"""Who holds how much of each node and each pool."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.pods import is_finished, is_ready, is_system, node_of
from kubectl_pool.core.requests import Resources, add_to, in_base_units, requests_with_slot, resource_sort_key
from kubectl_pool.engine.pools.membership import Membership, PoolName
from kubectl_pool.engine.pools.ranking import pool_sort_key
from kubectl_pool.model.capacity import Amount, Loan, NodeItem, PoolItem, PoolUsage, Usage
from kubectl_pool.model.reports import UNKNOWN, Standing, Unknown


def _totals() -> defaultdict[PoolName, Resources]:
    return defaultdict(dict)


@dataclass
class Account:
    """Of one node, or of several added up."""

    nodes: list[NodeInfo] = field(default_factory=list)
    system: Resources = field(default_factory=dict)
    by_home: defaultdict[PoolName, Resources] = field(default_factory=_totals)
    """What all other pods hold."""

    def add(self, other: "Account") -> None:
        self.nodes += other.nodes
        add_to(self.system, other.system)
        for home, amounts in other.by_home.items():
            add_to(self.by_home[home], amounts)

    def lent(self, host: PoolName) -> dict[str, Resources]:
        return {home: held for home, held in self.by_home.items() if isinstance(home, str) and home != host}

    def resources(self) -> set[str]:
        return {name for info in self.nodes for name in (*info.allocatable, *info.requested)}


class Accounting:
    def __init__(self, membership: Membership, infos: Iterable[NodeInfo]) -> None:
        self._membership = membership
        self._saw_pods, self._saw_nodes = membership.snapshot.pods.complete, membership.snapshot.nodes.complete
        self.by_node = {info.name: self._account(info) for info in infos}

    def node_item(self, name: str) -> NodeItem:
        account, pool = self.by_node[name], self._membership.pool_of_node(name)
        info = account.nodes[0]
        usage = {each: Usage(*self._usage(account, pool, each)) for each in _in_order(account.resources())}
        return NodeItem(name, pool, is_ready(info.node), info.cordoned, usage, self._loans(account, pool))

    def is_idle(self, name: str) -> bool:
        """Whether it runs nothing but System pods. Never true of a node whose pods we could not all see."""
        return self._saw_pods and not self.by_node[name].by_home

    def pool_items(self) -> list[PoolItem]:
        """Nodes in no pool, and waiting pods with no home, get a last item if there are any."""
        accounts: defaultdict[PoolName, Account] = defaultdict(
            Account, {name: Account() for name in self._membership.policy.pools}
        )
        for name, account in self.by_node.items():
            accounts[self._membership.pool_of_node(name)].add(account)
        waiting, borrowed = self._waiting(), _totals()
        for host, account in accounts.items():
            for home, held in account.by_home.items():
                if home != host:
                    add_to(borrowed[home], held)
        if None in waiting or not self._saw_nodes:
            accounts.setdefault(None, Account())
        return [
            self._pool_item(pool, accounts[pool], borrowed, waiting) for pool in sorted(accounts, key=pool_sort_key)
        ]

    def _account(self, info: NodeInfo) -> Account:
        account = Account([info])
        for pod, requests in info.requests_by_pod():
            add_to(account.system if is_system(pod) else account.by_home[self._membership.home(pod)], requests)
        return account

    def _waiting(self) -> defaultdict[PoolName, Resources]:
        waiting = _totals()
        for pod in self._membership.snapshot.pods.items:
            if (node := node_of(pod)) is None:
                if (member := self._membership.member(pod)).standing is Standing.WAITING:
                    add_to(waiting[member.home], requests_with_slot(pod))
            elif node not in self.by_node and not is_finished(pod):
                self._membership.pool_of_node(node)  # warns that it is in nobody's account
        return waiting

    def _pool_item(
        self, pool: PoolName, account: Account, borrowed: dict[PoolName, Resources], waiting: dict[PoolName, Resources]
    ) -> PoolItem:
        assert pool is not UNKNOWN
        away, queued = borrowed.get(pool, {}) if pool else {}, waiting.get(pool, {})
        cordoned = [info for info in account.nodes if info.cordoned]
        not_ready = [info for info in account.nodes if not is_ready(info.node)]
        saw_all = self._saw_pods and self._saw_nodes

        def usage(name: str) -> PoolUsage:
            # A pod whose home is unknown could be this pool's, whether it runs elsewhere or waits.
            maybe_away = pool and borrowed.get(UNKNOWN, {}).get(name, 0) > account.by_home.get(UNKNOWN, {}).get(name, 0)
            return PoolUsage(
                *self._usage(account, pool, name),
                _amount(name, away.get(name, 0), saw_all and not maybe_away),
                _amount(name, queued.get(name, 0), self._saw_pods and not waiting.get(UNKNOWN, {}).get(name)),
                _amount(name, sum(info.free(name) for info in cordoned), saw_all),
                _amount(name, sum(info.free(name) for info in not_ready if not info.cordoned), saw_all),
            )

        def count(nodes: list[NodeInfo]) -> int | Unknown:
            return len(nodes) if self._saw_nodes else UNKNOWN

        return PoolItem(
            pool,
            count(account.nodes),
            count(cordoned),
            count(not_ready),
            queued.get("pods", 0) if self._saw_pods and UNKNOWN not in waiting else UNKNOWN,
            {name: usage(name) for name in _in_order({"cpu", "memory", "pods", *account.resources(), *away, *queued})},
            self._loans(account, pool),
        )

    def _usage(
        self, account: Account, pool: PoolName, name: str
    ) -> tuple[Amount, Amount, Amount, Amount, Amount, Amount]:
        def held_by(home: PoolName) -> int:
            return account.by_home.get(home, {}).get(name, 0)

        saw_all = self._saw_pods and self._saw_nodes
        homes_known = saw_all and not held_by(UNKNOWN)
        return (
            _amount(name, sum(info.allocatable.get(name, 0) for info in account.nodes), self._saw_nodes),
            _amount(name, held_by(pool) if pool else 0, homes_known),
            _amount(name, sum(held.get(name, 0) for held in account.lent(pool).values()), homes_known),
            _amount(name, held_by(None), homes_known),
            _amount(name, account.system.get(name, 0), saw_all),
            _amount(name, sum(info.free(name) for info in account.nodes), saw_all),
        )

    def _loans(self, account: Account, host: PoolName) -> list[Loan] | Unknown:
        if host is UNKNOWN or UNKNOWN in account.by_home or not (self._saw_pods and self._saw_nodes):
            return UNKNOWN
        return [
            Loan(
                home,
                not self._membership.may_borrow(home, host),
                held["pods"],
                {name: in_base_units(name, held[name]) for name in _in_order(held) if name != "pods"},
            )
            for home, held in sorted(account.lent(host).items(), key=lambda loan: pool_sort_key(loan[0]))
        ]


def _amount(resource: str, amount: int, known: bool) -> Amount:
    return in_base_units(resource, amount) if known else None


def _in_order(resources: Iterable[str]) -> list[str]:
    return sorted(resources, key=resource_sort_key)
