"""A line of progress on the terminal, for a read that takes a while."""

import os
import sys
import threading
import time
from contextlib import suppress

import click

from kubectl_pool.files.errors import FileWriteError
from kubectl_pool.text.escaping import printable

_PATIENCE = 1.0
_ERASE_LINE = "\r\x1b[K"


class ProgressLine:
    def __init__(self) -> None:
        self._enabled = sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._lock = threading.Lock()
        self._quiet_until = time.monotonic() + _PATIENCE
        self._shown = False

    def update(self, resource: str, count: int) -> None:
        if self._enabled and time.monotonic() > self._quiet_until:
            self._write(f"reading {resource}: {count:,}")

    def clear(self) -> None:
        """Before anything else is printed."""
        self._quiet_until = time.monotonic() + _PATIENCE
        if self._shown:
            self._write("")

    def _write(self, text: str) -> None:
        with self._lock:
            self._shown = bool(text)
            sys.stderr.write(_ERASE_LINE + text)
            sys.stderr.flush()


PROGRESS = ProgressLine()
"""There is one terminal."""


def say(message: str) -> None:
    """All that is not data goes to stderr."""
    with suppress(OSError):  # a terminal that has gone must not keep a write from being cleaned up
        PROGRESS.clear()
        click.echo(printable(message), err=True)


def write(data: str | bytes) -> None:
    """A reader that has seen enough, such as `head`, is no error."""
    PROGRESS.clear()
    try:
        sys.stdout.buffer.write(data.encode(errors="backslashreplace") if isinstance(data, str) else data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        raise FileWriteError(f"can't write the output: {error.strerror}") from None
