"""What `validate` and `check` do with their findings."""

from dataclasses import replace

from kubectl_pool.cli.flags.findings import FindingFlags
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say
from kubectl_pool.model.findings import Finding
from kubectl_pool.model.reports import Report
from kubectl_pool.output.findings import summary
from kubectl_pool.output.formats.views import View


def show_findings(run: Invocation, view: View, report: Report[Finding], flags: FindingFlags) -> int:
    """Prints the findings that are not ignored, and returns the exit code."""
    report = replace(report, items=[item for item in report.items if item.code not in flags.ignore])
    run.show(view, report)
    if run.style.is_table:
        say(f"{summary(report)}{run.with_rules}.")
    return int(any(flags.fails_on(item.severity) for item in report.items))
