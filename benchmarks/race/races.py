"""What tells one race from another."""

from dataclasses import dataclass
from enum import StrEnum

from benchmarks.race.jobs import Scenario, burst, mixed


class Runner(StrEnum):
    """A runner decides when each job starts."""

    SCHEDULER = "scheduler"
    KUEUE = "kueue"
    ADMIT = "admit"


class Load(StrEnum):
    MIXED = "mixed"
    MIXED_NO_DEADLINES = "mixed-no-deadlines"
    BURST = "burst"
    BURST_CPU = "burst-cpu"

    @property
    def is_burst(self) -> bool:
        return self in (Load.BURST, Load.BURST_CPU)

    def matters_to(self, runner: Runner) -> bool:
        """Only `admit` plans by the pods' deadlines, so the other runners do the same without them."""
        return self is not Load.MIXED_NO_DEADLINES or runner is Runner.ADMIT


@dataclass(frozen=True)
class Race:
    """A burst has the same jobs for every seed, so there the seeds are only repetitions."""

    load: Load
    runner: Runner
    seed: int
    seconds: int
    burst_jobs: int

    def __str__(self) -> str:
        return f"{self.runner} on {self.load}, seed {self.seed}"

    @property
    def scenario(self) -> Scenario:
        return burst(self.burst_jobs) if self.load.is_burst else mixed(self.seed, self.seconds)
