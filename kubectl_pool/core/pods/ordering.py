"""Orders of pods, which can be combined and are turned into sort keys."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import pod_priority

_NUMBERS = re.compile(r"[0-9]+")


def natural_key(text: str) -> str:
    """Returns a key that sorts `web-2` before `web-10`. It ends with the text, so `web-02` differs from `web-2`."""
    return f"{_NUMBERS.sub(lambda digits: _by_length(digits[0]), text)}\0{text}"


@lru_cache(maxsize=4096)
def _by_length(digits: str) -> str:
    """Returns a number's digits after their count, so that the shorter number sorts first.

    The leading "0" makes the result sort where a digit would among other characters.
    """
    significant = digits.lstrip("0")
    return f"0{chr(len(significant) + 1)}{significant}"


@dataclass(frozen=True, slots=True)
class _Reversed:
    text: str

    def __lt__(self, other: "_Reversed") -> bool:
        return other.text < self.text


@dataclass(frozen=True)
class Order:
    """An order of pods: a sequence of keys, of which the first is the most important."""

    keys: tuple[Callable[[Pod], Any], ...] = ()

    @staticmethod
    def by(value: Callable[[Pod], Any], *, descending: bool = False) -> "Order":
        """Returns an order by a number or a string of each pod. Pods for which it is None are last either way."""

        def key(pod: Pod) -> tuple[Any, ...]:
            found = value(pod)
            if found is None:
                return (1,)
            if descending:
                return 0, _Reversed(found) if isinstance(found, str) else -found
            return 0, found

        return Order((key,))

    def then(self, other: "Order") -> "Order":
        """Returns this order with its ties broken by the other."""
        return Order(self.keys + other.keys)

    def sort_key(self, pod: Pod) -> list[Any]:
        return [key(pod) for key in self.keys]

    def before(self, pod: Pod, other: Pod) -> bool:
        """Whether `pod` comes strictly before `other`."""
        return self.sort_key(pod) < self.sort_key(other)

    def sorted(self, pods: Iterable[Pod]) -> list[Pod]:
        """Returns the pods in this order. Namespace and name break the last ties, so input order never matters."""
        return sorted(pods, key=self.then(BY_NAME).sort_key)


_namespace_key = lru_cache(maxsize=4096)(natural_key)

BY_NAME = Order((lambda pod: _namespace_key(namespace_of(pod)), lambda pod: natural_key(name_of(pod))))
HIGHER_PRIORITY_FIRST = Order.by(pod_priority, descending=True)


def own_first(is_own: Callable[[Pod], bool]) -> Order:
    return Order((lambda pod: not is_own(pod),))


def own_pool_first(is_own: Callable[[Pod], bool]) -> Order:
    """Returns the order that has a pool's own pods before all others, and within each part higher priority first."""
    return own_first(is_own).then(HIGHER_PRIORITY_FIRST)
