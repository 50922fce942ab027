"""The jobs of a race and the pool that they share. Nothing here does I/O, so a simulation can use it too."""

import random
from dataclasses import dataclass

TEAMS = ("red", "green", "blue")
GPUS_PER_NODE = 8
MIXED_NODES = 8

SWEEP_JOBS = 60
# The mixed load asks for this multiple of what the pool can do, and arrives in this part of the race.
DEMAND, ARRIVAL_PART = 1.05, 0.85
# A shape is a number of pods and the GPUs of each.
SHAPE_WEIGHTS = {(1, 1): 50, (1, 2): 16, (1, 4): 12, (1, 8): 12, (2, 8): 7, (4, 8): 3}


@dataclass(frozen=True)
class Job:
    """A job is submitted `arrival` seconds into the race, and ends once all its pods have run for `runtime` seconds."""

    name: str
    team: str
    pods: int
    gpus_per_pod: int
    arrival: float
    runtime: float

    @property
    def gpus(self) -> int:
        return self.pods * self.gpus_per_pod

    @property
    def is_large(self) -> bool:
        """A large job needs whole nodes."""
        return self.gpus_per_pod == GPUS_PER_NODE

    @property
    def deadline(self) -> int:
        """The pods declare this as their `activeDeadlineSeconds`. Like a user's, it leaves a margin."""
        return int(self.runtime * 1.3) + 3


@dataclass(frozen=True)
class Scenario:
    """The jobs are in order of arrival. `guarantee` and `limit` are the fractions of the pool that each team has."""

    nodes: int
    jobs: tuple[Job, ...]
    teams: tuple[str, ...] = TEAMS
    guarantee: float = 0.25
    limit: float = 0.625

    @property
    def gpus(self) -> int:
        return self.nodes * GPUS_PER_NODE

    @property
    def team_guarantee(self) -> int:
        return int(self.gpus * self.guarantee)

    @property
    def team_limit(self) -> int:
        return int(self.gpus * self.limit)


def mixed(seed: int, seconds: int) -> Scenario:
    """The first team submits a sweep of one-GPU jobs at once, and then all teams submit jobs of 1 to 32 GPUs."""
    # Any change to the order of the draws gives a seed other jobs, and outdates the published figures.
    draw = random.Random(seed)
    jobs = [Job(f"sweep{index}", TEAMS[0], 1, 1, 0, draw.uniform(15, 30)) for index in range(SWEEP_JOBS)]
    wanted = DEMAND * MIXED_NODES * GPUS_PER_NODE * seconds
    while sum(job.gpus * job.runtime for job in jobs) < wanted:
        [(pods, gpus_per_pod)] = draw.choices(list(SHAPE_WEIGHTS), list(SHAPE_WEIGHTS.values()))
        team = draw.choice(TEAMS)
        arrival = draw.uniform(2, seconds * ARRIVAL_PART)
        runtime = draw.uniform(10, 30)
        jobs.append(Job(f"j{len(jobs)}", team, pods, gpus_per_pod, arrival, runtime))
    return Scenario(MIXED_NODES, tuple(sorted(jobs, key=lambda job: job.arrival)))


def burst(count: int) -> Scenario:
    """One-GPU jobs all arrive at once. They fill half of the pool, so no team reaches its limit."""
    jobs = (Job(f"j{index}", TEAMS[index % len(TEAMS)], 1, 1, 0, 3600) for index in range(count))
    return Scenario(2 * count // GPUS_PER_NODE, tuple(jobs))
