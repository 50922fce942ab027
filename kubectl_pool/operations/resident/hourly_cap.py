"""Keeps the evictions of any hour within their cap, across pools, copies and restarts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from kubectl_pool.core.metadata import name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import is_terminating
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.model.state import Eviction, FirstInLine, State
from kubectl_pool.operations.write.failures import StepFailedError

_HOUR = timedelta(hours=1, seconds=15)
"""An eviction is made up to some seconds after the time that is stored for it."""
_LONGEST_TO_SHOW = timedelta(minutes=1)


@dataclass(frozen=True)
class HourlyCap:
    """The cap, as the leader of one pool applies it to the state at one moment."""

    most: int
    pool: str
    pools: Collection[str]
    """The pools that share the cap, which are all that the process was started for."""
    now: datetime

    def made(self, state: State) -> list[Eviction]:
        return [each for each in state.evictions if each.pool in self.pools and self.now - each.time < _HOUR]

    def left(self, state: State) -> int:
        """Returns how many pods may be evicted for the pool now."""
        return 0 if self.first_elsewhere(state) else max(self.most - len(self.made(state)), 0)

    def first_elsewhere(self, state: State) -> FirstInLine | None:
        """Returns the job of another pool that has waited for the cap longer than any of this one's."""
        in_line = {pool: each for pool, each in state.first_in_line.items() if pool in self.pools}
        first = min(in_line, key=lambda pool: (in_line[pool].since, pool), default=self.pool)
        return None if first == self.pool else in_line[first]

    def account(self, state: State) -> str:
        """Returns how much of the cap is used, in words."""
        made = self.made(state)
        text = f"{len(made)} of the {self.most} for an hour have been made"
        until = f" until {min(each.time for each in made) + _HOUR:%Y-%m-%dT%H:%M:%SZ}" if made else ""
        return f"{text}, which the cap --max-evictions-per-hour counts{until}"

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

    def forget_old(self, snapshot: Snapshot, state: State) -> None:
        """Drops what is over an hour old, and each eviction of this pool that was counted and then never made."""

        def was_not_made(eviction: Eviction) -> bool:
            pod = snapshot.pods.get(eviction.name, eviction.namespace)
            still_runs = pod is not None and uid_of(pod) == eviction.uid and not is_terminating(pod)
            return eviction.pool == self.pool and still_runs and snapshot.now - eviction.time > _LONGEST_TO_SHOW

        state.evictions = [each for each in state.evictions if self.now - each.time < _HOUR and not was_not_made(each)]
