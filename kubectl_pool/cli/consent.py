"""Nothing is written to a cluster without the user's consent."""

import sys
from enum import Enum, auto

import click

from kubectl_pool.cli.invocation import Invocation


class Consent(Enum):
    CLIENT_DRY_RUN = auto()
    SERVER_DRY_RUN = auto()
    GIVEN = auto()
    ASK = auto()
    CANNOT_ASK = auto()


def consent_of(run: Invocation) -> Consent:
    dry_run, yes = run.options["dry_run"], run.options["yes"]
    if run.offline and (yes or dry_run == "server"):
        raise click.UsageError(f"{'--yes' if yes else '--dry-run=server'} needs a live cluster, not --snapshot")
    if run.offline or dry_run == "client":
        return Consent.CLIENT_DRY_RUN
    if dry_run == "server":
        return Consent.SERVER_DRY_RUN
    if yes:
        return Consent.GIVEN
    return Consent.ASK if sys.stdin.isatty() else Consent.CANNOT_ASK


def agrees(preview: str, question: str) -> bool:
    click.echo(preview, err=True, nl=False)
    return click.confirm(question, err=True)
