"""The tables of `queue` and `admit`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from kubectl_pool.core.kinds import typed_name
from kubectl_pool.core.pods.requests import amount_text
from kubectl_pool.model.queue_plan import AdmitItem, AdmitOutcome, AdmitPlan, QueueCause, QueueItem
from kubectl_pool.model.reports import Report
from kubectl_pool.output.amounts import amounts_text
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column, field, namespaced_table, table
from kubectl_pool.output.formats.views import View
from kubectl_pool.output.formats.width import paragraph
from kubectl_pool.output.outcomes import outcome_column
from kubectl_pool.text.escaping import printable
from kubectl_pool.text.wording import counted, duration_text, listed

_MOST_ROWS, _FEWEST_ROWS_OF_A_POOL = 16, 4


def _queue_text(report: Report[QueueItem], style: Style) -> str:
    shown, notes = _one_screen(report.items) if style.is_for_people else (report.items, [])
    columns = [field("POOL"), field("POSITION"), field("NAMESPACE"), field("NAME"), field("TEAM"), field("SHARE")]
    columns += [
        field("PODS"),
        Column("REQUESTS", _devices if style.is_for_people else lambda item: amounts_text(item.requests)),
        Column("WAITED", lambda item: duration_text(item.waiting_seconds)),
        field("CAUSE"),
        Column("STARTS-BY", lambda item: _start(item, report, style)),
    ]
    if style.is_for_people:
        always_empty = {"TEAM": "team", "SHARE": "share"}
        columns = [
            c for c in columns if c.header not in always_empty or any(isinstance(c.value(i), str) for i in shown)
        ]
        notes += (f"{item.name}: {item.reason}." for item in _worth_a_sentence(shown))
    else:
        columns.append(field("REASON"))
    text = namespaced_table(columns, replace(report, items=shown), style)
    return text + ("\n" + "".join(paragraph(printable(note), style.width) for note in notes) if notes else "")


def _one_screen(items: Sequence[QueueItem]) -> tuple[list[QueueItem], list[str]]:
    """Returns the first rows of each queue and those whose start is known, and a sentence about the other jobs.

    The jobs of one workload that wait alike share a row, at the position of the first.
    """
    pools: dict[object, dict[object, list[QueueItem]]] = {}
    for item in items:
        key = item.namespace, item.name, item.share, item.cause, item.starts_by
        pools.setdefault(item.pool, {}).setdefault(key, []).append(item)
    most = max(_MOST_ROWS // len(pools), _FEWEST_ROWS_OF_A_POOL)
    shown, rest = list[QueueItem](), Counter[QueueCause]()
    for index, (first, *others) in (row for rows in pools.values() for row in enumerate(rows.values())):
        if index < most or first.starts_by:
            shown.append(msgspec.structs.replace(first, name=f"{first.name} x{len(others) + 1}") if others else first)
        else:
            rest[first.cause] += len(others) + 1
    causes = listed([f"{count} {cause}" for cause, count in rest.most_common()])
    return shown, [f"... and {counted(rest.total(), 'more job')}: {causes}; see -n, --team or -o wide."] if rest else []


def _worth_a_sentence(items: Sequence[QueueItem]) -> list[QueueItem]:
    """Returns the first job that waits for each cause, up to three."""
    first = {item.cause: item for item in reversed(items) if item.cause is not QueueCause.READY}
    return sorted(first.values(), key=items.index)[:3]


def _devices(item: QueueItem) -> str:
    devices = {name: amount for name, amount in item.requests.items() if "/" in name} or item.requests
    return ",".join(f"{amount_text(name, amount)} {name.rpartition('/')[2]}" for name, amount in devices.items())


def _start(item: QueueItem, report: Report[QueueItem], style: Style) -> str | None:
    if item.starts_by and style.is_for_people:
        return f"in {duration_text(max(round((item.starts_by - report.time).total_seconds()), 0))}"
    return f"{item.starts_by:%Y-%m-%dT%H:%M:%SZ}" if item.starts_by else None


def describe_admit(plan: AdmitPlan) -> str | None:
    """Returns what the plan would do, as in "admit 3 pods", or None if it would do nothing."""
    pods = sum(len(step.admissions) for step in plan.admitted)
    parts = [f"admit {counted(pods, 'pod')}"] if pods else []
    parts += [f"resume {listed(list(map(typed_name, plan.to_resume)))}"] if plan.to_resume else []
    parts += [f"clear the hold, once expired, on {', '.join(plan.expired_holds)}"] if plan.expired_holds else []
    return ", and ".join(parts) or None


def _admit_text(report: Report[AdmitItem], style: Style) -> str:
    columns = [field("NAMESPACE"), field("NAME"), outcome_column(report, style), field("POOL"), field("NODE")]
    rows = _alike_waiting_joined(report.items) if style.is_for_people else report.items
    return table([*columns, field("REASON", is_prose=True)], rows, style)


def _alike_waiting_joined(items: Sequence[AdmitItem]) -> list[AdmitItem]:
    """Returns the items with one for all the pods of a namespace that wait for the same reason."""
    alike: dict[object, list[AdmitItem]] = {}
    for index, item in enumerate(items):
        is_waiting = item.outcome is AdmitOutcome.WAITING
        alike.setdefault((item.namespace, item.pool, item.reason.text) if is_waiting else index, []).append(item)
    return [
        msgspec.structs.replace(first, name=f"{first.name} and {len(others)} more") if others else first
        for first, *others in alike.values()
    ]


QUEUE = View("QueueReport", QueueItem, _queue_text, lambda item: item.name)
ADMIT = View("AdmitReport", AdmitItem, _admit_text, lambda item: f"pod/{item.name}")
