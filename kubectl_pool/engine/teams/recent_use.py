"""How much of a pool each team has used lately, for the order key RecentUse."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.requests import Resources, add_to
from kubectl_pool.core.pods.state import is_finished, node_of
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.resources.counts import may_be_device
from kubectl_pool.engine.teams.amounts import PoolSizes
from kubectl_pool.engine.teams.teams import Teams
from kubectl_pool.model.rules import Queue
from kubectl_pool.model.state import Averages

_NEGLIGIBLE = 1e-3
_MOST_ACCOUNTS = 500


class RecentUse:
    """The use of one pool by each account, which is a team or, for pods with none, a namespace.

    It is what the account holds now plus its average over the past, relative to its guarantee.
    """

    def __init__(self, view: ClusterView, teams: Teams, sizes: PoolSizes, pool: str) -> None:
        """A pool with no queue is judged by its devices or, if it has none, by its cpu."""
        self._teams, queue, has = teams, view.rules.pools[pool].queue, sizes.allocatable(pool)
        resources = map(view.counts.counted_as, queue.resources) if queue else filter(may_be_device, has)
        self.resources = list(resources) or ["cpu"]
        self.held: dict[str, Resources] = {}
        for pod in view.snapshot.pods.items:
            if (node := node_of(pod)) and view.pool_of_node(node) == pool and not is_finished(pod):
                self.add(self.account_of(pod), view.counts.requests(pod))
        stored = view.snapshot.queues.get(pool)
        half_life = queue.half_life if queue else Queue.half_life
        self._past = averaged(stored.use, {}, stored.time, view.snapshot.now, half_life) if stored else {}
        self._guarantees = {team.name: sizes.amounts(share).guaranteed for team, share in view.rules.shares_of(pool)}
        self._smallest = {
            name: min(filter(None, (each.get(name) for each in self._guarantees.values())), default=has.get(name) or 1)
            for name in self.resources
        }

    def account_of(self, pod: Pod) -> str:
        """A team's name has no slash, so no namespace can be taken for a team."""
        return team if isinstance(team := self._teams.of(pod).name, str) else f"namespace/{namespace_of(pod)}"

    def add(self, account: str, requests: Resources) -> None:
        if counted := {name: requests[name] for name in self.resources if requests.get(name)}:
            add_to(self.held.setdefault(account, {}), counted)

    def of(self, account: str, more: Mapping[str, int] = {}) -> float:
        """Returns the use, if the account held `more` too, of the resource of which it uses the most."""
        held, past, guarantee = (each.get(account, {}) for each in (self.held, self._past, self._guarantees))
        return max(
            (held.get(name, 0) + more.get(name, 0) + past.get(name, 0)) / (guarantee.get(name) or self._smallest[name])
            for name in self.resources
        )


def averaged(
    before: Averages, held: Mapping[str, Resources], since: datetime, now: datetime, half_life: float
) -> Averages:
    """Returns the averages after a time in which the accounts have held these amounts."""
    kept: float = 0.5 ** (max((now - since).total_seconds(), 0) / half_life)
    after = {account: {name: kept * n for name, n in amounts.items()} for account, amounts in before.items()}
    for account, amounts in held.items():
        averages = after.setdefault(account, {})
        averages.update({name: averages.get(name, 0) + (1 - kept) * n for name, n in amounts.items()})
    return after


def worth_keeping(averages: Averages, held: Iterable[str]) -> Averages:
    """Drops the accounts whose use is as good as forgotten, so that the state does not grow for ever."""
    used = {name: max(each.values(), default=0) for name, each in averages.items()}
    largest = sorted(
        {*(name for name in used if used[name] > _NEGLIGIBLE), *(used.keys() & held)}, key=used.__getitem__
    )
    return {name: averages[name] for name in largest[-_MOST_ACCOUNTS:]}
