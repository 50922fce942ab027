"""Everything that is printed: data on stdout, and messages and a line of progress on stderr."""

import os
import sys
import threading
import time
from contextlib import suppress
from typing import TextIO

import click

from kubectl_pool.files.errors import FileWriteError
from kubectl_pool.text.escaping import printable

_QUIET_SECONDS = 1.0
_ERASE_LINE = "\r\x1b[K"


def is_capable_terminal(stream: TextIO) -> bool:
    """Whether the stream is a terminal whose cursor can be moved."""
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def allows_colour(stream: TextIO) -> bool:
    return is_capable_terminal(stream) and not os.environ.get("NO_COLOR")


class ProgressLine:
    """Shows how many objects have been read, once a read has taken a while and if stderr is a terminal."""

    def __init__(self) -> None:
        self._enabled = allows_colour(sys.stderr)
        self._lock = threading.Lock()
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        self._shown = False

    def update(self, resource: str, count: int) -> None:
        if self._enabled and time.monotonic() > self._quiet_until:
            self._write(f"reading {resource}: {count:,}")

    def clear(self) -> None:
        """Erases the line, which must be done before anything else is printed."""
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        if self._shown:
            self._write("")

    def turn_off(self) -> None:
        self.clear()
        self._enabled = False

    def _write(self, text: str) -> None:
        with self._lock:
            self._shown = bool(text)
            sys.stderr.write(_ERASE_LINE + text)
            sys.stderr.flush()


PROGRESS = ProgressLine()
"""The one progress line, since a process has only one terminal."""


def say(message: str) -> None:
    """Prints a message on stderr, where everything goes that is not data."""
    with suppress(OSError):  # a terminal that has gone must not keep a write from being cleaned up
        PROGRESS.clear()
        click.echo(printable(message), err=True)


def write(data: str | bytes) -> bool:
    """Prints data on stdout. Returns False if the reader has closed the pipe, as `head` does, which is no error."""
    PROGRESS.clear()
    try:
        sys.stdout.buffer.write(data.encode(errors="backslashreplace") if isinstance(data, str) else data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        _discard_output()
        return False
    except OSError as error:
        _discard_output()
        raise FileWriteError(f"can't write the output: {error.strerror}") from None
    return True


def _discard_output() -> None:
    """Keeps what is still buffered from failing again when we exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
