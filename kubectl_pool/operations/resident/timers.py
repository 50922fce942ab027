"""Tells the loop when to do what recurs, and how long to rest so that a busy cluster can't keep a core busy."""

import time
from datetime import datetime

from kubectl_pool.core.times import Clock

_PART_OF_A_CORE, _BURST_SECONDS = 1 / 3, 10


class Timer:
    """Says when something that recurs is next to be done. It is due at first."""

    def __init__(self, clock: Clock, seconds: float) -> None:
        self._clock, self._seconds, self._at = clock, seconds, 0.0

    @property
    def is_due(self) -> bool:
        return self._clock.monotonic() >= self._at

    def restart(self, at_least: float = 0) -> None:
        self._at = self._clock.monotonic() + max(self._seconds, at_least)

    def make_due_in(self, seconds: float = 0) -> None:
        """It stays due earlier if it is."""
        self._at = min(self._at, self._clock.monotonic() + seconds)

    def make_due_at(self, moment: datetime) -> None:
        self.make_due_in((moment - self._clock.now()).total_seconds())

    @property
    def seconds_left(self) -> float:
        return max(self._at - self._clock.monotonic(), 0)


class ProcessorBudget:
    """Lets the loop work without a rest for some seconds, but over time use only a part of a core."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._left = clock, float(_BURST_SECONDS)
        self._at, self._used = clock.monotonic(), time.thread_time()

    def rest(self, *, is_urgent: bool) -> float:
        """Returns the seconds to rest for the work that this thread has done since the last call.

        Urgent work is not charged: while jobs wait in a queue, an idle GPU costs more than a busy core.
        """
        now, used = self._clock.monotonic(), time.thread_time()
        cost = 0 if is_urgent else used - self._used
        self._left = min(self._left + (now - self._at) * _PART_OF_A_CORE - cost, _BURST_SECONDS)
        self._at, self._used = now, used
        return max(-self._left / _PART_OF_A_CORE, 0)
