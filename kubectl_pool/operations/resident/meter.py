"""Adds up for how long each team holds how much of a pool."""

from collections.abc import Mapping
from datetime import date, datetime

from kubectl_pool.core.pods.requests import in_base_units
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.teams.usage import GroupTotals
from kubectl_pool.model.state import NO_TEAM, UNKNOWN_TEAM, PoolDay
from kubectl_pool.model.usage import GroupBy, Grouping

Holdings = Mapping[str, Mapping[str, float]]
"""What each team holds of one pool, in cores, bytes or units."""
_LONGEST_GAP_SECONDS = 15
"""If the process has not looked for longer, it does not know what was held meanwhile."""


def holdings_by_pool(view: ClusterView) -> Mapping[str, Holdings]:
    """Returns no pool at all if some pods hold devices that could not be read."""
    if any(map(view.counts.has_unknown_devices, view.snapshot.pods.items)):
        return {}
    found: dict[str, dict[str, dict[str, float]]] = {name: {} for name in view.rules.pools}
    for (pool, team), total in GroupTotals(view, view.counts.node_usages(), Grouping(GroupBy.TEAM)).held.items():
        amounts = {name: in_base_units(name, n) for name, n in total.amounts.items() if n and name != "pods"}
        if isinstance(pool, str) and amounts:
            found[pool][UNKNOWN_TEAM if team is UNKNOWN else team or NO_TEAM] = amounts
    return found


class Meter:
    """The hours of one pool that have not been stored yet."""

    def __init__(self) -> None:
        self._days: dict[date, PoolDay] = {}
        self._holdings: Holdings | None = None
        self._since: datetime | None = None

    def note(self, holdings: Holdings | None, now: datetime) -> None:
        """Counts the time since the last call with what was held then. None stands for not known."""
        seconds = (now - self._since).total_seconds() if self._since else 0
        if self._holdings is not None and holdings is not None and 0 < seconds <= _LONGEST_GAP_SECONDS:
            teams = {
                team: {name: amount * seconds / 3600 for name, amount in held.items()}
                for team, held in self._holdings.items()
            }
            self._days.setdefault(now.date(), PoolDay()).add(PoolDay(seconds, teams))
        self._holdings, self._since = holdings, now

    def take(self) -> dict[date, PoolDay]:
        """What is taken and then not stored is time in which nothing was recorded. So none is ever counted twice."""
        days, self._days = self._days, {}
        return days
