"""The table that has a row for each pool or node, and a column for each resource."""

from collections.abc import Sequence
from typing import Any

from kubectl_pool.core.requests import resource_sort_key
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.capacity import NodeItem, PoolItem, UnusableCause, Usage
from kubectl_pool.output.amounts import amount_cell, percent_text
from kubectl_pool.output.capacity.full_tables import usage_rows
from kubectl_pool.output.formats.bars import LEGEND, bar
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import UNKNOWN_TEXT, Column, cell
from kubectl_pool.output.formats.width import aligned_within, column_widths, paragraph, width_of
from kubectl_pool.text.escaping import printable

Items = Sequence[PoolItem] | Sequence[NodeItem]
_NEARLY_FULL = 0.8


def scarcest_first(items: Items, style: Style) -> list[str]:
    """Returns the resources that are worth a column: devices, and then the others, each by how much of it is used."""
    usages: dict[str, list[Usage]] = {name: [] for item in items for name in _lost_devices(item)}
    for row in usage_rows(items, style):
        usages.setdefault(row.resource, []).append(row.usage)
    if not any(_scarcity([each]) >= _NEARLY_FULL for each in usages.get("pods", ())):
        usages.pop("pods", None)
    return sorted(usages, key=lambda name: ("/" not in name, -_scarcity(usages[name]), resource_sort_key(name)))


def overview(items: Items, leading: Sequence[Column], chosen: Sequence[str], style: Style) -> str:
    """Returns the table, with the chosen resources or else the scarcest. What does not fit is named below it."""
    resources = list(dict.fromkeys(chosen)) or scarcest_first(items, style)
    leads = [[each.header for each in leading], *([cell(each.value(item)) for each in leading] for item in items)]

    def rows_with(shown: int, bars: int) -> list[list[str]]:
        columns = [
            [printable(name), *(_cell(item, name, index < bars, index == 0 or bool(chosen)) for item in items)]
            for index, name in enumerate(resources[:shown])
        ]
        return [[*lead, *cells] for lead, *cells in zip(leads, *columns, strict=True)]

    shown, bars = len(resources), len(resources) if style.terminal_width else 0
    while width_of(column_widths(rows := rows_with(shown, bars))) > style.width and bars + shown > 1:
        if bars > 1 or shown == 1:  # only the first resource keeps its bars at the cost of another's column
            bars -= 1
        else:
            shown -= 1
    notes = (
        [LEGEND]
        if any(bar(item.resources[name]) for item in items for name in resources[:bars] if name in item.resources)
        else []
    )
    if left_out := ", ".join(map(printable, resources[shown:])):
        notes.append(f"There is no room for {left_out}; see --resource or -o wide.")
    return aligned_within(style.width, rows) + "".join(paragraph(each, style.width) for each in notes)


def _scarcity(usages: Sequence[Any]) -> float:
    """Returns the part of what there is that is used or waited for. What is unknown is left out."""
    amounts = ((each.allocatable, each.free, getattr(each, "waiting", 0)) for each in usages)
    known = [each for each in amounts if UNKNOWN not in each]
    total: float = sum(allocatable for allocatable, _, _ in known)
    return 1 - sum(free - waiting for _, free, waiting in known) / total if total else 0


def _lost_devices(item: PoolItem | NodeItem) -> dict[str, Any]:
    return next((each.resources for each in item.unusable if each.cause is UnusableCause.NOT_ALLOCATABLE), {})


def _cell(item: PoolItem | NodeItem, name: str, with_bar: bool, in_detail: bool) -> str:
    usage, parts = item.resources.get(name), []
    if usage and usage.allocatable != 0:
        parts.append(
            f"{bar(usage) if with_bar else ''} {_used(name, usage, as_count=isinstance(item, NodeItem))}".lstrip()
        )
    for word, field in {"lent": "lent", "wanted": "waiting"}.items() if in_detail else ():
        if (amount := getattr(usage, field, 0)) not in (0, UNKNOWN):
            parts.append(f"{amount_cell(name, amount)} {word}")
    if lost := _lost_devices(item).get(name):
        parts.append(f"{lost} not allocatable")
    return ", ".join(parts) or "-"


def _used(name: str, usage: Usage, *, as_count: bool) -> str:
    """A node has few enough of a device, and of pods, that the count says more than a percentage."""
    if usage.allocatable is UNKNOWN:
        return UNKNOWN_TEXT
    total = amount_cell(name, round(usage.allocatable) if usage.allocatable >= 10 else usage.allocatable)
    if usage.free is UNKNOWN:
        return f"{UNKNOWN_TEXT} of {total}"
    used = usage.allocatable - usage.free
    return (
        f"{used if as_count and ('/' in name or name == 'pods') else percent_text(used, usage.allocatable)} of {total}"
    )
