"""The command `validate`."""

from collections.abc import Callable

from kubectl_pool.engine.reports.findings.lint import lint
from kubectl_pool.model.findings import Finding, FindingCode, finding, worst_first
from kubectl_pool.model.reports import Report
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.rulefile.problems import RulesError


def validate(load: Callable[[], RuleSet]) -> Report[Finding]:
    try:
        return Report(worst_first(lint(load())))
    except RulesError as error:
        return Report(
            [finding(FindingCode.INVALID_RULE, p.kind, "", p.name, p.message, p.location) for p in error.problems]
        )
