"""Chooses the node on which a waiting pod costs the least, and the victims there."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, islice
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.requests import Resources
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reclaim.candidates import NO_IMPORTANCE, Candidates
from kubectl_pool.engine.reclaim.costs import Cost, Harm, VictimCosts
from kubectl_pool.engine.reclaim.preemption import PreemptionCheck
from kubectl_pool.engine.reclaim.protection import Protection
from kubectl_pool.engine.reclaim.search import VictimSearch
from kubectl_pool.engine.reclaim.shortfall import Shortfall
from kubectl_pool.engine.reclaim.state import ReclaimState, Tally
from kubectl_pool.model.policy import Pool
from kubectl_pool.model.reclaim_plan import Limits

_MOST_GANG_SETS = 64
"""How many sets of gangs are tried on one node. That is all of them for six gangs."""


class Choice(NamedTuple):
    """A node for a waiting pod, with the candidates that must be evicted from it."""

    cost: Cost
    info: NodeInfo
    victims: list[Pod]


class NodeChooser:
    """Compares the nodes of a pool, in the state that the earlier steps of the plan have left."""

    def __init__(self, membership: Membership, pool: Pool, limits: Limits) -> None:
        self.candidates = Candidates(membership, pool)
        self.state = ReclaimState(membership, self.candidates, limits)
        self.preemption = PreemptionCheck(self.state, self.candidates.not_to_preempt)
        self.protection = Protection(self.state, self.preemption)
        self.costs = VictimCosts(self.state)
        self._bounds: dict[Hashable, Cost | None] = {}
        self._evictable: dict[str, tuple[Tally, list[Pod]]] = {}

    def cheapest(self, fit: Fit, most: int, most_on: Mapping[str, int] = {}) -> Choice | None:
        """Returns the cheapest way to place the pod with at most so many evictions, or None if we find none.

        `most_on` has another limit for some nodes, and a negative one rules its node out.
        """
        nodes = [info for info in self.state.open_nodes() if most_on.get(info.name, most) >= 0]
        limits = [most_on.get(info.name, most) for info in nodes]
        for info in nodes:
            if fit.fits(info) is True:
                return Choice(self.costs.of([]), info, [])
        bounds = ((self._bound(info, fit.resources.needs), index) for index, info in enumerate(nodes))
        best: tuple[Cost, int, Choice] | None = None
        for bound, index in sorted(
            (bound, index) for bound, index in bounds if bound and bound.victims <= limits[index]
        ):
            if best and (bound, index) > best[:2]:
                break
            choice = self._cheapest_on(nodes[index], fit, limits[index], best[0] if best else None)
            if choice and (best is None or (choice.cost, index) < best[:2]):
                best = choice.cost, index, choice
        return best[2] if best else None

    def _bound(self, info: NodeInfo, needs: Resources) -> Cost | None:
        """Returns what freeing these resources on the node costs at least, or None if they can't be freed."""
        tally = self.state.tally
        key = info.name, tally.versions.get(info.name), tally.lost, tally.guarantee_of, *needs.items()
        if key not in self._bounds:
            candidates = [
                candidate for candidate in self.state.candidates_on(info.name) if not self.protection.lasting(candidate)
            ]
            candidates.sort(key=self.costs.importance)
            leaving, self._bounds[key] = self.state.leaving(info), None
            if (fewest := Shortfall(needs, info, candidates, leaving).fewest()) is not None:
                for harm, some in self._by_harm(candidates):
                    if (count := Shortfall(needs, info, some, leaving).shortest_prefix()) is not None:
                        # Other sets of gangs may do equal harm with less important pods.
                        is_harmless = count and harm == Harm(harm.class_rank)
                        top = self.costs.importance(some[count - 1]) if is_harmless else NO_IMPORTANCE
                        self._bounds[key] = Cost(harm, top, fewest)
                        break
        return self._bounds[key]

    def _cheapest_on(self, info: NodeInfo, fit: Fit, most: int, to_beat: Cost | None) -> Choice | None:
        candidates, leaving = self._evictable_on(info), self.state.leaving(info)
        if (
            not (candidates or leaving)
            or Shortfall(fit.resources.needs, info, candidates, leaving).shortest_prefix() is None
        ):
            return None
        if fit.lasting_reasons(info):
            return None
        best: Choice | None = None
        objection = partial(self.protection.objection, waiting=fit.pod, info=info)
        with fit.without(leaving):
            for harm, some in self._by_harm(candidates):
                if to_beat and harm > to_beat.harm:
                    break
                if to_beat and harm == to_beat.harm:
                    some = [
                        candidate for candidate in some if self.costs.importance(candidate) <= to_beat.top_importance
                    ]
                victims = VictimSearch(fit, info, some).cheapest(self.state.budgets_allow, most, objection)
                if victims is not None:
                    cost = self.costs.of(victims, has_terminating_pods=bool(leaving))
                    best = best if best and best.cost <= cost else Choice(cost, info, victims)
                    to_beat = min(cost, to_beat or cost)
        return best

    def _evictable_on(self, info: NodeInfo) -> list[Pod]:
        """Returns the node's candidates that nothing protects now, the least important first."""
        tally, candidates = self._evictable.get(info.name, (None, []))
        if tally is not self.state.tally:
            candidates = [
                candidate for candidate in self.state.candidates_on(info.name) if not self.protection.of(candidate)
            ]
            candidates.sort(key=self.costs.importance)
            self._evictable[info.name] = self.state.tally, candidates
        return candidates

    def _by_harm(self, candidates: Sequence[Pod]) -> Iterator[tuple[Harm, list[Pod]]]:
        """Yields each harm that could be accepted on a node, the least first, with the candidates that it allows."""
        ranks = [self.costs.importance(candidate).class_rank for candidate in candidates]
        for most in range(max(ranks, default=0) + 1):
            if most == 0 or most in ranks:
                within = [candidate for candidate, rank in zip(candidates, ranks, strict=True) if rank <= most]
                yield from self._by_harm_within(most, within)

    def _by_harm_within(self, class_rank: int, candidates: list[Pod]) -> Iterator[tuple[Harm, list[Pod]]]:
        costs = self.costs
        willing = [candidate for candidate in candidates if not costs.prefers_to_stay(candidate)]
        for some in [willing] if len(willing) == len(candidates) else [willing, candidates]:
            gangs = costs.intact_gangs(some)
            sets = (each for size in range(len(gangs)) for each in combinations(gangs, size))
            harms = [
                (Harm.of_losing(each, class_rank, overrides_a_preference=some is not willing), each)
                for each in (*islice(sets, _MOST_GANG_SETS - 1), gangs)
            ]
            for harm, lost in sorted(harms, key=lambda pair: pair[0]):
                yield harm, [pod for pod in some if not gangs or costs.intact_gang(pod) in (None, *lost)]
