"""Tables in the style of kubectl."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.messages import Message
from kubectl_pool.model.reports import Report
from kubectl_pool.output.advice import spelt_out
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.width import aligned, aligned_within
from kubectl_pool.text.escaping import printable

NONE_TEXT = "<none>"
UNKNOWN_TEXT = "<unknown>"
_PLAIN = Style()


class Column(NamedTuple):
    """A column of a table: its header, and a function that gives its value for a row."""

    header: str
    value: Callable[[Any], object]
    is_prose: bool = False
    """Whether it holds sentences, which are wrapped where a name would be shortened."""


def field(header: str, attribute: str = "", *, is_prose: bool = False) -> Column:
    """Returns a column that shows one attribute of each item. By default the attribute is named like the header."""
    return Column(header, attrgetter(attribute or header.lower().replace("-", "_")), is_prose)


def table(columns: Sequence[Column], items: Iterable[Any], style: Style, *, gutter: int = 3) -> str:
    """Returns the table. In the default view it keeps to the style's width."""
    rows = [[printable(column.header) for column in columns]] if style.headers else []
    rows += ([cell(column.value(item), style) for column in columns] for item in items)
    if not style.is_for_people:
        return aligned(rows, gutter)
    return aligned_within(style.width, rows, gutter, [index for index, each in enumerate(columns) if each.is_prose])


def namespaced_table(columns: Sequence[Column], report: Report[Any], style: Style) -> str:
    """Returns the table of a report's items. As in kubectl, NAMESPACE shows only across namespaces."""
    shown = [column for column in columns if column.header != "NAMESPACE" or report.namespace is None]
    return table(shown, report.items, style)


def cell(value: object, style: Style = _PLAIN) -> str:
    if isinstance(value, str):
        return printable(value) or NONE_TEXT
    if isinstance(value, Message):
        return cell(spelt_out(value, style.to_repeat))
    if isinstance(value, list):
        return cell(",".join(value))
    return NONE_TEXT if value is None else UNKNOWN_TEXT if value is UNKNOWN else str(value)
