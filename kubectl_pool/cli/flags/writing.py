"""The flags of the commands that change something."""

from dataclasses import dataclass

import click

from kubectl_pool.cli.flags.group import Decorator, FlagGroup
from kubectl_pool.cli.flags.values import Parsed, one_of
from kubectl_pool.core.times import parse_duration
from kubectl_pool.operations.write.sequence import DryRun


@dataclass(frozen=True)
class WriteFlags:
    """Whether to write at all, and whether to ask first."""

    yes: bool
    dry_run: DryRun


def timeout_option(what: str) -> Decorator:
    text = f"How long to wait for {what}; 0 waits for ever (default: 5m)"
    return click.option("--timeout", type=Parsed("duration", parse_duration), default="5m", help=text)


WRITING = FlagGroup(
    "writing",
    WriteFlags,
    [
        click.option("-y", "--yes", is_flag=True, help="Do not ask before writing"),
        click.option(
            "--dry-run",
            type=one_of((DryRun.CLIENT, DryRun.SERVER, DryRun.NONE)),
            default=DryRun.NONE,
            metavar="[=client|server]",
            help="Stop at the plan; with server, have the API server check it too",
        ),
    ],
)
