"""The output of `validate` and `check`."""

from collections import Counter
from functools import partial

from kubectl_pool.model.findings import Finding, Severity
from kubectl_pool.model.reports import Report
from kubectl_pool.model.rules import Location
from kubectl_pool.output.advice import notices, spelt_out
from kubectl_pool.output.formats.review import github_annotation, markdown_code, markdown_report, markdown_text
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column, field, table
from kubectl_pool.output.formats.views import View
from kubectl_pool.text.wording import counted

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}


def summary(report: Report[Finding]) -> str:
    counts = Counter(item.severity for item in report.items)
    return (
        ", ".join(
            counted(counts[each], "notice" if each is Severity.INFO else each) for each in Severity if counts[each]
        )
        or "No findings"
    )


def _object(item: Finding) -> str:
    return "/".join(filter(None, ((item.kind or "").lower(), item.name)))


def _object_and_template(item: Finding) -> str:
    return _object(item) + (f":{item.template}" if item.template else "")


def _rule(item: Finding) -> str:
    return str(Location(item.file, item.line or 0)) if item.file else ""


def _where(item: Finding) -> str:
    return _object_and_template(item) + (f" in {item.namespace}" if item.namespace else "")


def _text(report: Report[Finding], style: Style) -> str:
    namespaces = [field("NAMESPACE")] if any(item.namespace for item in report.items) else []
    columns = [
        field("SEVERITY"),
        field("CODE"),
        *namespaces,
        Column("OBJECT", _object_and_template),
        Column("RULE", _rule),
    ]
    return table([*columns, field("MESSAGE", is_prose=True)], report.items, style)


def _markdown(command: str, report: Report[Finding]) -> str:
    rows = [
        [
            item.severity,
            item.code,
            markdown_code(_where(item)),
            markdown_code(_rule(item)),
            markdown_text(spelt_out(item.message)),
        ]
        for item in report.items
    ]
    header = ("Severity", "Code", "Object", "Rule", "Message")
    return markdown_report(f"kubectl pool {command}", f"{summary(report)}.", notices(report), header, rows)


def _github(report: Report[Finding]) -> str:
    return "".join(
        github_annotation(
            _LEVELS[item.severity],
            item.code,
            f"{_where(item)}: {spelt_out(item.message)}".lstrip(": "),
            *((item.manifest, None) if item.manifest else (item.file, item.line)),
        )
        for item in report.items
    )


VALIDATE, CHECK = (
    View(
        f"{command.title()}Report",
        Finding,
        _text,
        _object,
        {"markdown": partial(_markdown, command), "github": _github},
        added_fields=("template", "manifest"),
    )
    for command in ("validate", "check")
)
