"""The table of the plans and results of `pin` and `unpin`."""

from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workloads.table import USUAL_PATHS
from kubectl_pool.model.messages import Message
from kubectl_pool.model.pin_plan import ChangeItem, PinPlan, RolloutResult
from kubectl_pool.model.reports import Report
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column, field, namespaced_table
from kubectl_pool.output.formats.views import View
from kubectl_pool.output.outcomes import outcome_column
from kubectl_pool.text.wording import counted


def workload_name(item: ChangeItem) -> str:
    return f"{kind_of({'apiVersion': item.api_version, 'kind': item.kind, 'metadata': {}})}/{item.name}"


def describe_pins(plan: PinPlan) -> str | None:
    """Returns what the plan would do, as in "change 1 workload and restart 3 pods", or None if it would do nothing."""
    restarts = [change.restarts for change in plan.changes if change.writes]
    known = counted(sum(count for count in restarts if count is not UNKNOWN), "pod")
    pods = "an unknown number of pods" if UNKNOWN in restarts else known
    workloads = sum(bool(each.writing) for each in plan.objects)
    return f"change {counted(workloads, 'workload')} and restart {pods}" if restarts else None


def _detail(item: ChangeItem) -> str | Message:
    return item.reason if item.rollout is RolloutResult.STALLED or not item.changes else "; ".join(item.changes)


def _text(report: Report[ChangeItem], style: Style) -> str:
    in_files = any(item.file for item in report.items)
    columns = [field("NAMESPACE"), Column("NAME", workload_name), outcome_column(report, style), field("TARGET")]
    columns += [field("MODE"), field("POLICY")] if style.format == "wide" else []
    columns += [field("FILE" if in_files else "RESTARTS"), Column("DETAIL", _detail, is_prose=True)]
    if any(item.template not in (None, *USUAL_PATHS) for item in report.items):
        # Programs read the other two layouts by position, so there a new column goes last.
        columns.insert(2 if style.is_for_people else len(columns), field("TEMPLATE"))
    return namespaced_table(columns, report, style)


PIN = View("PinReport", ChangeItem, _text, workload_name, added_fields=("code", "template"))
UNPIN = View("UnpinReport", ChangeItem, _text, workload_name, added_fields=("code", "template"))
