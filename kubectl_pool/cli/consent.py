"""Nothing is written to a cluster without the user's consent."""

import sys
from typing import Any, Protocol

import click

from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.model.reports import Report
from kubectl_pool.output.formats.views import Style, View, render


class Proposal(Protocol):
    @property
    def failed(self) -> bool: ...

    def report(self, *, dry_run: bool) -> Report[Any]: ...


class Consent:
    def __init__(self, run: Invocation, view: View, if_empty: str) -> None:
        self._run, self._view, self._if_empty = run, view, if_empty
        dry_run, yes = run.options["dry_run"], run.options["yes"]
        if run.offline and (yes or dry_run == "server"):
            raise click.UsageError(f"{'--yes' if yes else '--dry-run=server'} needs a live cluster, not --snapshot")
        self._is_dry_run = run.offline or dry_run in ("client", "server")
        self.server: LiveCluster | None = None
        """The cluster, unless the run is to send it no write at all, not even one marked as a dry run."""
        if isinstance(run.cluster, LiveCluster) and dry_run != "client":
            self.server = run.cluster

    def withheld(self, plan: Proposal, doing: str | None) -> int | None:
        """None if the plan may be carried out, or else the exit code. `doing` is None if it would write nothing."""
        run, where = self._run, self._run.cluster.description
        if self._is_dry_run:
            code = self.conclude(plan, dry_run=True)
            say(f"dry run: would {doing or 'change nothing'} in {where}")
            return code
        run.warn(preview := plan.report(dry_run=True))
        if doing is None:
            return None
        if run.options["yes"]:
            say(f"about to {doing} in {where}")
            return None
        if not sys.stdin.isatty():
            self.conclude(plan, dry_run=True)
            say(f"error: nothing was changed: there is no terminal to ask on; pass --yes to {doing} in {where}")
            return 2
        say(f"the plan is to {doing} in {where}:")
        click.echo(render(self._view, preview, Style()), err=True, nl=False)
        if click.confirm("Go ahead?", err=True):
            return None
        say("nothing was changed")
        return 1

    def conclude(self, plan: Proposal, *, dry_run: bool = False) -> int:
        self._run.show(self._view, plan.report(dry_run=dry_run), if_empty=self._if_empty)
        return int(plan.failed)
