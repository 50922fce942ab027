"""Adds up the hours that were recorded, for `usage`."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from kubectl_pool.core.pods.requests import resource_sort_key
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.engine.pools.cluster_view import PoolName
from kubectl_pool.engine.teams.usage import Group
from kubectl_pool.model.state import NO_TEAM, UNKNOWN_TEAM, Day, PoolDay
from kubectl_pool.text.wording import duration_text, some_of


class RecordedHours:
    """The hours of each pool and team, from the start of one day until now."""

    def __init__(self, days: Iterable[Day], since: datetime, now: datetime) -> None:
        self.since, self._seconds = since, (now - since).total_seconds()
        self._pools: dict[PoolName, PoolDay] = {}
        for day in days:
            for pool, record in day.items():
                self._pools.setdefault(pool, PoolDay()).add(record)

    def groups(self) -> Iterator[tuple[PoolName, Group]]:
        """Yields each pool and team that has hours, though it may hold nothing now, or be gone from the rules."""
        names: dict[str, Group] = {NO_TEAM: None, UNKNOWN_TEAM: UNKNOWN}
        return ((pool, names.get(team, team)) for pool, record in self._pools.items() for team in record.teams)

    def unrecorded_seconds(self, pool: PoolName) -> int:
        return max(round(self._seconds - self._pools.get(pool, PoolDay()).seconds), 0)

    def of(self, pool: PoolName, team: Group, resources: Collection[str]) -> dict[str, float] | Unknown:
        """Returns the hours of these resources, or of all. They are unknown for a pool that was never recorded."""
        if pool not in self._pools:
            return UNKNOWN
        hours = self._pools[pool].teams.get(UNKNOWN_TEAM if team is UNKNOWN else team or NO_TEAM, {})
        names = sorted((name for name in hours if not resources or name in resources), key=resource_sort_key)
        return {name: float(f"{hours[name]:.6g}") for name in names}

    def gaps(self, pools: Iterable[PoolName]) -> Iterator[str]:
        """Yields a sentence for each length of time for which some of the pools were not recorded."""
        by_length: dict[tuple[str, str], list[str]] = {}
        for pool in dict.fromkeys(pools):
            if isinstance(pool, str) and (seconds := self.unrecorded_seconds(pool)):
                by_length.setdefault(
                    (duration_text(seconds), duration_text(round(self._seconds) - seconds)), []
                ).append(f'"{pool}"')
        for (length, rest), names in by_length.items():
            which = f"{'pool' if len(names) == 1 else 'pools'} {some_of(names)}"
            period = f"the {duration_text(round(self._seconds))} since {self.since:%Y-%m-%dT%H:%M:%SZ}"
            yield f"nothing was recorded of {which} for {length} of {period}; the hours cover {rest}"
