"""Carries the user's request to stop from a signal handler to the operation that is running."""

import time
from collections.abc import Callable
from dataclasses import dataclass

_CHECK_SECONDS = 0.05


@dataclass
class Stop:
    """Whether the user has asked the run to stop, and what to do if the run does not.

    It is not a `threading.Event`, whose lock may be held by the very code that the signal interrupts.
    """

    requested: bool = False
    clean_up: Callable[[], None] = lambda: None
    """Another thread calls this if the run does not end soon, as when it waits for a server that has stalled."""
    left_behind: Callable[[], str | None] = lambda: None
    """Says what would be left on the cluster if the process ended now."""

    def sleep(self, seconds: float) -> bool:
        """Sleeps, but only until a stop is requested. Returns whether the run should go on."""
        end = time.monotonic() + seconds
        while not self.requested and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _CHECK_SECONDS))
        return not self.requested
