"""What `diff` reports."""

from enum import StrEnum
from typing import Any

from msgspec import UNSET, UnsetType

from kubectl_pool.core.unknown import Unknown
from kubectl_pool.model.reports import Item


class PinEffect(StrEnum):
    """What applying the new rules would do to a workload's pin."""

    PINNED = "Pinned"
    MOVED = "Moved"
    RESTARTED = "Restarted"
    UNPINNED = "Unpinned"
    REFUSED = "Refused"


class Difference(Item):
    """One row of the report of `diff`: a field of an object that the new rules would change."""

    kind: str
    namespace: str | None
    name: str
    field: str
    before: Any
    after: Any
    file: str | None = None
    line: int | None = None
    """With `file`, where the new rule that causes it stands, if there is one."""
    workload: str | UnsetType | None = UNSET
    """For a pod, the workload that it belongs to."""
    effect: PinEffect | UnsetType = UNSET
    restarts: int | Unknown | UnsetType = UNSET
    template: str | UnsetType = UNSET
    """For a pin, the path of its pod template, unless that is the usual one."""
    pool: str | UnsetType = UNSET
    """For a team's guarantee or limit, the pool that it is of."""
