"""Works out what the metrics say of the cluster. That is done only when they are asked for, once for each snapshot."""

import threading
from collections.abc import Sequence
from datetime import datetime

from kubectl_pool.core.pods.state import is_terminating, node_of
from kubectl_pool.core.times import parse_time
from kubectl_pool.engine.pools.accounting import Accounting
from kubectl_pool.engine.pools.cluster_view import ClusterView, PoolName
from kubectl_pool.engine.teams.teams import TeamName, Teams
from kubectl_pool.model.capacity import PoolItem
from kubectl_pool.model.reports import Report, Standing
from kubectl_pool.model.resident import Waiting
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.status import status_items

_Found = tuple[Report[PoolItem] | None, Sequence[Waiting]]


class Observer:
    """Several threads may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._found: _Found = None, []

    def of(self, rules: RuleSet, snapshot: Snapshot | None) -> _Found:
        """Returns the report of `status`, and what waits."""
        with self._lock:
            if snapshot and snapshot is not self._snapshot:
                view = ClusterView(rules, snapshot)
                self._snapshot, self._found = (
                    snapshot,
                    (view.report(status_items(view, Accounting(view))), _waiting(view)),
                )
            return self._found


def _waiting(view: ClusterView) -> list[Waiting]:
    teams, created = Teams(view), dict[tuple[PoolName, TeamName], list[datetime]]()
    for member in (view.member(pod) for pod in view.snapshot.pods.items if not (node_of(pod) or is_terminating(pod))):
        if member.standing is Standing.WAITING:
            time = parse_time(member.pod["metadata"].get("creationTimestamp")) or view.snapshot.now
            created.setdefault((member.home, teams.of(member.pod).name), []).append(time)
    return [Waiting(home, team, len(times), min(times)) for (home, team), times in created.items()]
