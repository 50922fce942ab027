"""Tables in the style of kubectl."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.messages import Message
from kubectl_pool.output.advice import spelt_out
from kubectl_pool.text.escaping import printable

NONE_TEXT = "<none>"
UNKNOWN_TEXT = "<unknown>"


class Column(NamedTuple):
    """A column of a table: its header, and a function that gives its value for a row."""

    header: str
    value: Callable[[Any], object]


def field(header: str, attribute: str = "") -> Column:
    """Returns a column that shows one attribute of each item. By default the attribute is named like the header."""
    return Column(header, attrgetter(attribute or header.lower().replace("-", "_")))


def table(columns: Sequence[Column], items: Iterable[Any], *, headers: bool = True, gutter: int = 3) -> str:
    rows = [[printable(column.header) for column in columns]] if headers else []
    rows += ([cell(column.value(item)) for column in columns] for item in items)
    return aligned(rows, gutter)


def aligned(rows: Sequence[Sequence[str]], gutter: int = 3) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    line = (" " * gutter).join([*(f"%-{width}s" for width in widths[:-1]), "%s\n"])
    return "".join(line % tuple(row) for row in rows)


def cell(value: object) -> str:
    if isinstance(value, str):
        return printable(value) or NONE_TEXT
    if isinstance(value, Message):
        return cell(spelt_out(value))
    if isinstance(value, list):
        return cell(",".join(value))
    return NONE_TEXT if value is None else UNKNOWN_TEXT if value is UNKNOWN else str(value)
