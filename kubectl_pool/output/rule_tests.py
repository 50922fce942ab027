"""The output of `test`."""

from kubectl_pool.model.reports import Report
from kubectl_pool.model.rule_tests import RuleTestItem
from kubectl_pool.model.rules import Location
from kubectl_pool.output.advice import notices
from kubectl_pool.output.formats.review import github_annotation, markdown_code, markdown_report, markdown_text
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import Column, field, table
from kubectl_pool.output.formats.views import View
from kubectl_pool.text.escaping import printable
from kubectl_pool.text.wording import counted


def rule_tests_summary(report: Report[RuleTestItem]) -> str:
    failed = sum(not item.passed for item in report.items)
    tests = counted(len(report.items), "test")
    return f"{failed} of {tests} failed." if failed else f"{tests} passed."


def _text(report: Report[RuleTestItem], style: Style) -> str:
    result = Column("RESULT", lambda item: "Passed" if item.passed else "Failed")
    columns = [field("NAME"), result, Column("FILE", lambda item: str(Location(item.file, item.line)))]
    return table(columns, report.items, style) + (
        f"\n{failures}" if style.headers and (failures := failures_text(report)) else ""
    )


def failures_text(report: Report[RuleTestItem]) -> str:
    lines = (f"{Location(item.file, each.line)}: {each.message}" for item in report.items for each in item.failures)
    return "".join(f"{printable(line)}\n" for line in lines)


def _markdown(report: Report[RuleTestItem]) -> str:
    rows = [
        [markdown_code(item.name), markdown_code(str(Location(item.file, each.line))), markdown_text(each.message)]
        for item in report.items
        for each in item.failures
    ]
    return markdown_report(
        "kubectl pool test", rule_tests_summary(report), notices(report), ("Test", "Line", "Failure"), rows
    )


def _github(report: Report[RuleTestItem]) -> str:
    return "".join(
        github_annotation("error", f"RuleTest {item.name}", each.message, item.file, each.line)
        for item in report.items
        for each in item.failures
    )


RULE_TESTS = View(
    "TestReport", RuleTestItem, _text, lambda item: f"ruletest/{item.name}", {"markdown": _markdown, "github": _github}
)
