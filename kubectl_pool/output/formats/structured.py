"""Prints reports as JSON, YAML and CSV."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any

import msgspec
import yaml

from kubectl_pool.core.errors import UsageError
from kubectl_pool.core.objects import Json
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.reports import API_VERSION, Item, Report
from kubectl_pool.output.advice import notices, spelt_out
from kubectl_pool.text.escaping import is_plain_in_yaml, printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def document(kind: str, report: Report[Any]) -> Json:
    """Returns the report as the plain values of its JSON form."""
    return {
        "apiVersion": API_VERSION,
        "kind": kind,
        "time": f"{report.time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        **({"dryRun": True} if report.dry_run else {}),
        "partial": [unreadable.resource for unreadable in report.unreadable],
        "warnings": notices(report),
        "items": _plain_items(report.items),
    }


def _plain_items(items: Sequence[Item]) -> list[Json]:
    """Converts items to plain values. Unknown and none are both null, so an item names its unknown fields."""
    plain: list[Json] = msgspec.to_builtins(items, enc_hook=spelt_out)
    for item, fields in zip(items, plain, strict=True):
        if UNKNOWN in (values := msgspec.structs.astuple(item)):
            names = zip(item.__struct_encode_fields__, values, strict=True)
            fields["unknown"] = [name for name, value in names if value is UNKNOWN]
    return plain


def as_json(value: object, *, one_line: bool = False) -> str:
    """Returns JSON that is all ASCII, so that no control character reaches a terminal.

    msgspec does the indenting, which the json module does many times more slowly.
    """
    try:
        return msgspec.json.format(json.dumps(value), indent=-1 if one_line else 4) + "\n"
    except (ValueError, TypeError):
        raise UsageError("the result of --query is not a JSON value") from None


def as_yaml(value: object, *, with_blocks: bool = False) -> str:
    """Returns YAML in which every string is quoted that some version of YAML would read as something else.

    With `with_blocks`, a string of several lines is a literal block, if that can hold it exactly.
    """
    events = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *_events(value), yaml.DocumentEndEvent()]
    for event in events if with_blocks else ():
        if isinstance(event, yaml.ScalarEvent) and "\n" in event.value:
            event.style = "|"
    text: str = yaml.emit([*events, yaml.StreamEndEvent()], Dumper=yaml.CSafeDumper, width=2**30)
    return text


def as_csv(items: Sequence[Json], always: Sequence[str], last: Sequence[str], *, headers: bool) -> str:
    """Returns the fields of the JSON items as CSV, with dots in the names of nested ones.

    `always` are the columns to show when there are no items, and `last` are those to put at the end, in that order.
    """
    rows = [dict(_flattened("", item)) for item in items]
    columns = list(dict.fromkeys([*(name for row in rows for name in row)] if rows else always))
    columns.sort(key=lambda name: last.index(field) if (field := name.partition(".")[0]) in last else -1)
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    if headers:
        writer.writerow(map(_csv_cell, columns))
    writer.writerows([_csv_cell(row.get(name)) for name in columns] for row in rows)
    return stream.getvalue()


def _events(value: object) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key, item in value.items():
            yield _scalar(key)
            yield from _events(item)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar(value)


def _scalar(value: object) -> yaml.Event:
    if isinstance(value, str):
        return yaml.ScalarEvent(None, None, (True, True), value, style=None if is_plain_in_yaml(value) else '"')
    text = (
        yaml.SafeDumper(io.StringIO()).represent_float(value).value if isinstance(value, float) else json.dumps(value)
    )
    return yaml.ScalarEvent(None, None, (True, True), text)


def _flattened(prefix: str, item: Json) -> Iterator[tuple[str, object]]:
    for name, value in item.items():
        if isinstance(value, dict):
            yield from _flattened(f"{prefix}{name}.", value)
        else:
            yield prefix + name, value


def _csv_cell(value: object) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = ";".join(value)
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value)
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
