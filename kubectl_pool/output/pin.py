"""How the plans and results of `pin` and `unpin` look."""

from kubectl_pool.core.kinds import kind_of
from kubectl_pool.model.pin_plan import ChangeItem, Rollout
from kubectl_pool.model.reports import Report
from kubectl_pool.output.formats.table import Column, field
from kubectl_pool.output.formats.views import Style, View, tabular


def workload_name(item: ChangeItem) -> str:
    return f"{kind_of({'apiVersion': item.api_version, 'kind': item.kind, 'metadata': {}})}/{item.name}"


def _detail(item: ChangeItem) -> str:
    return item.reason if item.rollout is Rollout.STALLED or not item.changes else "; ".join(item.changes)


def _text(report: Report[ChangeItem], style: Style) -> str:
    in_files = any(item.file for item in report.items)
    columns = [field("NAMESPACE"), Column("NAME", workload_name), field("OUTCOME"), field("TARGET")]
    columns += [field("MODE"), field("POLICY")] if style.format == "wide" else []
    return tabular([*columns, field("FILE" if in_files else "RESTARTS"), Column("DETAIL", _detail)])(report, style)


PIN = View("PinReport", ChangeItem, _text, workload_name)
UNPIN = View("UnpinReport", ChangeItem, _text, workload_name)
