"""Writes new values in the style of the document around them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from kubectl_pool.manifests.tree import Span
from kubectl_pool.text.escaping import is_plain_in_yaml


@dataclass(frozen=True)
class Layout:
    """How a document is laid out: its line breaks and its indentation."""

    newline: str
    indent: str
    dash_indent: int
    """How far a list's dashes stand to the right of its key."""

    @classmethod
    def of(cls, text: str, root: Span) -> Self:
        nested = [(column(text, key.start), value) for key, value in _entries(root) if value.values and not value.flow]
        steps = (column(text, value.keys[0].start) - left for left, value in nested if value.keys)
        dashes = (dash_column(text, value) - left for left, value in nested if not value.keys)
        json_indent = re.search(r"\n([ \t]+)", text) if root.flow else None
        indent = json_indent[1] if json_indent else " " * next(steps, 2)
        return cls("\r\n" if "\r\n" in text else "\n", indent, next(dashes, 0))

    def block(self, value: object, left: int) -> str:
        """Returns the entries of a mapping or a list in block style, each on a new line at column `left`."""
        return "".join(self.newline + " " * left + line for line in self._lines(value))

    def below(self, value: object, key_column: int) -> str:
        return self.block(value, key_column + (self.dash_indent if isinstance(value, list) else len(self.indent)))

    def flow(self, value: object, margin: str | None) -> str:
        """Returns the value as JSON. It is on one line, unless there is a margin at which further lines start."""
        if margin is None:
            return json.dumps(value)
        return json.dumps(value, indent=self.indent).replace("\n", self.newline + margin)

    def _lines(self, value: object) -> Iterator[str]:
        if isinstance(value, list) and value:
            for item in value:
                yield from (("  " if index else "- ") + line for index, line in enumerate(self._lines(item)))
        elif isinstance(value, dict) and value:
            for key, item in value.items():
                if isinstance(item, dict | list) and item:
                    yield f"{_scalar(key)}:"
                    margin = " " * self.dash_indent if isinstance(item, list) else self.indent
                    yield from (margin + line for line in self._lines(item))
                else:
                    yield f"{_scalar(key)}: {_scalar(item)}"
        else:
            yield _scalar(value)


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def column(text: str, position: int) -> int:
    return position - line_start(text, position)


def dash_before(text: str, item: Span) -> int:
    return text.rindex("-", 0, item.start)


def dash_column(text: str, sequence: Span) -> int:
    return column(text, dash_before(text, sequence.values[0]))


def _entries(span: Span) -> Iterator[tuple[Span, Span]]:
    yield from zip(span.keys, span.values, strict=False)
    for value in span.values:
        yield from _entries(value)


def _scalar(value: object) -> str:
    if isinstance(value, str) and is_plain_in_yaml(value):
        return value
    if isinstance(value, str) and '"' in value:
        return "'" + value.replace("'", "''") + "'"
    return json.dumps(value)
