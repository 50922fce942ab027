"""Waits, and repeats requests, until a deadline or until the user asks the run to stop."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.write.failures import StepFailedError, is_rejection
from kubectl_pool.operations.write.stop import Stop

T = TypeVar("T")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 2.0
_CHECK_SECONDS = 0.05


class Deadline:
    """The end of the time that one phase of a step may take."""

    def __init__(self, timeout: float, stop: Stop, tell: Callable[[str], None]) -> None:
        """A timeout of 0 is for ever."""
        self._end = time.monotonic() + timeout if timeout else math.inf
        self._stop, self._tell = stop, tell

    @property
    def has_passed(self) -> bool:
        return time.monotonic() > self._end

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
                    self._tell(f"trying again: {error}")
                if not self._stop.sleep(pause):
                    raise
            pause = min(2 * pause, _LONGEST_PAUSE)

    def wait_until(self, is_done: Callable[[], bool]) -> bool:
        """Returns True once `is_done` holds, and False at the deadline. A stop raises StepFailedError."""
        while not is_done():
            if self.has_passed:
                return False
            self._stop.sleep(_CHECK_SECONDS)
            raise_if_stopped(self._stop)
        return True


def raise_if_stopped(stop: Stop) -> None:
    if stop.requested:
        raise StepFailedError(Refusal(RefusalCode.INTERRUPTED, "the run was interrupted"))
