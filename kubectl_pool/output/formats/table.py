"""Tables as kubectl prints them."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from kubectl_pool.model.reports import UNKNOWN
from kubectl_pool.text.escaping import printable

NONE = "<none>"


class Column(NamedTuple):
    header: str
    value: Callable[[Any], object]


def field(header: str, attribute: str = "") -> Column:
    """A column for one field of an item, which tells unknown from none."""
    attribute = attribute or header.lower().replace("-", "_")
    json_name = re.sub(r"_(.)", lambda letter: letter[1].upper(), attribute)

    def value(item: Any) -> object:
        found = getattr(item, attribute)
        return UNKNOWN if found is None and json_name in (item.unknown or ()) else found

    return Column(header, value)


def table(columns: Sequence[Column], items: Iterable[Any], *, headers: bool = True, gutter: int = 3) -> str:
    rows = [[column.header for column in columns]] if headers else []
    rows += ([cell(column.value(item)) for column in columns] for item in items)
    return aligned(rows, gutter)


def aligned(rows: Sequence[Sequence[str]], gutter: int = 3) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    line = (" " * gutter).join([*(f"%-{width}s" for width in widths[:-1]), "%s\n"])
    return "".join(line % tuple(row) for row in rows)


def cell(value: object) -> str:
    if isinstance(value, str):
        return printable(value) or NONE
    if isinstance(value, list):
        return cell(",".join(value))
    return NONE if value is None else UNKNOWN.value if value is UNKNOWN else str(value)
