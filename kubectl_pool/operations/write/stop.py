"""Carries the user's request to stop from a signal handler to the operation that is running."""

import time


class Stop:
    """Whether the user has asked the run to stop.

    It is not a `threading.Event`, whose lock may be held by the very code that the signal interrupts.
    """

    requested = False

    def sleep(self, seconds: float) -> bool:
        """Sleeps, unless a stop has been requested. Returns whether the run should go on."""
        if not self.requested:
            time.sleep(seconds)
        return not self.requested
