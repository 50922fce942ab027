"""Makes text and the rows of a table keep to a width. Sentences are wrapped, and names are shortened."""

import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest

from kubectl_pool.text.wording import listed

Rows = Sequence[Sequence[str]]

_SHORTEST_NAME, _NARROWEST_PROSE, _COMFORTABLE_PROSE = 14, 20, 50
NARROWEST_GUTTER = 2
ROOM_FOR_A_NAME = 24
"""A long name is shortened to this before a table gives up anything else."""
_INDENT = "    "
_COMMAND = re.compile(r"(?<=: )kubectl .*")
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")
_HOST_NAME = re.compile(r"([a-z]*[0-9-][a-z0-9-]*)(\.[a-z][a-z0-9-]*){2,}")
"""A node's name with a domain, such as ip-10-0-1-7.ec2.internal."""
_GLUE = "\N{NO-BREAK SPACE}"
"""It stands for the spaces of a command while a text is wrapped. No text has one of its own, once it is printable."""


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Returns the lines of a printable text. A command at its end still runs when it is copied."""
    if len(text) <= width:
        return [text]
    if (command := _COMMAND.search(text)) and len(indent + command[0]) > width:
        lead = wrapped(text[: command.start()].rstrip(), width, indent)
        return lead + [indent + line for line in command_lines(command[0], width - len(indent))]
    glued = _COMMAND.sub(lambda found: found[0].replace(" ", _GLUE), text)
    lines = textwrap.wrap(glued, width, subsequent_indent=indent, break_on_hyphens=False)
    return [line.replace(_GLUE, " ") for line in lines]


def command_lines(command: str, width: int) -> list[str]:
    """Returns the lines of a command, each but the last ending in a backslash. A word is never split, however long."""
    first, *others = _SHELL_WORD.findall(command)
    lines = [first]
    for word in others:
        if len(f"{lines[-1]} {word} \\") > width:
            lines[-1] += " \\"
            lines.append(" ")
        lines[-1] += f" {word}"
    return lines


def paragraph(text: str, width: int) -> str:
    return "".join(f"{line}\n" for line in wrapped(text, width))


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
    if width_of(column_widths(rows), gutter) <= width:
        return aligned(rows, gutter)
    lines_of_rows, left_out = _laid_out(width, rows, gutter, prose)
    note = paragraph(f"The table is too wide to show {listed(left_out)}; see -o wide.", width) if left_out else ""
    return "".join(f"{line}\n" for lines in lines_of_rows for line in lines) + note


def _laid_out(width: int, rows: Rows, gutter: int, prose: Collection[int]) -> tuple[list[list[str]], Sequence[str]]:
    """Returns the lines of each row, and the headers of the last columns if those had to be left out."""
    widths = column_widths(rows)
    excess = width_of(widths, gutter) - width
    if excess > 0 and set(prose) == {len(widths) - 1} and len(widths) > 1:
        commands = (len(found[0]) for row in rows if (found := _COMMAND.search(row[-1])))
        if widths[-1] - excess < max([_COMFORTABLE_PROSE, *commands]):
            return _with_last_column_below(width, rows, gutter)
    if excess > 0 and gutter > NARROWEST_GUTTER:
        return _laid_out(width, rows, NARROWEST_GUTTER, prose)
    _narrow(widths, max(excess, 0), rows, prose)
    if width_of(widths, gutter) > width and len(widths) > 2:
        kept = max((count for count in range(3, len(widths)) if width_of(widths[:count], gutter) <= width), default=2)
        lines, _ = _laid_out(width, [row[:kept] for row in rows], gutter, [each for each in prose if each < kept])
        return lines, rows[0][kept:]
    columns = [_cells(texts, widths[i], is_prose=i in prose) for i, texts in enumerate(zip(*rows, strict=True))]
    line = (" " * gutter).join(f"%-{max(len(part) for cell in cells for part in cell)}s" for cells in columns)
    return [
        [(line % parts).rstrip() for parts in zip_longest(*cells, fillvalue="")] for cells in zip(*columns, strict=True)
    ], ()


def _with_last_column_below(width: int, rows: Rows, gutter: int) -> tuple[list[list[str]], Sequence[str]]:
    lines_of_rows, left_out = _laid_out(width, [row[:-1] for row in rows], gutter, ())
    for lines, row in zip(lines_of_rows[1:], rows[1:], strict=True):
        lines += (_INDENT + line for line in wrapped(row[-1], max(width - len(_INDENT), _NARROWEST_PROSE)))
    return lines_of_rows, left_out


def _narrow(widths: list[int], excess: int, rows: Rows, prose: Collection[int]) -> None:
    """Takes from the widest columns: first those of sentences, which lose nothing, and last the object's own name."""
    headers = rows[0]
    amounts = [index for index in range(len(widths)) if any(" " in row[index] for row in rows[1:])]
    others = [index for index in range(len(widths)) if index not in prose and index not in amounts]
    steps = (
        (prose, _NARROWEST_PROSE),
        ([index for index in others if headers[index] != "NAME"], _SHORTEST_NAME),
        (others, ROOM_FOR_A_NAME),
        ([index for index in amounts if index not in prose], _SHORTEST_NAME),
        (others, _SHORTEST_NAME),
    )
    for indexes, least in steps:
        while excess and (wide := [each for each in indexes if widths[each] > max(least, len(headers[each]))]):
            widths[max(wide, key=widths.__getitem__)] -= 1
            excess -= 1


def _cells(texts: Sequence[str], width: int, *, is_prose: bool) -> list[list[str]]:
    """Returns the lines of each cell of a column. Words, amounts, and names with no distinct short form are wrapped."""
    short = {} if is_prose else _shortened((text for text in texts if " " not in text), width)
    return [[short[text]] if text in short else wrapped(text, width) for text in texts]


def _shortened(names: Iterable[str], width: int) -> dict[str, str]:
    """Returns the short form of each name. Names whose short forms would be the same are left out."""
    short = {name: _short_form(name, width) for name in set(names)}
    uses = Counter(short.values())
    return {name: form for name, form in short.items() if uses[form] == 1}


def _short_form(name: str, width: int) -> str:
    """Returns the name without its domain, if it has one, and if need be without its middle."""
    if len(name) <= width:
        return name
    host = found[1] if (found := _HOST_NAME.fullmatch(name)) else name
    if len(host) <= width:
        return f"{host}.." if len(host) + 2 <= width else host
    head = (width - 2) // 2
    return f"{host[:head]}..{host[head + 2 - width :]}"
