"""Lets a thread finish with a file before the process ends, which otherwise waits for no thread."""

import os
from threading import Lock
from typing import NoReturn

BEFORE_EXIT = Lock()
"""A thread holds this while it does something that must not be cut short."""
_LONGEST_WAIT_SECONDS = 10


def exit_now(code: int) -> NoReturn:
    """Ends the process without waiting for reader threads, or for a whole cluster to be freed."""
    try:
        BEFORE_EXIT.acquire(timeout=_LONGEST_WAIT_SECONDS)
    finally:
        os._exit(code)
