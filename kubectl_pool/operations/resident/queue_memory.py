"""What the leader of a pool remembers of its queue from one cycle to the next, and stores for the next leader."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from msgspec import structs

from kubectl_pool.core.pods.requests import Resources
from kubectl_pool.engine.queue.pool_queue import PoolQueue
from kubectl_pool.engine.teams.recent_use import averaged, worth_keeping
from kubectl_pool.model.queue_plan import QueueCause
from kubectl_pool.model.rules import Queue
from kubectl_pool.model.state import QueueState, State


class QueueMemory:
    """The state of one queue."""

    def __init__(self, pool: str, now: datetime) -> None:
        self._pool, self.state = pool, QueueState(now)
        self.causes = Counter[QueueCause]()
        """How many jobs wait for each cause."""
        self.has_news = False
        """Whether it differs from what is stored in more than the recent use."""
        self._rule: Queue | None = None
        self._held: Mapping[str, Resources] = {}
        self._is_loaded = False

    def load(self, stored: State) -> None:
        """Goes on from what the last leader has stored. Only the first call does anything."""
        if not self._is_loaded:
            self.state, self._is_loaded = stored.queues.get(self._pool, self.state), True

    def advance(self, now: datetime) -> None:
        """Counts the time since the last call with what each team held at the last plan."""
        if self._rule:
            use = averaged(self.state.use, self._held, self.state.time, now, self._rule.half_life)
            self.state = structs.replace(self.state, time=now, use=worth_keeping(use, self._held))

    def note(self, planned: PoolQueue | None, rule: Queue | None, now: datetime) -> None:
        """Takes up the outcome of a plan. The pool has none if it has no queue."""
        self.has_news |= (rule is None) != (self._rule is None)
        if rule and not self._rule:  # nobody has counted since the last leader stopped
            self._rule = rule
            self.advance(now)
        self._rule, self._held = rule, planned.room.use.held if planned else {}
        since, lapsed = (planned.reserver.since, planned.reserver.lapsed) if planned else ({}, {})
        self.has_news |= (since, lapsed) != (self.state.reservations, self.state.lapsed)
        self.state = structs.replace(self.state, reservations=since, lapsed=lapsed)

    def store_in(self, stored: State, now: datetime, *, is_admitting: bool) -> None:
        self.load(stored)
        self.advance(now)
        if self._rule:
            stored.queues[self._pool] = structs.replace(self.state, is_admitting=is_admitting)
        self.has_news = False
