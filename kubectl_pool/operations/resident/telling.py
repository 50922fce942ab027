"""Writes the pods' conditions in a thread of its own, and slowly, so that they hold up no admission."""

import threading
from collections import deque
from collections.abc import Iterable

from kubectl_pool.cluster.errors import NotLeaderError
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.objects import Condition, Pod
from kubectl_pool.core.times import Clock

_WRITES_A_SECOND = 20


class ConditionWriter:
    """Has the writes that are due, of which a newer list replaces what is left."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._has_work = clock, threading.Event()
        self._due: deque[tuple[Writer, Pod, Condition | None]] = deque()
        self.failure: str | None = None
        """Why the last write failed, if it did."""
        threading.Thread(target=self._write_for_ever, daemon=True).start()

    def replace(self, writer: Writer, due: Iterable[tuple[Pod, Condition | None]]) -> None:
        self._due = deque((writer, pod, condition) for pod, condition in due)
        self._has_work.set()

    def _write_for_ever(self) -> None:
        while self._has_work.wait():
            self._has_work.clear()
            while due := self._due:
                writer, pod, condition = due.popleft()
                try:
                    writer.set_queued_condition(pod, condition)
                    self.failure = None
                except NotLeaderError:
                    due.clear()
                except PoolError as error:
                    self.failure = str(error)
                self._clock.sleep(1 / _WRITES_A_SECOND)
