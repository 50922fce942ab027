"""What `diff` reports."""

from typing import Any

from msgspec import UNSET, UnsetType

from kubectl_pool.model.reports import Item, Unknown


class Difference(Item):
    kind: str
    namespace: str | None
    name: str
    field: str
    before: Any
    after: Any
    file: str | None = None
    line: int | None = None
    """Of the current rule that is behind it, where there is one."""
    workload: str | UnsetType | None = UNSET
    """Of a pod."""
    effect: str | UnsetType = UNSET
    """Of a changed pin: Pinned, Moved, Restarted, Unpinned or Refused."""
    restarts: int | Unknown | UnsetType | None = UNSET
