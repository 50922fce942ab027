"""Chooses the node on which a waiting pod costs the least, and the victims there."""

from functools import partial
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import is_terminating
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reclaim.candidates import Candidates
from kubectl_pool.engine.reclaim.preemption import PreemptionCheck
from kubectl_pool.engine.reclaim.protection import Protection
from kubectl_pool.engine.reclaim.search import VictimSearch
from kubectl_pool.engine.reclaim.state import ReclaimState
from kubectl_pool.model.policy import Pool
from kubectl_pool.model.reclaim_plan import Limits


class Cost(NamedTuple):
    """What serving a pod on one node costs. Costs compare field by field, and the lower is the better."""

    top_importance: int
    """The importance of the most important victim, or -1 if there is none."""
    victims: int
    has_terminating_pods: bool


class Choice(NamedTuple):
    """A node for a waiting pod, with the guests that must be evicted from it."""

    cost: Cost
    info: NodeInfo
    victims: list[Pod]


class NodeChooser:
    """Compares the nodes of a pool, in the state that the earlier steps of the plan have left."""

    def __init__(self, membership: Membership, pool: Pool, limits: Limits) -> None:
        self.candidates = Candidates(membership, pool)
        self.state = ReclaimState(membership, self.candidates, limits)
        self.preemption = PreemptionCheck(self.state, self.candidates.own)
        self.protection = Protection(self.state, self.preemption)

    def cheapest(self, fit: Fit, most: int) -> Choice | None:
        """Returns the cheapest way to place the pod with at most so many evictions, or None if we find none."""
        for info in self.state.nodes.values():
            if fit.fits(info) is True:
                return Choice(Cost(-1, 0, False), info, [])
        best: Choice | None = None
        for info in self.state.nodes.values():
            if (choice := self._cheapest_on(info, fit, most, best)) and (best is None or choice.cost < best.cost):
                best = choice
        return best

    def _cheapest_on(self, info: NodeInfo, fit: Fit, most: int, best: Choice | None) -> Choice | None:
        importance, guests = self.candidates.importance, self.state.guests_on(info.name)
        if best:  # a guest that is more important than every victim of the best choice can't be in a cheaper one
            guests = [guest for guest in guests if importance(guest) <= best.cost.top_importance]
        evictable, terminating = [guest for guest in guests if not self.protection.of(guest)], terminating_pods(info)
        if not evictable and not terminating:
            return None
        with fit.without(terminating):
            objection = partial(self.protection.objection, waiting=fit.pod, info=info)
            victims = VictimSearch(fit, info, evictable).cheapest(self.state.budgets_allow, most, objection)
        if victims is None:
            return None
        return Choice(Cost(importance(victims[-1]) if victims else -1, len(victims), bool(terminating)), info, victims)


def terminating_pods(info: NodeInfo) -> list[Pod]:
    return list(filter(is_terminating, info.pods))
