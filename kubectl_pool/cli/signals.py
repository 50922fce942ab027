"""Lets a command that writes finish its step, clean up and report when it gets a signal to stop, but not for long."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from kubectl_pool.cli.terminal import say
from kubectl_pool.operations.write.stop import Stop

INTERRUPTED = 130
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_CLEAN_UP_SECONDS, _EXIT_SECONDS = 5, 10
_CHECK_SECONDS = 0.05


@contextmanager
def stopping_gracefully() -> Iterator[Stop]:
    """Within this context, Ctrl-C, SIGTERM or a closed terminal asks the run to stop, and a second one ends it."""
    stop, received, ended = Stop(), list[float](), threading.Event()

    def request(*_: object) -> None:
        stop.requested = True
        received.append(time.monotonic())

    previous = [signal.signal(each, request) for each in _SIGNALS]
    supervisor = threading.Thread(target=_supervise, args=(stop, received, ended), daemon=True)
    supervisor.start()
    try:
        yield stop
    finally:
        ended.set()
        supervisor.join()
        for each, handler in zip(_SIGNALS, previous, strict=True):
            signal.signal(each, handler)


def _supervise(stop: Stop, received: list[float], ended: threading.Event) -> None:
    """Runs in a thread of its own, since the run may be stuck in a request. `received` has the time of each signal."""
    while not (ended.wait(_CHECK_SECONDS) or received):
        pass
    if not received:
        return
    say(f"stopping within {_EXIT_SECONDS} s; a second signal exits at once")
    clean_up = threading.Timer(_CLEAN_UP_SECONDS, lambda: stop.clean_up())
    clean_up.daemon = True
    clean_up.start()
    while not ended.wait(_CHECK_SECONDS):
        if len(received) > 1 or time.monotonic() > received[0] + _EXIT_SECONDS:
            say("; ".join(filter(None, ["error: exited in the middle of a step", stop.left_behind()])))
            os._exit(INTERRUPTED)
    clean_up.cancel()
