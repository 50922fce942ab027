"""The tables of `status` and `nodes` that have every amount. Scripts read them, so their columns must not change."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.capacity import NodeItem, PoolItem, Usage
from kubectl_pool.model.reports import Report
from kubectl_pool.output.amounts import amount_cell
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column, table

_USAGE = ("allocatable", "own", "lent", "unclaimed", "system", "free")
_POOL_USAGE = (*_USAGE, "borrowed", "waiting")
_ASKED_FOR = [name for name in _POOL_USAGE if name not in ("allocatable", "free")]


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
        row.resource for row in rows if any(getattr(row.usage, name, 0) not in (0, UNKNOWN) for name in _ASKED_FOR)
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


def full_status(report: Report[PoolItem], style: Style) -> str:
    columns = [Column("POOL", lambda row: row.item.pool), Column("RESOURCE", lambda row: row.resource)]
    columns += usage_columns((*_POOL_USAGE, "cordoned", "not_ready"))
    return table(columns, usage_rows(report.items, style), style)


def full_nodes(report: Report[NodeItem], style: Style) -> str:
    columns = [
        Column("NAME", lambda row: row.item.name),
        Column("POOL", lambda row: row.item.pool),
        Column("STATUS", lambda row: node_condition(row.item)),
        Column("RESOURCE", lambda row: row.resource),
    ]
    return table([*columns, *usage_columns()], usage_rows(report.items, style), style, gutter=2)
