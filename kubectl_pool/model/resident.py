"""What a process that stays running is asked to do, and what it tells of itself."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from kubectl_pool.core.unknown import Unknown
from kubectl_pool.model.capacity import PoolItem
from kubectl_pool.model.queue_plan import QueueCause
from kubectl_pool.model.reclaim_plan import Limits
from kubectl_pool.model.refusal import RefusalCode
from kubectl_pool.model.reports import Report
from kubectl_pool.model.rules import RuleSet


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


@dataclass(frozen=True)
class Duties:
    """What the process was started to do."""

    pools: Sequence[str]
    """The pools that the user named."""
    admits: bool
    reclaims: ReclaimPace | None

    def pools_in(self, rules: RuleSet) -> Sequence[str]:
        """With none named, it serves those that have a queue. With no queue at all, gated pods must still be let go."""
        return self.pools or list(rules.queues) or list(rules.pools)[:1]

    def described(self, cluster: str) -> str:
        verbs = " and ".join(["admitting"] * self.admits + ["reclaiming"] * bool(self.reclaims))
        grace = f" for pods that have waited {self.reclaims.grace:g} s" if self.reclaims else ""
        return f"{verbs} {', '.join(self.pools) or 'each pool that has a queue'} in {cluster}{grace}"


@dataclass
class Counters:
    """What the process has done since it started."""

    admissions: Counter[str] = field(default_factory=Counter)
    evictions: Counter[str] = field(default_factory=Counter)
    """Here and in `admissions`, the key is the pool."""
    refusals: Counter[tuple[str, RefusalCode]] = field(default_factory=Counter)
    """The key is the pool and the code. A job counts once for as long as its code stays the same."""
    cycles: int = 0
    cycle_seconds: float = 0
    last_cycle_seconds: float = 0

    def count_cycle(self, seconds: float) -> None:
        self.cycles, self.cycle_seconds, self.last_cycle_seconds = (
            self.cycles + 1,
            self.cycle_seconds + seconds,
            seconds,
        )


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
    queued: Mapping[str, Mapping[QueueCause, int]]
    """For each pool that this copy leads, how many jobs are in its queue for each cause."""
    status: Report[PoolItem] | None
    """It is None until the cluster has been read."""
    waiting: Sequence[Waiting]
