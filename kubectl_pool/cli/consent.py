"""Runs a command that changes the cluster: it shows the plan, asks the user, and shows the result."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Generic, TypeVar

import click

from kubectl_pool.cli.flags.writing import WriteFlags
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.signals import INTERRUPTED, stopping_gracefully
from kubectl_pool.cli.terminal import say
from kubectl_pool.core.times import Clock
from kubectl_pool.model.enforce_plan import EnforcePlan
from kubectl_pool.model.pin_plan import PinPlan
from kubectl_pool.model.queue_plan import AdmitPlan
from kubectl_pool.model.reclaim_plan import ReclaimPlan
from kubectl_pool.operations.write.sequence import Decision, DryRun, Ending, WritingOperation
from kubectl_pool.operations.write.stop import Stop
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.views import View, render

PlanT = TypeVar("PlanT", PinPlan, ReclaimPlan, EnforcePlan, AdmitPlan)


@dataclass(frozen=True)
class Presentation(Generic[PlanT]):
    """How one command's plans are shown."""

    view: View
    if_empty: str
    """What is said in place of an empty table."""
    describe: Callable[[PlanT], str | None]
    """Returns what a plan would do, as in "evict 2 pods and place 1", or None if it would write nothing."""


@dataclass(frozen=True)
class TerminalUser(Generic[PlanT]):
    """The user at the terminal, who has consented in advance if `yes` is set."""

    run: Invocation
    presentation: Presentation[PlanT]
    yes: bool

    def confirm(self, plan: PlanT) -> Decision:
        self.run.warn(preview := plan.report(dry_run=True))
        doing, where = self.presentation.describe(plan), self.run.cluster.description + self.run.with_rules
        if doing is None:
            return Decision.APPROVED
        if self.yes:
            say(f"about to {doing} in {where}")
            return Decision.APPROVED
        if not sys.stdin.isatty():
            return Decision.NOT_ASKED
        say(f"the plan is to {doing} in {where}:")
        style = Style(terminal_width=self.run.style.terminal_width, to_repeat=self.run.style.to_repeat)
        click.echo(render(self.presentation.view, preview, style), err=True, nl=False)
        return Decision.APPROVED if click.confirm("Go ahead?", err=True) else Decision.DECLINED

    def tell(self, message: str) -> None:
        say(message)

    def interruptible(self) -> AbstractContextManager[Stop]:
        return stopping_gracefully()


def run_with_consent(
    run: Invocation, operation: WritingOperation[PlanT], flags: WriteFlags, presentation: Presentation[PlanT]
) -> int:
    """Runs the operation, prints how it ended, and returns the exit code."""
    if run.snapshots and (flags.yes or flags.dry_run is DryRun.SERVER):
        raise click.UsageError(f"{'--yes' if flags.yes else '--dry-run=server'} needs a live cluster, not --snapshot")
    plan, ending = operation.run(run.cluster, flags.dry_run, TerminalUser(run, presentation, flags.yes), Clock())
    if ending is Ending.DECLINED:
        say("nothing was changed")
        return 1
    report = plan.report(dry_run=ending in (Ending.DRY_RUN, Ending.NOT_ASKED))
    run.show(presentation.view, report, if_empty=presentation.if_empty)
    doing, where = presentation.describe(plan), run.cluster.description + run.with_rules
    if ending is Ending.NOT_ASKED:
        say(f"error: nothing was changed: there is no terminal to ask on; pass --yes to {doing} in {where}")
        return 2
    if ending is Ending.DRY_RUN:
        say(f"dry run: would {doing or 'change nothing'} in {where}")
    return INTERRUPTED if ending is Ending.INTERRUPTED else int(plan.failed)
