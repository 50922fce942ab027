"""Waits, and repeats requests, until a deadline or until the user asks the run to stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.core.times import Clock
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.write.failures import StepFailedError, is_rejection
from kubectl_pool.operations.write.stop import Stop

T = TypeVar("T")
INTERRUPTED = Refusal(RefusalCode.INTERRUPTED, "the run was interrupted")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 2.0
_CHECK_SECONDS = 0.05


@dataclass(frozen=True)
class Run:
    """What the steps of a run that changes a cluster share."""

    stop: Stop
    tell: Callable[[str], None]
    """Tells the user of a write as soon as it is made."""
    clock: Clock

    def deadline(self, seconds: float) -> "Deadline":
        """Returns the deadline of a phase that begins now. With 0 seconds it never passes."""
        return Deadline(self, self.clock.monotonic() + seconds if seconds else math.inf)

    def ignoring_stop(self) -> "Run":
        """Returns the run for work that must be finished even if the user has asked it to stop."""
        return replace(self, stop=Stop())

    def sleep(self, seconds: float) -> bool:
        """Sleeps, but only until a stop is requested. Returns whether the run should go on."""
        end = self.clock.monotonic() + seconds
        while not self.stop.requested and (left := end - self.clock.monotonic()) > 0:
            self.clock.sleep(min(left, _CHECK_SECONDS))
        return not self.stop.requested

    def raise_if_stopped(self) -> None:
        if self.stop.requested:
            raise StepFailedError(INTERRUPTED)


@dataclass(frozen=True)
class Deadline:
    """The end of the time that one phase of a step may take."""

    run: Run
    end: float

    @property
    def has_passed(self) -> bool:
        return self.run.clock.monotonic() > self.end

    def retry(self, action: Callable[[], T]) -> T:
        """Repeats an action for as long as the server fails or can't be reached. It must be safe to do twice."""
        pause = _FIRST_PAUSE
        while True:
            try:
                return action()
            except ClusterError as error:
                if is_rejection(error) or self.has_passed:
                    raise
                if pause == _FIRST_PAUSE:
                    self.run.tell(f"trying again: {error}")
                if not self.run.sleep(pause):
                    raise
            pause = min(2 * pause, _LONGEST_PAUSE)

    def wait_until(self, is_done: Callable[[], object], pause: float = _CHECK_SECONDS) -> bool:
        """Returns True once `is_done` holds, and False at the deadline. A stop raises StepFailedError."""
        while not is_done():
            if self.has_passed:
                return False
            self.run.sleep(pause)
            self.run.raise_if_stopped()
        return True
