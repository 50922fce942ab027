"""The flags of `validate` and `check`, which say which findings count."""

from dataclasses import dataclass
from typing import Literal

import click

from kubectl_pool.cli.flags.group import FlagGroup
from kubectl_pool.cli.flags.values import one_of
from kubectl_pool.model.findings import FindingCode, Severity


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
