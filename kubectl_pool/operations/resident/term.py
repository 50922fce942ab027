"""What one copy of the process has for as long as it is the leader of one pool."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.holds import Holds
from kubectl_pool.cluster.live.leases import Lease
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import pod_id
from kubectl_pool.model.hold import hold_on, hold_value
from kubectl_pool.model.reclaim_plan import WantedHold
from kubectl_pool.model.resident import Counters
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.model.state import State
from kubectl_pool.operations.resident.log import Log
from kubectl_pool.operations.resident.meter import Meter
from kubectl_pool.operations.resident.shared_state import SharedState
from kubectl_pool.operations.write.run import Run

_LONGEST_TO_SHOW = timedelta(seconds=30)


@dataclass(frozen=True)
class Process:
    """What the work on all pools shares."""

    live: LiveCluster
    watched: WatchedCluster
    run: Run
    namespace: str
    state: SharedState
    counters: Counters
    look_again_at: Callable[[datetime], None]
    """Asks for a cycle at that time, even if nothing has changed."""


class Term:
    """One unbroken time as leader. Once that is over its writer sends nothing, even if this copy leads again."""

    def __init__(self, process: Process, pool: str, lease: Lease, number: int) -> None:
        self.process, self.pool, self.number = process, pool, number
        self.writer = Writer(process.live, seconds_left=partial(lease.seconds_left, number))
        # All the leaders of a pool are one run, so each takes the holds that the last has left for its own.
        run = "watch-" + hashlib.sha256(f"{process.namespace}/{pool}".encode()).hexdigest()[:10]
        self.holds = Holds(process.live, self.writer, pool, process.run.clock, run)
        self.held: dict[str, WantedHold] = {}
        """What each node is held for."""
        self.log, self.meter = Log(process.run.tell), Meter()
        self._has_taken_over = False
        self._unseen: list[tuple[Pod, Callable[[Pod], object], datetime]] = []

    def take_over_holds(self, snapshot: Snapshot) -> None:
        """Makes the holds that the last leader has left ours. Only the first call does anything."""
        if not self._has_taken_over:
            self.held, self._has_taken_over = self._shown(snapshot), True
            self.holds.start_renewing()

    def hold_only(self, wanted: Iterable[WantedHold], snapshot: Snapshot) -> dict[str, PoolError]:
        """Makes these our holds. Returns why each node that is not as wanted could not be changed."""
        shown, failures = self._shown(snapshot), {}
        self.held = {each.node: each for each in wanted}
        for node in (*self.held, *sorted(self.holds.values.keys() - self.held.keys())):
            try:
                if node not in self.held:
                    self.holds.release(node)
                elif self.held[node] != shown.get(node):
                    self.holds.take(*self.held[node], keeps_value=True)
            except PoolError as error:
                failures[node] = error
        return failures

    def expect(self, pod: Pod, is_shown: Callable[[Pod], object]) -> None:
        """Notes a write to the pod. A plan from a view that does not show it yet would do that work a second time."""
        self._unseen.append((pod, is_shown, self.process.run.clock.now() + _LONGEST_TO_SHOW))

    def sees_its_writes(self) -> bool:
        """A write that never shows is given up on, since it may not have been made."""
        now, unseen, self._unseen = self.process.run.clock.now(), self._unseen, []
        for pod, is_shown, until in unseen:
            seen = self.process.watched.last_seen(kinds.POD, namespace_of(pod), name_of(pod))
            if seen and pod_id(seen) == pod_id(pod) and not is_shown(seen) and now < until:
                self._unseen.append((pod, is_shown, until))
                self.process.look_again_at(until)
        return not self._unseen

    def store_hours(self, change: Callable[[State], object] = lambda _: None) -> None:
        """Stores what has been metered, and one more change. If that fails, the shared state knows why."""
        with suppress(PoolError):
            self.process.state.update(
                self.writer, change, {day: {self.pool: each} for day, each in self.meter.take().items()}
            )

    def _shown(self, snapshot: Snapshot) -> dict[str, WantedHold]:
        """Returns the holds of our run that the snapshot has, and sees to it that each is renewed or released."""
        shown = {}
        for node in snapshot.nodes.items:
            if (hold := hold_on(node)) and hold.run == self.holds.run:
                shown[name_of(node)] = WantedHold(name_of(node), list(hold.pods), list(hold.victims))
                self.holds.values.setdefault(name_of(node), hold_value(node) or "")
        return shown
