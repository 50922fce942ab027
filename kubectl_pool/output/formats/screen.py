"""Draws a report over the one before it on a terminal."""

import textwrap
from collections.abc import Sequence

from kubectl_pool.text.escaping import printable

ENTER, LEAVE = "\x1b[?1049h", "\x1b[?1049l"
"""These switch to the terminal's second screen, and back to the first as it was."""
_HOME, _ERASE_LINE, _ERASE_BELOW = "\x1b[H", "\x1b[2K", "\x1b[J"


def frame(warnings: Sequence[str], text: str, width: int, height: int) -> str:
    """Returns what to print so that the screen holds the warnings, and as much of the text as fits below them."""
    lines = [*(line for each in warnings for line in textwrap.wrap(printable(each), width)), *text.splitlines()]
    room = max(height - 1, 1)  # the cursor has the last row
    if len(lines) > room:
        lines[room - 1 :] = [f"... and {len(lines) - room + 1:,} more lines"]
    clipped = (line if len(line) <= width else f"{line[: width - 1]}>" for line in lines)
    return _HOME + "".join(f"{_ERASE_LINE}{line}\n" for line in clipped) + _ERASE_BELOW
