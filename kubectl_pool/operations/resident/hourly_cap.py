"""Keeps the evictions of any hour within their cap, across pools, copies and restarts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from kubectl_pool.core.metadata import name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import is_terminating
from kubectl_pool.model.messages import Message, RaiseEvictionLimit
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.model.state import Eviction, FirstInLine, State
from kubectl_pool.operations.write.failures import StepFailedError

_HOUR = timedelta(hours=1, seconds=15)
"""An eviction is made up to some seconds after the time that is stored for it."""
_SURELY_NOT_MADE = timedelta(minutes=1)
"""An eviction whose pod still runs so long after it was stored has not been made."""


def evictions_of_the_hour(state: State, pools: Collection[str], now: datetime) -> list[Eviction]:
    return [each for each in state.evictions if each.pool in pools and now - each.time < _HOUR]


def forget_old(pool: str, snapshot: Snapshot, now: datetime, state: State) -> None:
    """Drops the evictions that are over an hour old, and each for this pool that was stored and then never made."""

    def was_not_made(eviction: Eviction) -> bool:
        pod = snapshot.pods.get(eviction.name, eviction.namespace)
        still_runs = pod is not None and uid_of(pod) == eviction.uid and not is_terminating(pod)
        return eviction.pool == pool and still_runs and snapshot.now - eviction.time > _SURELY_NOT_MADE

    state.evictions = [each for each in state.evictions if now - each.time < _HOUR and not was_not_made(each)]


@dataclass(frozen=True)
class HourlyCap:
    """The cap, as the leader of one pool applies it to the state at one moment."""

    most: int
    pool: str
    pools: Collection[str]
    """The pools that share the cap, which are all that the process was started for."""
    now: datetime

    def made(self, state: State) -> list[Eviction]:
        return evictions_of_the_hour(state, self.pools, self.now)

    def left(self, state: State) -> int:
        """Returns how many pods may be evicted for the pool now."""
        return 0 if self.first_elsewhere(state) else max(self.most - len(self.made(state)), 0)

    def first_elsewhere(self, state: State) -> FirstInLine | None:
        """Returns the job of another pool that has waited for the cap longer than any of this one's."""
        in_line = {pool: each for pool, each in state.first_in_line.items() if pool in self.pools}
        first = min(in_line, key=lambda pool: (in_line[pool].since, pool), default=self.pool)
        return None if first == self.pool else in_line[first]

    def next_comes_free(self, state: State) -> datetime | None:
        return min((each.time + _HOUR for each in self.made(state)), default=None)

    def account(self, state: State) -> str:
        """Returns how much of the cap is used, in words."""
        until = f" until {time:%Y-%m-%dT%H:%M:%SZ}" if (time := self.next_comes_free(state)) else ""
        made = f"{len(self.made(state))} of the {self.most} for an hour have been made"
        return f"{made}, which the cap --max-evictions-per-hour counts{until}"

    def refusal(self, planned: Message, job: str, most_in_a_plan: int, state: State) -> Refusal:
        """Adds to the planner's refusal of a job which of the two caps stands in its way, and who is before it."""
        needed = max((each.needed for each in planned.advice if isinstance(each, RaiseEvictionLimit)), default=0)
        first = self.first_elsewhere(state) or state.first_in_line.get(self.pool)
        if needed > most_in_a_plan:
            why = f"--max-evictions allows {most_in_a_plan}"
        elif first and first.job != job:
            why = f"{self.account(state)}; the next are kept for {first.job}, which is first in line"
        else:
            why = self.account(state)
        return Refusal(RefusalCode.EVICTION_LIMIT, f"{planned.text}, and {why}")

    def count(self, victims: Sequence[Pod], state: State) -> None:
        """Adds the victims to the state, or raises StepFailedError if the cap does not allow them all."""
        uids = set(map(uid_of, victims))
        if (new := uids - {each.uid for each in self.made(state)}) and len(new) > self.left(state):
            raise StepFailedError(Refusal(RefusalCode.EVICTION_LIMIT, self.account(state)))
        state.evictions = [each for each in state.evictions if each.uid not in uids]
        state.evictions += (Eviction(self.pool, namespace_of(v), name_of(v), uid_of(v), self.now) for v in victims)

    def put_first(self, job: str | None, state: State) -> None:
        state.first_in_line.pop(self.pool, None)
        if job:
            state.first_in_line[self.pool] = FirstInLine(job, self.now)
