"""What `validate` and `check` share: which findings count, and the exit code."""

from dataclasses import replace

import click

from kubectl_pool.cli.flags import shared as options
from kubectl_pool.cli.flags.values import one_of
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say
from kubectl_pool.model.findings import Finding, FindingCode, Severity
from kubectl_pool.model.reports import Report
from kubectl_pool.output.findings import summary
from kubectl_pool.output.formats.views import View

FLAGS = [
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
    *options.output(options.REVIEW_FORMATS),
    options.RULES,
]


def conclude(run: Invocation, view: View, report: Report[Finding]) -> int:
    report = replace(report, items=[item for item in report.items if item.code not in run.options["ignore"]])
    run.show(view, report)
    if run.style.is_table:
        say(f"{summary(report)}.")
    severities, threshold = list(Severity), run.options["fail_on"]
    failing = severities[: severities.index(threshold) + 1] if threshold in severities else []
    return int(any(item.severity in failing for item in report.items))
