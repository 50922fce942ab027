"""Moves a clock through a scenario, and has a policy say which jobs start."""

import heapq
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from benchmarks.race.jobs import Job, Scenario


class Policy(Protocol):
    """Decides when each job starts, and keeps track of where it runs."""

    def submit(self, job: Job) -> None: ...

    def end(self, job: Job) -> None: ...

    def start(self, now: float) -> Iterable[Job]:
        """Returns the jobs that start now."""


@dataclass
class Outcome:
    """A job that is not among the starts has never started."""

    starts: dict[Job, float] = field(default_factory=dict)
    most_held: int = 0

    def gpu_seconds(self, until: float) -> float:
        return sum(job.gpus * max(min(job.runtime, until - start), 0) for job, start in self.starts.items())


def simulate(scenario: Scenario, policy: Policy, step: float) -> Outcome:
    """The policy is asked once in each step in which a job has come or ended. It runs until nothing more can happen."""
    outcome, held, coming = Outcome(), Counter[str](), deque(scenario.jobs)
    ends: list[tuple[float, str, Job]] = []
    while coming or ends:
        soonest = min([*(end for end, _, _ in ends[:1]), *([coming[0].arrival] if coming else ())])
        now = -(-soonest // step) * step
        while ends and ends[0][0] <= now:
            job = heapq.heappop(ends)[2]
            held[job.team] -= job.gpus
            policy.end(job)
        while coming and coming[0].arrival <= now:
            policy.submit(coming.popleft())
        for job in policy.start(now):
            outcome.starts[job] = now
            held[job.team] += job.gpus
            outcome.most_held = max(outcome.most_held, held[job.team])
            heapq.heappush(ends, (now + job.runtime, job.name, job))
    return outcome
