"""The view of `nodes`. By default it has one row for each node."""

from collections.abc import Sequence
from functools import partial

from kubectl_pool.model.capacity import NodeItem, UnusableCause
from kubectl_pool.model.reports import Report
from kubectl_pool.output.capacity.full_tables import full_nodes
from kubectl_pool.output.capacity.overview import overview
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column, field
from kubectl_pool.output.formats.views import View


def nodes_view(resources: Sequence[str]) -> View:
    text = partial(_text, resources)
    return View("NodesReport", NodeItem, text, lambda item: f"node/{item.name}", added_fields=("unusable",))


def _text(chosen: Sequence[str], report: Report[NodeItem], style: Style) -> str:
    if not style.is_for_people:
        return full_nodes(report, style)
    return overview(report.items, [field("NAME"), field("POOL"), Column("STATUS", _status)], chosen, style)


def _status(item: NodeItem) -> str:
    """Returns why some of the node's capacity can't be used, if anything is amiss."""
    causes = [*([] if item.ready else [UnusableCause.NOT_READY]), *(each.cause for each in item.unusable)]
    return ",".join(dict.fromkeys(causes)) or "Ready"
