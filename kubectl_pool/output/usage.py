"""The table of `usage`."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from kubectl_pool.core.requests import resource_sort_key
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.capacity import Amount
from kubectl_pool.model.reports import Report
from kubectl_pool.model.usage import GroupBy, Grouping, UsageItem
from kubectl_pool.output.amounts import amount_cell
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import UNKNOWN_TEXT, Column, cell, table
from kubectl_pool.output.formats.views import View
from kubectl_pool.output.metrics import usage_metrics


class _Row(NamedTuple):
    """One resource of one item. An item whose pods request nothing has one row, with no resource."""

    item: UsageItem
    resource: str


def usage_view(grouping: Grouping) -> View:
    others = {"prometheus": partial(usage_metrics, grouping)}
    return View("UsageReport", UsageItem, partial(_text, grouping), partial(_name, grouping), others)


def _text(grouping: Grouping, report: Report[UsageItem], style: Style) -> str:
    """Returns one row for each resource of each item, with the rows of one pool and resource together."""
    pools = {pool: index for index, pool in enumerate(dict.fromkeys(item.pool for item in report.items))}
    rows = [_Row(item, name) for item in report.items for name in {**item.requests, **item.waiting} or [""]]
    rows.sort(
        key=lambda row: (pools[row.item.pool], "/" not in row.resource, resource_sort_key(row.resource), -_size(row))
    )
    columns = [
        Column("POOL", lambda row: row.item.pool),
        Column("RESOURCE", lambda row: row.resource),
        Column((grouping.label or grouping.by).upper(), lambda row: row.item.group),
        Column("PODS", lambda row: row.item.pods),
        Column("REQUESTS", lambda row: amount_cell(row.resource, row.item.requests.get(row.resource, 0))),
        Column("OF-POOL", lambda row: _percent(row.item.percent, row.resource)),
        Column("WAITING", lambda row: amount_cell(row.resource, row.item.waiting.get(row.resource, 0))),
    ]
    if grouping.by is GroupBy.TEAM:
        columns += [
            Column("GUARANTEED", lambda row: amount_cell(row.resource, row.item.guaranteed.get(row.resource))),
            Column("LIMIT", lambda row: amount_cell(row.resource, row.item.limit.get(row.resource))),
        ]
    return table(columns, rows, style)


def _size(row: _Row) -> float:
    amount = row.item.requests.get(row.resource, 0)
    return 0 if amount is UNKNOWN else amount


def _percent(percent: Mapping[str, Amount], resource: str) -> str:
    amount = percent.get(resource, 0)
    return UNKNOWN_TEXT if amount is UNKNOWN else "<1%" if 0 < amount < 1 else f"{amount:.0f}%"


def _name(grouping: Grouping, item: UsageItem) -> str:
    return f"{grouping.by}/{cell(item.group)}"
