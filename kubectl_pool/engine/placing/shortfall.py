"""Plain arithmetic on what a node lacks for a pod, which rules most sets of victims out before any filter is asked."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.requests import Resources

_ROUNDING = 1e-9


class Shortfall:
    """How much of each resource must be freed on a node, and how much of that each of some candidates would free."""

    def __init__(self, needs: Resources, info: NodeInfo, candidates: Sequence[Pod], going: Iterable[Pod] = ()) -> None:
        """The room of the pods that are `going` counts as free. Candidates are known by their index from here on."""
        gone = [info.requests_of(pod) for pod in going]
        lacking = {name: n - info.free(name) - sum(each.get(name, 0) for each in gone) for name, n in needs.items()}
        lacking = {name: amount for name, amount in lacking.items() if amount > 0}
        requests = [info.requests_of(pod) for pod in candidates]
        self.resources = len(lacking)
        """How many resources are short."""
        self._columns: list[tuple[float, Sequence[float]]] = [
            (amount, [min(each.get(name, 0), amount) for each in requests]) for name, amount in lacking.items()
        ]
        if len(lacking) > 1:  # the sum of a pod's shares shows that pods which free different things can't be few
            shares = [sum(column[i] / amount for amount, column in self._columns) for i in range(len(requests))]
            self._columns.append((len(lacking) - _ROUNDING, shares))

    def is_met_by(self, indexes: Sequence[int]) -> bool:
        return all(sum(column[index] for index in indexes) >= amount for amount, column in self._columns)

    def helps(self, index: int) -> bool:
        return any(column[index] for _, column in self._columns)

    def shortest_prefix(self) -> int | None:
        """Returns how many candidates, taken in order, free enough, or None if all of them do not."""
        return _most_needed(self._columns)

    def fewest(self) -> int | None:
        """Returns a number below which no set of candidates frees enough, or None if all of them do not."""
        return _most_needed([(amount, sorted(column, reverse=True)) for amount, column in self._columns])

    def sets_ending_at(self, last: int, size: int, steps: Iterator[int]) -> Iterator[tuple[int, ...]]:
        """Yields the sets of that size which free enough and have no later candidate. Each try takes one of `steps`."""
        largest = [[*accumulate(reversed(column[:last]), max, initial=0.0)][::-1] for _, column in self._columns]

        def extend(chosen: tuple[int, ...], start: int, left: list[float]) -> Iterator[tuple[int, ...]]:
            slots = size - 1 - len(chosen)
            if slots == 0 and all(each <= 0 for each in left):
                yield (*chosen, last)
            for index in range(start, last - slots + 1) if slots else ():
                is_hopeless = any(need > slots * best[index] for need, best in zip(left, largest, strict=True))
                if is_hopeless or next(steps, None) is None:
                    return
                rest = [need - column[index] for need, (_, column) in zip(left, self._columns, strict=True)]
                yield from extend((*chosen, index), index + 1, rest)

        return extend((), 0, [amount - column[last] for amount, column in self._columns])


def _most_needed(columns: Iterable[tuple[float, Sequence[float]]]) -> int | None:
    """Returns how many values from the start of each column it takes for all columns to reach their amounts."""
    most = 0
    for amount, column in columns:
        needed = next((length for length, total in enumerate(accumulate(column), 1) if total >= amount), None)
        if needed is None:
            return None
        most = max(most, needed)
    return most
