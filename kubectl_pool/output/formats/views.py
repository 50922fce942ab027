"""Prints a report in the format that the user chose."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from kubectl_pool.model.reports import Item, Report
from kubectl_pool.output.advice import brief_notices, notices
from kubectl_pool.output.formats import structured
from kubectl_pool.output.formats.style import Style
from kubectl_pool.text.escaping import printable


@dataclass(frozen=True)
class View:
    """How one command's report looks in each format."""

    kind: str
    """The `kind` of the report in JSON."""
    item: type[Item]
    text: Callable[[Report[Any], Style], str]
    """Returns the report for people, in the default format or the wide one."""
    name: Callable[[Any], str]
    """Returns an item's line in the format `name`."""
    others: Mapping[str, Callable[[Report[Any]], str]] = field(default_factory=dict)
    """The formats that only this command has, by name."""
    added_fields: Sequence[str] = ()
    """The fields that later releases added to the item, oldest first. CSV has them last, so that no column moves."""


def render(view: View, report: Report[Any], style: Style) -> str:
    if style.is_table:
        return view.text(report, style) if report.items else ""
    if style.format in view.others:
        return view.others[style.format](report)
    if style.format == "name":
        return "".join(printable(name) + "\n" for name in _names(view, report.items))
    document = structured.document(view.kind, report)
    if style.format == "csv":
        required = len(view.item.__struct_fields__) - len(view.item.__struct_defaults__)
        always = [*view.item.__struct_encode_fields__[:required], *view.added_fields]
        return structured.as_csv(document["items"], always, ["unknown", *view.added_fields], headers=style.headers)
    value = style.query.search(document) if style.query else document
    return structured.as_yaml(value) if style.format == "yaml" else structured.as_json(value, one_line=style.one_line)


def warning_lines(report: Report[Any], style: Style) -> list[str]:
    return [f"warning: {each}" for each in (notices if style.is_verbose else brief_notices)(report)]


def _names(view: View, items: Sequence[Item]) -> Iterator[str]:
    """Yields the name of each item, but only once for items that are the templates of one workload."""
    for (_, name), same in groupby(items, lambda item: (getattr(item, "namespace", None), view.name(item))):
        templates = [getattr(item, "template", None) for item in same]
        yield from [name] * templates.count(templates[0])
