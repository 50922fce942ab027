"""Runs the process that stays running, with its log, its signals and its listener."""

from datetime import UTC, datetime

import click

from kubectl_pool.cli.flags.resident import ResidentFlags
from kubectl_pool.cli.flags.writing import WriteFlags
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.listener import Pages, serve
from kubectl_pool.cli.signals import INTERRUPTED, stopping_gracefully
from kubectl_pool.cli.terminal import PROGRESS, say
from kubectl_pool.cli.watch import save_memory_from_now_on
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.core.times import Clock
from kubectl_pool.model.resident import Duties
from kubectl_pool.operations.resident.loop import Resident
from kubectl_pool.operations.write.run import Run
from kubectl_pool.operations.write.sequence import DryRun
from kubectl_pool.output.metrics import resident_metrics
from kubectl_pool.rulefile.following import FollowedRules


def check_flags_go_with_watch(run: Invocation, writing: WriteFlags, others: dict[str, object]) -> None:
    """`others` are the command's own flags that do not, each with its value."""
    unfit = {
        "--snapshot": run.snapshots,
        "--dry-run": writing.dry_run is not DryRun.NONE,
        "an output format": run.style.format or run.style.query,
    }
    if flag := next((flag for flag, is_given in (unfit | others).items() if is_given), None):
        raise click.UsageError(f"--watch acts on a live cluster and prints only a log, so it does not go with {flag}")
    if not writing.yes:
        raise click.UsageError("--watch acts without asking, so it needs --yes")


def stay_running(run: Invocation, flags: ResidentFlags, duties: Duties) -> int:
    assert isinstance(run.cluster, LiveCluster)
    save_memory_from_now_on()
    PROGRESS.turn_off()
    _log(f"starting{run.with_rules}")
    if not (rules := FollowedRules(run.rule_files)).can_follow:
        _log("warning: the rules are not in files, so changes to them will not be taken up")
    with stopping_gracefully() as stop:
        resident = Resident(run.cluster, rules, duties, flags.state_namespace, Run(stop, _log, Clock()))
        if flags.listen:
            _log(f"listening on port {serve(*flags.listen, _pages(resident))}")
        resident.run()
    return INTERRUPTED


def _pages(resident: Resident) -> Pages:
    return {
        "/healthz": lambda: (True, "ok\n") if resident.is_alive else (False, "the loop is stuck\n"),
        # Anyone who can reach the port may read this, so the causes are left to the log.
        "/readyz": lambda: (True, "ok\n") if resident.is_ready else (False, "not ready; the log says why\n"),
        "/metrics": lambda: (True, resident_metrics(resident.observations())),
    }


def _log(line: str) -> None:
    say(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {line}")
