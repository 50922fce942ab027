"""Submits a race's jobs on time, ends them on time, and measures how the pool is used meanwhile."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from benchmarks.race.jobs import TEAMS
from benchmarks.race.kubelets import Kubelets, Progress
from benchmarks.race.objects import manifest
from benchmarks.race.races import Race
from tests.e2e.control_plane import ControlPlane

SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Figures:
    """Times are in seconds, and a job that never started counts as having started when the race ended.

    `work` and `held_by_parts` are fractions of the pool's GPU time. A job does work only while all its pods run, and
    until then its GPUs are held by a part of a gang. A median is None if the race has no job of that size.
    """

    work: float
    held_by_parts: float
    most_held: float
    longest_wait: float
    small_wait: float | None
    large_wait: float | None
    never_started: float
    last_start: float


@dataclass
class Use:
    working_gpu_seconds: float = 0
    partial_gpu_seconds: float = 0
    most_held: int = 0

    def sample(self, jobs: list[Progress], seconds: float) -> None:
        held = dict.fromkeys(TEAMS, 0)
        for progress in jobs:
            gpus = progress.held_gpus
            held[progress.job.team] += gpus
            if progress.started:
                self.working_gpu_seconds += gpus * seconds
            else:
                self.partial_gpu_seconds += gpus * seconds
        self.most_held = max(self.most_held, *held.values())


def measure(plane: ControlPlane, race: Race, is_runner_alive: Callable[[], bool]) -> Figures:
    """GPU time counts for `race.seconds`, and waits for twice that. The race ends early once all jobs have started."""
    scenario = race.scenario
    jobs = [Progress(job) for job in scenario.jobs]
    unsubmitted, kubelets, use = deque(jobs), Kubelets(plane, jobs), Use()
    with kubelets.running() as watching:
        start = previous = now = time.monotonic()
        while now - start < 2 * race.seconds and not all(each.started for each in jobs) and not watching.done():
            if not is_runner_alive():
                raise RuntimeError(f"{race.runner} exited before the race was over")
            while unsubmitted and unsubmitted[0].job.arrival <= now - start:
                progress = unsubmitted.popleft()
                progress.submitted = time.monotonic()
                plane.admin.create(manifest(progress.job, race))
            use.sample(jobs, now - previous if now - start < race.seconds else 0)
            for progress in jobs:
                if not progress.has_ended and now - (progress.started or now) >= progress.job.runtime:
                    kubelets.finish(progress)
            time.sleep(SAMPLE_SECONDS)
            previous, now = now, time.monotonic()
        # The kubelets go on for a moment after this context, and a job that starts then is too late.
        return _figures(jobs, use, scenario.gpus * min(race.seconds, now - start), start, now)


def _figures(jobs: list[Progress], use: Use, gpu_seconds: float, start: float, end: float) -> Figures:
    waits = {each.job: (each.started or end) - (each.submitted or end) for each in jobs}
    small = [wait for job, wait in waits.items() if not job.is_large]
    large = [wait for job, wait in waits.items() if job.is_large]
    return Figures(
        work=use.working_gpu_seconds / gpu_seconds,
        held_by_parts=use.partial_gpu_seconds / gpu_seconds,
        most_held=use.most_held,
        longest_wait=max(waits.values()),
        small_wait=median(small) if small else None,
        large_wait=median(large) if large else None,
        never_started=sum(not each.started for each in jobs),
        last_start=max(each.started or end for each in jobs) - start,
    )
