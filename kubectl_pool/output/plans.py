"""How the plans and results of `pin` and `unpin` look."""

from kubectl_pool.core.kinds import kind_of
from kubectl_pool.model.plan import ChangeItem, Rollout
from kubectl_pool.output.table import Column, field
from kubectl_pool.output.views import View, tabular


def workload_name(item: ChangeItem) -> str:
    return f"{kind_of({'apiVersion': item.api_version, 'kind': item.kind, 'metadata': {}})}/{item.name}"


def _detail(item: ChangeItem) -> str:
    return item.reason if item.rollout is Rollout.STALLED or not item.changes else "; ".join(item.changes)


_TEXT = tabular(
    [
        field("NAMESPACE"),
        Column("NAME", workload_name),
        field("OUTCOME"),
        field("TARGET"),
        field("RESTARTS"),
        Column("DETAIL", _detail),
    ],
    [field("MODE"), field("POLICY")],
)
PIN = View("PinReport", ChangeItem, _TEXT, workload_name)
UNPIN = View("UnpinReport", ChangeItem, _TEXT, workload_name)
