"""The tables of `list` and `sort`."""

from collections.abc import Sequence

from kubectl_pool.model.reports import PodItem, Report
from kubectl_pool.output.amounts import amounts_text
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column, field, namespaced_table
from kubectl_pool.output.formats.views import View

_WIDE = ("WORKLOAD", "SERVICES", "HOST-PORTS", "PINNED-TO")


def list_view(*, teams: bool, requests: bool) -> View:
    headers = ("NAMESPACE", "NAME", "PHASE", "NODE", "HOME", "HOST", "STANDING")
    return _view("ListReport", headers, ("PRIORITY", *_WIDE), teams=teams, requests=requests)


def sort_view(*, teams: bool, requests: bool) -> View:
    headers = ("POOL", "RANK", "NAMESPACE", "NAME", "HOME", "STANDING", "PRIORITY", "NODE")
    return _view("SortReport", headers, ("PHASE", *_WIDE), teams=teams, requests=requests)


def _view(kind: str, headers: Sequence[str], wide: Sequence[str], *, teams: bool, requests: bool) -> View:
    def text(report: Report[PodItem], style: Style) -> str:
        columns = [*map(field, headers), *map(field, wide if style.format == "wide" else ())]
        columns += [field("TEAM"), field("SHARE")] if teams else []
        columns += [Column("REQUESTS", lambda item: amounts_text(item.requests), is_prose=True)] if requests else []
        return namespaced_table(columns, report, style)

    added = ("team", "share", "requests") if requests else ("team", "share")
    return View(kind, PodItem, text, lambda item: f"pod/{item.name}", added_fields=added)
