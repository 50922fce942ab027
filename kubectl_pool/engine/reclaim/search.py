"""Searches one node for the cheapest set of victims whose eviction lets a waiting pod fit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, islice

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import pod_id
from kubectl_pool.core.requests import requests_with_slot
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause
from kubectl_pool.engine.reclaim.protection import Objection

MOST_SETS = 5000
"""How many sets are tried on one node when the obvious one is not allowed. That is all of them for 12 candidates."""

BudgetsAllow = Callable[[Sequence[Pod]], bool]


class VictimSearch:
    """The search on one node, for one waiting pod. It leaves the simulated cluster as it found it."""

    def __init__(self, fit: Fit, info: NodeInfo, candidates: Sequence[Pod]) -> None:
        """The candidates come least important first."""
        self._fit = fit
        self._info = info
        self._candidates = candidates
        self._requests = {pod_id(pod): requests_with_slot(pod) for pod in candidates}
        needs = fit.resources.needs
        self._shortfall = {name: needs[name] - info.free(name) for name in needs if needs[name] > info.free(name)}

    def cheapest(
        self, budgets_allow: BudgetsAllow, most: int, object_to: Callable[[Sequence[Pod]], Objection | None]
    ) -> list[Pod] | None:
        """Returns a minimal set of at most so many victims, whose most important pod is as unimportant as can be."""
        while self._could_free_enough(budgets_allow, most) and self._could_fit_at_all():
            for victims in self._sets_that_fit(budgets_allow, most):
                if not (objection := object_to(victims)):
                    return victims
                others = [each for each in self._candidates if pod_id(each) != pod_id(objection.pod)]
                if len(others) == len(self._candidates):  # the objection is about a victim of an earlier step
                    return None
                if object_to([objection.pod]):  # no set with this pod will do, so start again without it
                    self._candidates = others
                    break
            else:
                break
        return None

    def minimal_set(self, victims: Sequence[Pod]) -> list[Pod]:
        """Returns the victims less every one that can stay. The most important get the first chance to stay."""
        needed = list(victims)
        for index in reversed(range(len(victims))):
            fewer = needed[:index] + needed[index + 1 :]
            if self._frees_enough(fewer) and self._fits_without(fewer):
                needed = fewer
        return needed

    def _sets_that_fit(self, budgets_allow: BudgetsAllow, most: int) -> Iterator[list[Pod]]:
        if (victims := self._least_important_set()) is not None and len(victims) <= most and budgets_allow(victims):
            yield victims
        for each in islice(self._all_sets(most), MOST_SETS):
            if self._frees_enough(each) and budgets_allow(each) and self._fits_without(each):
                yield list(each)

    def _least_important_set(self) -> list[Pod] | None:
        """Takes candidates in order until the pod fits, which is the obvious set."""
        for count in range(len(self._candidates) + 1):
            if self._frees_enough(first := self._candidates[:count]) and self._fits_without(first):
                return self.minimal_set(first)
        return None

    def _all_sets(self, most: int) -> Iterator[tuple[Pod, ...]]:
        """Yields the cheapest sets first, and of those the smallest, so that the first one that works is minimal."""
        for top, pod in enumerate(self._candidates):
            if self._frees_enough(self._candidates[: top + 1]):
                for size in range(min(most, top + 1)):
                    yield from ((*others, pod) for others in combinations(self._candidates[:top], size))

    def _fits_without(self, victims: Sequence[Pod]) -> bool:
        with self._fit.without(victims):
            return self._fit.fits(self._info) is True

    def _frees_enough(self, victims: Sequence[Pod]) -> bool:
        """Compares plain sums of requests, which rules most sets out before the filters are asked."""
        return all(self._freed(victims, name) >= amount for name, amount in self._shortfall.items())

    def _freed(self, victims: Iterable[Pod], resource: str) -> int:
        return sum(self._requests[pod_id(pod)].get(resource, 0) for pod in victims)

    def _could_free_enough(self, budgets_allow: BudgetsAllow, most: int) -> bool:
        """Whether, for each resource on its own, the largest pods that may be evicted together free enough."""
        for name, amount in self._shortfall.items():
            taken: list[Pod] = []
            for pod in sorted(self._candidates, key=lambda pod: -self._freed([pod], name)):
                if len(taken) < most and budgets_allow([*taken, pod]):
                    taken.append(pod)
            if self._freed(taken, name) < amount:
                return False
        return True

    def _could_fit_at_all(self) -> bool:
        """Evicting more pods only helps, except that it may take away a pod that the waiting one must be near."""
        with self._fit.without(self._candidates):
            return all(reason.cause is Cause.POD_AFFINITY for reason in self._fit.reasons(self._info))
