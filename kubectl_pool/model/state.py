"""What a process that stays running keeps in its ConfigMap. Every version that was released must stay readable."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

Time = Annotated[datetime, Meta(tz=True)]
DEFAULT_NAMESPACE = "kubectl-pool"
NO_TEAM, UNKNOWN_TEAM = "", "?"
"""The keys that stand for a team in `PoolDay.teams` and can be no team's name."""


class Eviction(Struct, frozen=True):
    """A pod that was evicted, or was about to be. It is stored first, so that no kill can leave one uncounted."""

    pool: str
    namespace: str
    name: str
    uid: str
    time: Time


class Pause(Struct, frozen=True):
    """For how long a workload is left alone, since serving one of its pods has failed."""

    seconds: float
    until: Time


class FirstInLine(Struct, frozen=True):
    """The job of one pool for which the next evictions are kept, since too few of the hour's are left for it."""

    job: str
    since: Time


Averages = dict[str, dict[str, float]]
"""For each team, or `namespace/NAME` for pods with none, how much it has held on average, in the scheduler's units."""


class QueueState(Struct, frozen=True, rename="camel"):
    """What the leader of a pool with a queue remembers. A job is known as NAMESPACE/TYPE/NAME of its gang or pod."""

    time: Time
    """When it was stored. A leader that admits does that twice a minute."""
    is_admitting: bool = True
    """It is false after a clean stop."""
    use: Averages = {}
    reservations: dict[str, Time] = {}
    """Since when each job has had its reservation."""
    lapsed: dict[str, Time] = {}
    """When the reservation of each job has lapsed."""


class State(Struct, kw_only=True, rename="camel"):
    """All but the hours, which are stored day by day."""

    version: Literal[1]
    evictions: list[Eviction] = []
    pauses: dict[str, Pause] = {}
    """The key is the workload, as NAMESPACE/TYPE/NAME."""
    first_in_line: dict[str, FirstInLine] = {}
    queues: dict[str, QueueState] = {}
    """Here and in `first_in_line`, the key is the pool."""


class PoolDay(Struct):
    """What was recorded of one pool on one day, in UTC."""

    seconds: float = 0
    """For how long the pool was recorded."""
    teams: dict[str, dict[str, float]] = {}
    """The resource-hours of each team, in cores, bytes or units."""

    def add(self, other: "PoolDay") -> None:
        self.seconds += other.seconds
        for team, hours in other.teams.items():
            total = self.teams.setdefault(team, {})
            total.update({name: total.get(name, 0) + amount for name, amount in hours.items()})


Day = dict[str, PoolDay]
"""The record of one day, by pool."""
