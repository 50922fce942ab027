"""The parts of a pod that does not exist yet which we can't foresee, with what we do know of each."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from kubectl_pool.core.fields import DocumentPath, value_at
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.unknown import UNKNOWN, Answer


@dataclass(frozen=True)
class Unsure:
    """Stands in for a value that we can't foresee. Unless its fields say more, it may be anything, or absent."""

    why: str
    """A clause that names the field, and says what decides it."""
    is_true: Answer = UNKNOWN
    """Whether it is there, and is neither empty nor false."""
    prefix: str = ""
    """How it starts, if it is a string."""
    bounds: tuple[float, float] | None = None
    """The least and the most that it can be, if it is a number."""

    def may_equal(self, value: object) -> bool:
        if self.prefix:
            return isinstance(value, str) and value.startswith(self.prefix)
        if self.bounds:
            return isinstance(value, int | float) and self.bounds[0] <= value <= self.bounds[1]
        return self.is_true is not True or value not in (None, "")


@dataclass(frozen=True)
class UnsureItems:
    """Stands in a list for items like `value`, whose number or order we can't foresee."""

    why: str
    value: Any
    least: int = 0
    most: float = math.inf


class OpenMap(dict[str, Any]):
    """A map of strings that may get more keys: any that match a pattern."""

    def __init__(self, known: Mapping[str, Any], keys: str, field: str, cause: str) -> None:
        super().__init__(known)
        self._keys, self._field, self._cause = keys, field, cause
        self.why = f"{field} {cause}"

    def copy(self) -> "OpenMap":
        return OpenMap(self, self._keys, self._field, self._cause)

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self and re.fullmatch(self._keys, key):
            return Unsure(f'{self._field}."{key}" {self._cause}')
        return super().get(key, default)


Overlay = dict[DocumentPath, Any]
"""What a matcher is to see at some paths of an expected pod. These values may be unsure, or have unsure parts."""


OVERLAY = "kubectl-pool/overlay"
"""The key under which an expected pod holds its `Overlay`, so that it stays with any copy. A real pod has none."""


def overlay_of(pod: Pod) -> Overlay | None:
    return dict.get(pod, OVERLAY)  # type: ignore[call-overload,no-any-return]


def with_overlay(pod: Pod, overlay: Overlay) -> Pod:
    return cast(Pod, {**pod, OVERLAY: overlay})


class PartlyKnown(NamedTuple):
    """An object with unsure parts. The `where` of a matcher gives True, False or an `Unsure` for it."""

    value: Any


def overlaid(obj: Any, overlay: Overlay) -> Any:
    """Returns a copy of the object with the overlay's values. It shares the parts that stay the same."""
    for path, value in overlay.items():
        obj = _with_value(obj, path, value)
    return obj


def map_seen(pod: Pod, overlay: Overlay, *path: str) -> dict[str, Any]:
    """Returns one map of an expected pod, such as its labels, with the overlay's values."""
    found = value_at(overlaid(pod, {at: value for at, value in overlay.items() if at[: len(path)] == path}), *path)
    return {} if found is None else cast(dict[str, Any], found)


def doubts_in(value: object) -> Iterator[str]:
    """Yields the reason for each part of the value that is unsure."""
    if isinstance(value, Unsure | UnsureItems | OpenMap):
        yield value.why
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from doubts_in(part)


def _with_value(obj: Any, path: DocumentPath, value: object) -> Any:
    if not path:
        return value
    step, copy = path[0], {} if obj is None else obj.copy()
    copy[step] = _with_value(copy[step] if isinstance(step, int) else copy.get(step), path[1:], value)
    return copy
