"""What a process that stays running is asked to do, and what it tells of itself."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from kubectl_pool.core.unknown import Unknown
from kubectl_pool.model.capacity import PoolItem
from kubectl_pool.model.reclaim_plan import Limits
from kubectl_pool.model.refusal import RefusalCode
from kubectl_pool.model.reports import Report


@dataclass(frozen=True)
class ReclaimPace:
    """When, and how much, the process may evict."""

    limits: Limits
    """These hold for each plan."""
    evictions_per_hour: int
    grace: float
    """The seconds that a pod must have waited."""
    timeout: float
    """The seconds that a held node may wait for its pods, after the victims' deletion deadline. 0 is for ever."""


@dataclass
class Counters:
    """What the process has done since it started."""

    evictions: Counter[str] = field(default_factory=Counter)
    """The key is the pool."""
    refusals: Counter[tuple[str, RefusalCode]] = field(default_factory=Counter)
    """The key is the pool and the code. A pod counts once for as long as its code stays the same."""
    cycles: int = 0
    cycle_seconds: float = 0
    last_cycle_seconds: float = 0


class Waiting(NamedTuple):
    """The waiting pods of one home and team."""

    home: str | Unknown | None
    team: str | Unknown | None
    pods: int
    since: datetime
    """When the oldest was created."""


@dataclass(frozen=True)
class Observations:
    """The process and its cluster at one moment."""

    time: datetime
    counters: Counters
    leads: Mapping[str, bool]
    """Whether this copy is the leader of each of its pools."""
    is_ready: bool
    evictions_left: int | None
    """How many more evictions the hour allows, if that is known."""
    status: Report[PoolItem] | None
    """It is None until the cluster has been read."""
    waiting: Sequence[Waiting]
