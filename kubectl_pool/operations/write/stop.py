"""A request to stop, made from a signal handler."""

import time


class Stop:
    """Not a threading.Event: its lock may be held by the very code that the signal interrupts."""

    requested = False

    def sleep(self, seconds: float) -> bool:
        """Returns whether to go on."""
        if not self.requested:
            time.sleep(seconds)
        return not self.requested
