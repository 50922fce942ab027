"""The tables of `status` and `nodes` that have every amount. Scripts read them, so their columns must not change."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from kubectl_pool.core.requests import resource_sort_key
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.capacity import NodeItem, PoolItem, Usage
from kubectl_pool.model.reports import Report
from kubectl_pool.output.amounts import amount_cell, amounts_text
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column, cell, field, table
from kubectl_pool.output.formats.width import aligned
from kubectl_pool.text.escaping import printable

_USAGE = ("allocatable", "own", "lent", "unclaimed", "system", "free")
_POOL_USAGE = (*_USAGE, "borrowed", "waiting")
_WIDTH = 100
_LONGEST_NAME = 28


class Row(NamedTuple):
    """The use of one resource of one pool or node."""

    item: Any
    resource: str
    usage: Usage


def usage_rows(items: Iterable[Any], style: Style) -> list[Row]:
    """Returns a row for each resource of each item.

    Unless the format is wide, it leaves out rows of zeros, and resources such as storage if no pod asks for them.
    """
    rows = [Row(item, name, usage) for item in items for name, usage in item.resources.items()]
    if style.format == "wide":
        return rows
    asked = {
        row.resource
        for row in rows
        if any(_is_some(row, name) for name in _POOL_USAGE if name not in ("allocatable", "free"))
    }
    asked |= {row.resource for row in rows if "/" in row.resource} | {"cpu", "memory", "pods"}
    return [
        row for row in rows if row.resource in asked and any(getattr(row.usage, name, 0) != 0 for name in _POOL_USAGE)
    ]


def usage_columns(names: Sequence[str] = _USAGE) -> list[Column]:
    def column(name: str) -> Column:
        header = "TOTAL" if name == "allocatable" else name.upper().replace("_", "-")
        return Column(header, lambda row: amount_cell(row.resource, getattr(row.usage, name)))

    return [column(name) for name in names]


def node_condition(item: Any) -> str:
    return ("Ready" if item.ready else "NotReady") + (",SchedulingDisabled" if item.cordoned else "")


def _is_some(row: Row, name: str) -> bool:
    """Whether that amount of the row is known not to be zero."""
    return getattr(row.usage, name, 0) not in (0, UNKNOWN)


def full_status(report: Report[PoolItem], style: Style) -> str:
    rows = usage_rows(report.items, style)
    if style.format == "wide":
        columns = [Column("POOL", lambda row: row.item.pool), Column("RESOURCE", lambda row: row.resource)]
        return table([*columns, *usage_columns((*_POOL_USAGE, "cordoned", "not_ready"))], rows, style)

    # A table for each resource keeps its units together, and stays narrow however many resources there are.
    overview = [
        Column("POOL", lambda item: _short(item.pool)),
        field("NODES"),
        field("NOT-READY", "not_ready_nodes"),
        field("CORDONED", "cordoned_nodes"),
        field("WAITING-PODS"),
    ]
    blocks = [table(overview, report.items, style, gutter=2)]
    for resource in sorted({row.resource for row in rows}, key=resource_sort_key):
        columns = [Column(resource, lambda row: _short(row.item.pool)), *usage_columns(_POOL_USAGE)]
        blocks.append(table(columns, [row for row in rows if row.resource == resource], style, gutter=2))
    blocks += [_unusable_table(rows, style), _loans(report.items), aligned(team_rows(report.items), gutter=2)]
    return "\n".join(filter(None, blocks))


def _unusable_table(rows: Sequence[Row], style: Style) -> str:
    affected = [row for row in rows if _is_some(row, "cordoned") or _is_some(row, "not_ready")]
    columns = [
        Column("FREE-BUT-UNUSABLE", lambda row: _short(row.item.pool)),
        Column("RESOURCE", lambda row: row.resource),
    ]
    columns += usage_columns(("cordoned", "not_ready"))
    return table(columns, affected, style, gutter=2) if affected else ""


def _loans(items: Sequence[PoolItem]) -> str:
    loans = [(item.pool, loan) for item in items if isinstance(item.loans, list) for loan in item.loans]
    if not loans:
        return ""
    rows = []
    for lender, loan in loans:
        parties = [
            cell(_short(lender)),
            cell(_short(loan.borrower)),
            "Trespassing" if loan.trespassing else "Borrowing",
        ]
        rows.append([*parties, printable(amounts_text({"pods": loan.pods, **loan.resources}))])
    # A loan that is too long for one line takes several.
    room = _WIDTH - sum(max(len(row[column]) for row in rows) + 2 for column in range(3))
    wrapped = (
        [*row[:3], part.replace(" ", ",")]
        for row in rows
        for part in textwrap.wrap(row[3].replace(",", " "), room, break_long_words=False, break_on_hyphens=False)
    )
    return aligned(list(wrapped), gutter=2)


def team_rows(items: Sequence[PoolItem]) -> list[list[str]]:
    """Returns the cells of a row for each resource of each team's share."""
    rows = []
    uses = [(item.pool, use) for item in items for use in item.teams or ()]
    for pool, use in uses:
        for name in use.requests:
            amounts = (
                each.get(name) for each in (use.requests, use.guaranteed, use.limit, use.waiting, use.waiting_elsewhere)
            )
            rows.append([*map(cell, (_short(use.team), _short(pool), name)), *(amount_cell(name, n) for n in amounts)])
    return rows


def full_nodes(report: Report[NodeItem], style: Style) -> str:
    columns = [
        Column("NAME", lambda row: row.item.name),
        Column("POOL", lambda row: row.item.pool),
        Column("STATUS", lambda row: node_condition(row.item)),
        Column("RESOURCE", lambda row: row.resource),
    ]
    return table([*columns, *usage_columns()], usage_rows(report.items, style), style, gutter=2)


def _short(name: str | None) -> str | None:
    half = _LONGEST_NAME // 2 - 1
    return f"{name[:half]}..{name[-half:]}" if name and len(name) > _LONGEST_NAME else name
