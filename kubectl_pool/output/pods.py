"""The tables of `list` and `sort`."""

from kubectl_pool.model.reports import PodItem
from kubectl_pool.output.formats.table import field
from kubectl_pool.output.formats.views import View, tabular

_WIDE = [field("WORKLOAD"), field("SERVICES"), field("HOST-PORTS"), field("PINNED-TO")]


def _name(item: PodItem) -> str:
    return f"pod/{item.name}"


LIST = View(
    "ListReport",
    PodItem,
    tabular(
        [field(header) for header in ("NAMESPACE", "NAME", "PHASE", "NODE", "HOME", "HOST", "STANDING")],
        [field("PRIORITY"), *_WIDE],
    ),
    _name,
)
SORT = View(
    "SortReport",
    PodItem,
    tabular(
        [field(header) for header in ("POOL", "RANK", "NAMESPACE", "NAME", "HOME", "STANDING", "PRIORITY", "NODE")],
        [field("PHASE"), *_WIDE],
    ),
    _name,
)
