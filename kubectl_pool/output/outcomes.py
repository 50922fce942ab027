"""The column that says what a change has done or, in a dry run, would do."""

from typing import Any

from kubectl_pool.model.enforce_plan import PolicyOutcome
from kubectl_pool.model.pin_plan import Outcome
from kubectl_pool.model.queue_plan import AdmitOutcome
from kubectl_pool.model.reclaim_plan import StepOutcome
from kubectl_pool.model.reports import Report
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column

_IN_A_DRY_RUN = {
    Outcome.PINNED: "Would pin",
    Outcome.UNPINNED: "Would unpin",
    Outcome.FAILED: "Would fail",
    StepOutcome.PLACED: "Would place",
    StepOutcome.EVICTED: "Would evict",
    AdmitOutcome.ADMITTED: "Would admit",
    PolicyOutcome.CREATED: "Would create",
    PolicyOutcome.UPDATED: "Would update",
    PolicyOutcome.DELETED: "Would delete",
}


def outcome_column(report: Report[Any], style: Style) -> Column:
    words = _IN_A_DRY_RUN if report.dry_run and style.is_for_people else {}
    return Column("OUTCOME", lambda item: words.get(item.outcome, item.outcome))
