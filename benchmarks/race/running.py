"""Runs races, each in a process and on a control plane of its own."""

import multiprocessing
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks.race import objects
from benchmarks.race.kueue import Kueue
from benchmarks.race.measuring import Figures, measure
from benchmarks.race.races import Race, Runner
from tests.e2e.control_plane import ControlPlane
from tests.e2e.resident import Copy
from tests.plugin import Plugin

# Every runner gets this long to see the nodes before the first job.
SETTLE_SECONDS = 5
# Starting and stopping take far less than this, even if the control plane must be installed first.
SETUP_SECONDS = 900


def run_side_by_side(races: list[Race], at_once: int, kueue: Kueue | None) -> dict[Race, Figures]:
    """A race that fails is reported on stderr and left out, so that the others' figures are not lost."""
    results = {}
    with multiprocessing.get_context("spawn").Pool(at_once, _ignore_ctrl_c) as workers:
        outcomes = workers.imap_unordered(partial(_try_race, kueue=kueue), races)
        for _ in races:
            race, figures = outcomes.next(timeout=2 * races[0].seconds + SETUP_SECONDS)
            if figures:
                results[race] = figures
    return results


def _ignore_ctrl_c() -> None:
    """Ctrl-C is left to the parent, which then stops each worker with SIGTERM."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _exit_cleanly(*_: object) -> None:
    """A worker must stop what its race has started, and a second signal must not interrupt that."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit()


def _try_race(race: Race, kueue: Kueue | None) -> tuple[Race, Figures | None]:
    signal.signal(signal.SIGTERM, _exit_cleanly)
    try:
        figures = _run_race(race, kueue)
    except Exception:
        print(f"failed: {race}\n{traceback.format_exc()}", file=sys.stderr, flush=True)
        return race, None
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    print(f"finished: {race}", file=sys.stderr, flush=True)
    return race, figures


def _run_race(race: Race, kueue: Kueue | None) -> Figures:
    with tempfile.TemporaryDirectory() as folder, ControlPlane(folder) as plane:
        for each in objects.cluster(race.scenario):
            plane.admin.create(each)
        with _started_runner(plane, race, kueue) as is_alive:
            time.sleep(SETTLE_SECONDS)
            return measure(plane, race, is_alive)


@contextmanager
def _started_runner(plane: ControlPlane, race: Race, kueue: Kueue | None) -> Iterator[Callable[[], bool]]:
    """The context gives a function that tells whether the runner's own process, if it has one, is still alive."""
    match race.runner:
        case Runner.SCHEDULER:
            yield lambda: True
        case Runner.KUEUE:
            assert kueue
            with kueue.running(plane, race) as process:
                yield lambda: process.poll() is None
        case Runner.ADMIT:
            plugin = Plugin(plane.folder, KUBECONFIG=str(plane.kubeconfig))
            plugin.rules(*objects.rules(race.scenario))
            with Copy(plugin, "admit", "--watch", "--yes") as copy:
                copy.await_line("now the leader")
                yield lambda: copy.process.poll() is None
