"""Bars that show how a resource is used. Each part has a shade of its own, so colour only helps to tell them apart."""

import re
from itertools import accumulate, pairwise

from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.capacity import Usage

LEGEND = "█ own   ▒ lent   ░ unclaimed and system   · free"
_WIDTH = 10
_SHADES = "█▒░·"
_COLOURS = {"█": 34, "▒": 33, "░": 35, "·": 32}
_RUN = re.compile(rf"([{_SHADES}])\1*")


def bar(usage: Usage) -> str:
    """Returns an empty text if there is none of the resource, or if a part is unknown."""
    amounts = usage.own, usage.lent, usage.unclaimed, usage.system, usage.free
    known = [amount for amount in amounts if amount is not UNKNOWN]
    if len(known) < len(amounts) or not usage.allocatable:
        return ""
    own, lent, unclaimed, system, free = known
    parts = [own, lent, unclaimed + system, max(free, 0)]
    edges = [round(_WIDTH * reached / sum(parts)) for reached in accumulate(parts, initial=0)]
    return "".join(shade * (end - start) for shade, (start, end) in zip(_SHADES, pairwise(edges), strict=True))


def with_coloured_bars(text: str) -> str:
    """It comes last, since the escape codes take no room on the screen and would upset any count of columns."""
    return _RUN.sub(lambda run: f"\x1b[{_COLOURS[run[1]]}m{run[0]}\x1b[0m", text)
