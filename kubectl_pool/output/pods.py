"""The tables of `list` and `sort`."""

from collections.abc import Sequence

from kubectl_pool.model.reports import PodItem
from kubectl_pool.output.amounts import amounts_text
from kubectl_pool.output.formats.table import Column, field
from kubectl_pool.output.formats.views import View, tabular

_WIDE = ("WORKLOAD", "SERVICES", "HOST-PORTS", "PINNED-TO")


def list_view(*, teams: bool, requests: bool) -> View:
    headers = ("NAMESPACE", "NAME", "PHASE", "NODE", "HOME", "HOST", "STANDING")
    return _view("ListReport", headers, ("PRIORITY", *_WIDE), teams=teams, requests=requests)


def sort_view(*, teams: bool, requests: bool) -> View:
    headers = ("POOL", "RANK", "NAMESPACE", "NAME", "HOME", "STANDING", "PRIORITY", "NODE")
    return _view("SortReport", headers, ("PHASE", *_WIDE), teams=teams, requests=requests)


def _view(kind: str, headers: Sequence[str], wide: Sequence[str], *, teams: bool, requests: bool) -> View:
    last = [field("TEAM"), field("SHARE")] if teams else []
    last += [Column("REQUESTS", lambda item: amounts_text(item.requests), is_prose=True)] if requests else []
    text = tabular([*map(field, headers)], [*map(field, wide)], last)
    added = ("team", "share", "requests") if requests else ("team", "share")
    return View(kind, PodItem, text, lambda item: f"pod/{item.name}", added_fields=added)
