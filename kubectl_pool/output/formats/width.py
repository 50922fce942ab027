"""Makes text and the rows of a table keep to a width. Sentences are wrapped, and names are shortened."""

import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest

from kubectl_pool.text.wording import listed

Rows = Sequence[Sequence[str]]

_SHORTEST_NAME, _NARROWEST_PROSE, _COMFORTABLE_PROSE = 14, 20, 50
_NARROWEST_GUTTER = 2
_INDENT = "    "
_COMMAND = re.compile(r"(?<=: )kubectl .*")
_GLUE = "\N{NO-BREAK SPACE}"
"""It stands for the spaces of a command while a text is wrapped. No text has one of its own, once it is printable."""


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Returns the lines of a printable text. A command at its end stays on one line if it can, so as to be copied."""
    if len(text) <= width:
        return [text]
    glued = _COMMAND.sub(lambda found: found[0].replace(" ", _GLUE if len(found[0]) <= width else " "), text)
    lines = textwrap.wrap(glued, width, subsequent_indent=indent, break_on_hyphens=False)
    return [line.replace(_GLUE, " ") for line in lines]


def paragraph(text: str, width: int) -> str:
    return "".join(f"{line}\n" for line in wrapped(text, width))


def shortened(name: str, width: int) -> str:
    """Returns the name without its domain, if it has one, and if need be without its middle."""
    if len(name) <= width:
        return name
    host = name if "/" in name or ":" in name else name.partition(".")[0]
    if len(host) <= width:
        return f"{host}.." if len(host) + 2 <= width else host
    head = (width - 2) // 2
    return f"{host[:head]}..{host[head + 2 - width :]}"


def aligned(rows: Rows, gutter: int = 3) -> str:
    line = (" " * gutter).join([*(f"%-{width}s" for width in column_widths(rows)[:-1]), "%s\n"])
    return "".join(line % tuple(row) for row in rows)


def column_widths(rows: Rows) -> list[int]:
    return [max(map(len, column)) for column in zip(*rows, strict=True)]


def width_of(widths: Sequence[int], gutter: int = 3) -> int:
    """Returns the width of a table whose columns have these widths."""
    return sum(widths) + gutter * (len(widths) - 1)


def aligned_within(width: int, rows: Rows, gutter: int = 3, prose: Collection[int] = ()) -> str:
    """Returns the rows, of which the first has the headers. `prose` has the indexes of the columns of sentences."""
    if width_of(widths := column_widths(rows), gutter) <= width:
        return aligned(rows, gutter)
    excess = width_of(widths, gutter) - width
    commands = (len(found[0]) for row in rows if (found := _COMMAND.search(row[-1])))
    if set(prose) == {len(widths) - 1} and widths[-1] - excess < max([_COMFORTABLE_PROSE, *commands]):
        return _with_last_column_below(width, rows, gutter)
    if gutter > _NARROWEST_GUTTER:
        return aligned_within(width, rows, _NARROWEST_GUTTER, prose)
    _narrow(widths, excess, rows[0], prose)
    if width_of(widths, gutter) > width and len(widths) > 2:
        return _without_last_columns(width, rows, widths, prose)
    lines = aligned([line for row in rows for line in _lines_of(row, widths, prose)], gutter).splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _without_last_columns(width: int, rows: Rows, narrowest: Sequence[int], prose: Collection[int]) -> str:
    fitting = (count for count in range(3, len(narrowest)) if width_of(narrowest[:count], _NARROWEST_GUTTER) <= width)
    kept = max(fitting, default=2)
    text = aligned_within(
        width, [row[:kept] for row in rows], _NARROWEST_GUTTER, [each for each in prose if each < kept]
    )
    return text + paragraph(f"There is no room for {listed(rows[0][kept:])}; see -o wide.", width)


def _with_last_column_below(width: int, rows: Rows, gutter: int) -> str:
    header, *leads = aligned_within(width, [row[:-1] for row in rows], gutter).splitlines()
    lines = [header]
    for lead, row in zip(leads, rows[1:], strict=True):
        lines += [lead, *(_INDENT + line for line in wrapped(row[-1], max(width - len(_INDENT), _NARROWEST_PROSE)))]
    return "".join(f"{line}\n" for line in lines)


def _narrow(widths: list[int], excess: int, headers: Sequence[str], prose: Collection[int]) -> None:
    """Takes from the widest columns: first those of sentences, which lose nothing, and last the object's own name."""
    names = [index for index, header in enumerate(headers) if header == "NAME"]
    others = [index for index in range(len(widths)) if index not in prose and index not in names]
    for indexes, least in ((prose, _NARROWEST_PROSE), (others, _SHORTEST_NAME), (names, _SHORTEST_NAME)):
        while excess and (wide := [each for each in indexes if widths[each] > max(least, len(headers[each]))]):
            widths[max(wide, key=widths.__getitem__)] -= 1
            excess -= 1


def _lines_of(row: Sequence[str], widths: Sequence[int], prose: Collection[int]) -> Iterator[Sequence[str]]:
    cells = (
        wrapped(text, width) if index in prose else [shortened(text, width)]
        for index, (text, width) in enumerate(zip(row, widths, strict=True))
    )
    return zip_longest(*cells, fillvalue="")
