"""What `validate` and `check` share: the flags that say which findings count, and how those are shown."""

from dataclasses import dataclass, replace
from typing import Literal

import click

from kubectl_pool.cli.flags.group import FlagGroup
from kubectl_pool.cli.flags.values import one_of
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say
from kubectl_pool.model.findings import Finding, FindingCode, Severity
from kubectl_pool.model.reports import Report
from kubectl_pool.output.findings import summary
from kubectl_pool.output.formats.views import View


@dataclass(frozen=True)
class FindingFlags:
    """Which findings to show, and which of them make the command fail."""

    fail_on: Severity | Literal["never"]
    ignore: tuple[FindingCode, ...]

    def fails_on(self, severity: Severity) -> bool:
        worst_first = list(Severity)
        return self.fail_on != "never" and worst_first.index(severity) <= worst_first.index(self.fail_on)


FINDINGS = FlagGroup(
    "flags",
    FindingFlags,
    [
        click.option(
            "--fail-on",
            type=one_of([*Severity, "never"]),
            default="error",
            metavar="SEVERITY",
            help="Exit 1 at or above this: error (the default), warning, info or never",
        ),
        click.option(
            "--ignore",
            multiple=True,
            type=one_of([code for code in FindingCode if code is not FindingCode.INVALID_RULE]),
            metavar="CODE",
            help="Leave out the findings with this code; repeatable",
        ),
    ],
)


def show_findings(run: Invocation, view: View, report: Report[Finding], flags: FindingFlags) -> int:
    """Prints the findings that are not ignored, and returns the exit code."""
    report = replace(report, items=[item for item in report.items if item.code not in flags.ignore])
    run.show(view, report)
    if run.style.is_table:
        say(f"{summary(report)}{run.with_rules}.")
    return int(any(flags.fails_on(item.severity) for item in report.items))
