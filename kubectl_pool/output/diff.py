"""The output of `diff`: a summary, and then the differences, with the pods of each workload as one row."""

from collections import Counter
from typing import NamedTuple

from kubectl_pool.core.pods.requests import amount_text
from kubectl_pool.model.differences import Difference, PinEffect
from kubectl_pool.model.reports import Report
from kubectl_pool.output.advice import notices
from kubectl_pool.output.amounts import amount_cell
from kubectl_pool.output.formats.review import github_annotation, markdown_code, markdown_report, markdown_text
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column, cell, field, table
from kubectl_pool.output.formats.views import View
from kubectl_pool.text.wording import counted

_OTHER_RULES = ("PodOrder", "PinPolicy", "WorkloadKind")
_EFFECTS_ON_A_POOL = ("nodes", "firstToEvict")
_EFFECTS = {
    PinEffect.PINNED: "pin would pin it",
    PinEffect.MOVED: "pin would move it",
    PinEffect.RESTARTED: "pin would renew its pin",
    PinEffect.UNPINNED: "unpin --orphans would unpin it",
    PinEffect.REFUSED: "pin would refuse it",
}


class _Row(NamedTuple):
    namespace: str | None
    subject: str
    field: str
    before: str
    after: str
    note: str
    file: str | None
    line: int | None

    @property
    def where(self) -> str:
        return self.subject + (f" in {self.namespace}" if self.namespace else "")


def _summary(report: Report[Difference]) -> str:
    return f"This {'; '.join(effects)}." if (effects := _effects(report)) else "No differences."


def _effects(report: Report[Difference]) -> list[str]:
    def count(kind: str, *fields: str) -> int:
        return len(
            {(i.namespace, i.name) for i in report.items if i.kind == kind and i.field.partition(".")[0] in fields}
        )

    def added_and_removed(kind: str, noun: str) -> list[tuple[str, str, int]]:
        exists = [item.after for item in report.items if (item.kind, item.field) == (kind, "exists")]
        return [("adds", noun, exists.count(True)), ("removes", noun, exists.count(False))]

    def jobs_that_start(starts: bool) -> int:
        return len({(i.namespace, i.workload) for i in report.items if i.field == "starts" and i.after is starts})

    waiting = [item for item in report.items if item.field == "openPools"]
    return [
        f"{text} {counted(number, noun)}"
        for text, noun, number in (
            ("repairs", "invalid rule", sum(item.field == "valid" for item in report.items)),
            *added_and_removed("Pool", "pool"),
            *(each for kind in _OTHER_RULES for each in added_and_removed(kind, f"{kind} rule")),
            ("edits", "rule", len({(item.kind, item.name) for item in report.items if _is_edit(item)})),
            ("changes the pool of", "node", count("Node", "pool")),
            ("changes the capacity of", "pool", count("Pool", "allocatable")),
            *added_and_removed("Team", "team"),
            ("changes the guarantees or limits of", "team", count("Team", "guaranteed", "limit")),
            ("changes the home of", "pod", count("Pod", "home")),
            ("changes the standing of", "pod", count("Pod", "standing")),
            ("changes the pools that are open to", "waiting pod", len(waiting)),
            ("leaves no pool open to", "waiting pod", sum(item.after == [] for item in waiting)),
            ("starts", "waiting job", jobs_that_start(True)),
            ("holds back", "waiting job", jobs_that_start(False)),
            ("changes the team of", "pod", count("Pod", "team")),
            ("changes the share of", "pod", count("Pod", "share")),
            ("lets reclaim evict", "more pod", sum(i.field == "evictable" and i.after is True for i in report.items)),
            ("changes who is evicted first in", "pool", count("Pool", "firstToEvict")),
            (
                "changes the pin of",
                "workload",
                len({(i.namespace, _name(i)) for i in report.items if i.field == "pin"}),
            ),
            ("restarts", "pod", sum(item.restarts for item in report.items if isinstance(item.restarts, int))),
        )
        if number
    ]


def _is_edit(item: Difference) -> bool:
    """Whether the item is about a field that is written in a rule."""
    is_effect = item.field in _EFFECTS_ON_A_POOL or item.field.startswith("allocatable.") or item.pool
    return item.kind in ("Pool", "Team", *_OTHER_RULES) and item.field not in ("exists", "valid") and not is_effect


def _rule_cell(name: str, value: object, other: object) -> str:
    """Of matchers and shares, which are long, it shows only those that the other version lacks."""
    if not isinstance(value, list):
        return "<any>" if value is None and name in ("lendTo", "borrowFrom") else cell(value)
    if name in ("pods", "shares") and isinstance(other, list):
        return cell("; ".join(each for each in value if each not in other))
    return f"[{', '.join(value)}]"


def _rows(report: Report[Difference]) -> list[_Row]:
    rows = Counter(_row(item) for item in report.items)
    of_pods = {_row(item) for item in report.items if item.workload}
    merged = [row._replace(note=counted(count, "pod")) if row in of_pods else row for row, count in rows.items()]
    return sorted(merged, key=lambda row: (row.namespace, row.subject) if row.namespace else ("", ""))


def _row(item: Difference) -> _Row:
    before, after, note = cell(item.before), cell(item.after), ""
    if item.field == "nodes" or item.field.startswith("allocatable."):
        resource, change = item.field.partition(".")[2], round(item.after - item.before, 3)
        before, after = amount_text(resource, item.before), amount_text(resource, item.after)
        note = ("+" if change > 0 else "") + amount_text(resource, change)
    elif _is_edit(item) or item.field == "openPools":
        before, after = _rule_cell(item.field, item.before, item.after), _rule_cell(item.field, item.after, item.before)
    elif item.pool:
        before, after = (amount_cell(item.field.partition(".")[2], each) for each in (item.before, item.after))
        note = f"in pool {item.pool}"
    elif item.effect:
        note = _effect_in_words(item)
    subject = (item.workload or _name(item)) + (f":{item.template}" if item.template else "")
    return _Row(item.namespace, subject, item.field, before, after, note, item.file, item.line)


def _effect_in_words(item: Difference) -> str:
    assert item.effect
    if item.restarts == 0:
        return _EFFECTS[item.effect]
    pods = counted(item.restarts, "pod") if isinstance(item.restarts, int) else "an unknown number of pods"
    return f"{_EFFECTS[item.effect]}, which restarts {pods}"


def _name(item: Difference) -> str:
    return f"{item.kind.lower()}/{item.name}"


def _text(report: Report[Difference], style: Style) -> str:
    columns = [field("NAMESPACE"), field("OBJECT", "subject"), field("FIELD")]
    columns += (field(header, is_prose=True) for header in ("BEFORE", "AFTER"))
    note = Column("NOTE", lambda row: row.note or "-", is_prose=True)
    body = table([*columns, note], _rows(report), style)
    summary = [_summary(report)]
    if style.is_for_people and len(summary[0]) > style.width:
        summary = ["This:", *(f"  - {each}" for each in _effects(report))]
    return "\n".join([*summary, "", body]) if style.headers else body


def _markdown(report: Report[Difference]) -> str:
    rows = [
        [*map(markdown_code, (row.where, row.field, row.before, row.after)), markdown_text(row.note)]
        for row in _rows(report)
    ]
    header = ("Object", "Field", "Before", "After", "Note")
    return markdown_report("kubectl pool diff", _summary(report), notices(report), header, rows)


def _github(report: Report[Difference]) -> str:
    def message(row: _Row) -> str:
        return f"{row.where}: {row.field} goes from {row.before} to {row.after}" + (
            f" ({row.note})" if row.note else ""
        )

    return "".join(
        github_annotation("notice", "kubectl pool diff", message(row), row.file, row.line) for row in _rows(report)
    )


DIFF = View(
    "DiffReport",
    Difference,
    _text,
    _name,
    {"markdown": _markdown, "github": _github},
    added_fields=("template", "pool"),
)
