"""The cheapest set of victims on one node."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.requests import requests_with_slot
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause
from kubectl_pool.engine.reclaim.budgets import Budgets

MOST_SETS = 5000
"""How many sets are tried on one node when the obvious one is not allowed. That is all of them for 12 candidates."""


class Objection(NamedTuple):
    pod: Pod
    why: str


class Search:
    """It leaves the room as it found it."""

    def __init__(self, fit: Fit, info: NodeInfo, candidates: Sequence[Pod]) -> None:
        """The candidates come least important first."""
        self._fit = fit
        self._info = info
        self._candidates = candidates
        self._slots = {id(pod): requests_with_slot(pod) for pod in candidates}
        needs = fit.resources.needs
        self._short = {name: needs[name] - info.free(name) for name in needs if needs[name] > info.free(name)}

    def cheapest(
        self, budgets: Budgets, most: int, object_to: Callable[[Sequence[Pod]], Objection | None]
    ) -> list[Pod] | None:
        """A set from which none can be spared, whose most important pod is as unimportant as can be."""
        while self._could_free_enough(budgets, most) and self._worth_searching():
            for victims in self._sets_that_fit(budgets, most):
                if not (objection := object_to(victims)):
                    return victims
                if all(objection.pod is not each for each in self._candidates):  # it is about an earlier step
                    return None
                if object_to([objection.pod]):  # no set with this pod will do, so start again without it
                    self._candidates = [each for each in self._candidates if each is not objection.pod]
                    break
            else:
                break
        return None

    def _sets_that_fit(self, budgets: Budgets, most: int) -> Iterator[list[Pod]]:
        if (victims := self._from_the_end()) is not None and len(victims) <= most and budgets.allow(victims):
            yield victims
        for each in islice(self._all_sets(most), MOST_SETS):
            if self._frees_enough(each) and budgets.allow(each) and self._fits_without(each):
                yield list(each)

    def _fits_without(self, victims: Sequence[Pod]) -> bool | None:
        with self._fit.without(victims):
            return self._fit.fits(self._info)

    def _frees_enough(self, victims: Sequence[Pod]) -> bool:
        """Plain sums, which rule most sets out before the filters are asked."""
        return all(
            sum(self._slots[id(pod)].get(name, 0) for pod in victims) >= short for name, short in self._short.items()
        )

    def spared(self, victims: Sequence[Pod]) -> list[Pod]:
        """The same set less every pod that can stay, the most important first."""
        kept = list(victims)
        for pod in reversed(victims):
            fewer = [other for other in kept if other is not pod]
            if self._frees_enough(fewer) and self._fits_without(fewer):
                kept = fewer
        return kept

    def _from_the_end(self) -> list[Pod] | None:
        for count in range(len(self._candidates) + 1):
            if self._frees_enough(last := self._candidates[:count]) and self._fits_without(last):
                return self.spared(last)
        return None

    def _all_sets(self, most: int) -> Iterator[tuple[Pod, ...]]:
        """Cheapest first, and of those the smallest, so that none of the first that works can be spared."""
        for top, pod in enumerate(self._candidates):
            if self._frees_enough(self._candidates[: top + 1]):
                for size in range(min(most, top + 1)):
                    yield from ((*others, pod) for others in combinations(self._candidates[:top], size))

    def _could_free_enough(self, budgets: Budgets, most: int) -> bool:
        """For each resource alone, by the largest pods that the budgets and the cap allow."""
        for name, short in self._short.items():
            taken: list[Pod] = []
            for pod in sorted(self._candidates, key=lambda pod: -self._slots[id(pod)].get(name, 0)):
                if len(taken) < most and budgets.allow([*taken, pod]):
                    taken.append(pod)
            if sum(self._slots[id(pod)].get(name, 0) for pod in taken) < short:
                return False
        return True

    def _worth_searching(self) -> bool:
        """Evicting more only helps, except that it may take away a pod that the waiting one must be near."""
        with self._fit.without(self._candidates):
            return all(reason.cause is Cause.POD_AFFINITY for reason in self._fit.reasons(self._info))
