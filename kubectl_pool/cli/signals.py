"""Lets a command that writes finish its step, clean up and report when it gets a signal to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from kubectl_pool.operations.write.stop import Stop

INTERRUPTED = 130
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def stopping_gracefully() -> Iterator[Stop]:
    """Within this context, Ctrl-C, SIGTERM and a closed terminal only set `requested` on the `Stop` that it gives."""
    stop = Stop()

    def request(*_: object) -> None:
        stop.requested = True

    previous = [signal.signal(each, request) for each in _SIGNALS]
    try:
        yield stop
    finally:
        for each, handler in zip(_SIGNALS, previous, strict=True):
            signal.signal(each, handler)
