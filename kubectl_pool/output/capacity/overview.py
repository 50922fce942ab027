"""The table that has a row for each pool or node, and a column for each resource."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kubectl_pool.core.pods.requests import resource_sort_key
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.capacity import NodeItem, PoolItem, Usage, lost_devices
from kubectl_pool.output.amounts import amount_cell, percent_text
from kubectl_pool.output.capacity.full_tables import usage_rows
from kubectl_pool.output.formats.bars import LEGEND, bar
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import UNKNOWN_TEXT, Column, cell
from kubectl_pool.output.formats.width import (
    NARROWEST_GUTTER,
    ROOM_FOR_A_NAME,
    aligned_within,
    column_widths,
    paragraph,
    width_of,
)
from kubectl_pool.text.escaping import printable
from kubectl_pool.text.wording import listed

Items = Sequence[PoolItem] | Sequence[NodeItem]
_NEARLY_FULL = 0.8


class _Look(NamedTuple):
    """What the cells of one resource show, beside how much is used."""

    bar: bool
    total: bool
    lent_and_wanted: bool


class _Layout(NamedTuple):
    """How many of the resources, from the first, have a column, a bar and a total."""

    columns: int
    bars: int
    totals: int

    def look_of(self, index: int, *, is_chosen: bool) -> _Look:
        return _Look(index < self.bars, index < self.totals or is_chosen, index == 0 or is_chosen)


def _widest_first(count: int, *, with_bars: bool) -> Iterator[_Layout]:
    """Yields ever narrower layouts. The later resources lose their bars, then their totals, and then their columns."""
    first_bar = int(with_bars)
    yield from (_Layout(count, bars, count) for bars in range(count * first_bar, first_bar - 1, -1))
    yield from (_Layout(count, first_bar, totals) for totals in range(count - 1, 0, -1))
    yield from (_Layout(columns, first_bar, 1) for columns in range(count - 1, 0, -1))
    yield _Layout(min(count, 1), 0, 1)


def scarcest_first(items: Items, style: Style) -> list[str]:
    """Returns the resources that are worth a column: devices, and then the others, each by how much of it is used."""
    usages: dict[str, list[Usage]] = {name: [] for item in items for name in lost_devices(item.unusable)}
    for row in usage_rows(items, style):
        usages.setdefault(row.resource, []).append(row.usage)
    if not any(_scarcity([each]) >= _NEARLY_FULL for each in usages.get("pods", ())):
        usages.pop("pods", None)
    return sorted(usages, key=lambda name: ("/" not in name, -_scarcity(usages[name]), resource_sort_key(name)))


def overview(items: Items, leading: Sequence[Column], chosen: Sequence[str], style: Style) -> str:
    """Returns the table, with the chosen resources or else the scarcest. What does not fit is named below it."""
    resources = list(dict.fromkeys(chosen)) or scarcest_first(items, style)
    leads = [[each.header for each in leading], *([cell(each.value(item)) for each in leading] for item in items)]

    def rows_with(layout: _Layout) -> list[list[str]]:
        columns = [
            [printable(name), *(_cell(item, name, layout.look_of(index, is_chosen=bool(chosen))) for item in items)]
            for index, name in enumerate(resources[: layout.columns])
        ]
        return [[*lead, *cells] for lead, *cells in zip(leads, *columns, strict=True)]

    for layout in _widest_first(len(resources), with_bars=bool(style.terminal_width)):
        widths = column_widths(rows := rows_with(layout))
        widths[: len(leading)] = (min(each, ROOM_FOR_A_NAME) for each in widths[: len(leading)])
        if width_of(widths, NARROWEST_GUTTER) <= style.width:
            break
    shown, bars = layout.columns, layout.bars
    notes = (
        [LEGEND]
        if any(bar(item.resources[name]) for item in items for name in resources[:bars] if name in item.resources)
        else []
    )
    if left_out := listed([*map(printable, resources[shown:])]):
        notes.append(f"The table is too wide to show {left_out}; see --resource or -o wide.")
    return aligned_within(style.width, rows) + "".join(paragraph(each, style.width) for each in notes)


def _scarcity(usages: Sequence[Any]) -> float:
    """Returns the part of what there is that is used or waited for. What is unknown is left out."""
    amounts = ((each.allocatable, each.free, getattr(each, "waiting", 0)) for each in usages)
    known = [each for each in amounts if UNKNOWN not in each]
    total: float = sum(allocatable for allocatable, _, _ in known)
    return 1 - sum(free - waiting for _, free, waiting in known) / total if total else 0


def _cell(item: PoolItem | NodeItem, name: str, look: _Look) -> str:
    usage, parts = item.resources.get(name), []
    if usage and usage.allocatable != 0:
        used = _used(name, usage, as_count=isinstance(item, NodeItem), with_total=look.total)
        parts.append(f"{bar(usage) if look.bar else ''} {used}".lstrip())
    for word, field in {"lent": "lent", "wanted": "waiting"}.items() if look.lent_and_wanted or not parts else ():
        if (amount := getattr(usage, field, 0)) not in (0, UNKNOWN):
            parts.append(f"{amount_cell(name, amount)} {word}")
    if lost := lost_devices(item.unusable).get(name):
        parts.append(f"{lost} not allocatable")
    return ", ".join(parts) or "-"


def _used(name: str, usage: Usage, *, as_count: bool, with_total: bool) -> str:
    """A node has few enough of a device, and of pods, that the count says more than a percentage."""
    if usage.allocatable is UNKNOWN:
        return UNKNOWN_TEXT
    total = amount_cell(name, round(usage.allocatable) if usage.allocatable >= 10 else usage.allocatable)
    if usage.free is UNKNOWN:
        return f"{UNKNOWN_TEXT} of {total}"
    used = usage.allocatable - usage.free
    if as_count and ("/" in name or name == "pods"):
        return f"{used} of {total} used"
    return percent_text(used, usage.allocatable) + (f" of {total}" if with_total else "")
