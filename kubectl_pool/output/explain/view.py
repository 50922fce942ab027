"""Puts the lines of `explain` together: the verdict first, and the next command last."""

import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from kubectl_pool.model.explanation import NodeExplanation, PodExplanation
from kubectl_pool.model.messages import NextStep
from kubectl_pool.model.reports import Report
from kubectl_pool.output.advice import next_command
from kubectl_pool.output.capacity.full_tables import usage_columns, usage_rows
from kubectl_pool.output.explain.details import Lines, identity_lines, node_lines, pod_lines
from kubectl_pool.output.explain.fit import fit_lines, waiting_lines
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column, table
from kubectl_pool.output.formats.views import View
from kubectl_pool.output.formats.width import wrapped
from kubectl_pool.text.escaping import printable

_LABEL_WIDTH = 12


class FlagsToRepeat(NamedTuple):
    """The flags that the next command needs in order to be about the same cluster and rules."""

    connection: Sequence[str]
    sources: Sequence[str]
    """Those that name rules and snapshots, which only our own commands take."""


def explain_view(flags: FlagsToRepeat) -> View:
    return View(
        "ExplainReport",
        PodExplanation,
        partial(_text, flags),
        lambda item: f"{item.kind.lower()}/{item.name}",
        added_fields=(
            *("template", "team", "share", "teamRule", "shares", "devices"),
            *("verdict", "cause", "funnel", "waiting", "nextCommand"),
        ),
    )


def _text(flags: FlagsToRepeat, report: Report[Any], style: Style) -> str:
    return "\n".join(_item_text(item, flags, style) for item in report.items)


def _item_text(item: PodExplanation | NodeExplanation, flags: FlagsToRepeat, style: Style) -> str:
    verdict = "".join(f"{line}\n" for line in _wrapped(item.verdict, style.width, style)) + "\n"
    if isinstance(item, NodeExplanation):
        columns = [Column("RESOURCE", lambda row: row.resource), *usage_columns()]
        return f"{verdict}{_labelled(node_lines(item), style)}\n{table(columns, usage_rows([item], style), style)}"
    lines = chain(identity_lines(item), waiting_lines(item, style), fit_lines(item, style), pod_lines(item, style))
    return verdict + _labelled(lines, style) + "".join(_next(item, flags, style))


def _labelled(labelled: Lines, style: Style) -> str:
    text = ""
    for label, lines in labelled:
        parts = (part for line in lines for part in _wrapped(line, style.width - _LABEL_WIDTH, style, "  "))
        for index, part in enumerate(parts):
            text += f"{'' if index else label + ':':<{_LABEL_WIDTH}}{part}\n"
    return text


def _wrapped(line: str, width: int, style: Style, indent: str = "") -> list[str]:
    return [printable(line)] if style.format == "wide" else wrapped(printable(line), max(width, 20), indent)


def _next(item: PodExplanation, flags: FlagsToRepeat, style: Style) -> Iterator[str]:
    """Yields the command in pieces. If it is too long for a line, it goes on after a backslash, as in a shell."""
    for step in (each for each in item.next_command.advice if isinstance(each, NextStep)) if item.next_command else ():
        words = next_command(step)
        words += [*flags.connection, *(flags.sources if words[1] == "pool" else ())]
        line = f"{'Next:':<{_LABEL_WIDTH - 1}}"
        for word in (printable(shlex.quote(each)) for each in words):
            if len(line) + len(word) + 3 > style.width and len(line) > _LABEL_WIDTH + 2:
                yield f"{line} \\\n"
                line = " " * (_LABEL_WIDTH + 1)
            line += f" {word}"
        yield f"{line}\n"
