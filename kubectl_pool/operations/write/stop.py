"""Carries the user's request to stop from a signal handler to the operation that is running."""

from collections.abc import Callable
from dataclasses import dataclass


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
