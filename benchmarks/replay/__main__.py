"""Replays a trace of jobs through the decisions of `admit`, beside plain first-come order, and prints the figures.

The trace is a CSV file with the columns job, team, gpus, submittedSeconds and runSeconds. A job of over 8 GPUs is a
gang of whole nodes. Each team is guaranteed an equal part of the pool, and is limited to twice that. The exit code is 1
if `admit` has let a team pass its limit, or has never started a job.
"""

import argparse
import csv
import gc
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.race.jobs import GPUS_PER_NODE, Job, Scenario
from benchmarks.replay.policies import Admit, FirstCome
from benchmarks.replay.simulation import Outcome, Policy, simulate

HEADER = "Order", "Use", "Most held", "Median wait, small", "Median wait, large", "Longest wait", "Never started"


def read_trace(path: Path, nodes: int) -> Scenario:
    with path.open(encoding="utf-8-sig", newline="") as file:
        jobs = sorted(map(_job, csv.DictReader(file)), key=lambda job: job.arrival)
    teams = tuple(sorted({job.team for job in jobs}))
    return Scenario(nodes, tuple(jobs), teams, 1 / len(teams), min(2 / len(teams), 1))


def _job(row: dict[str, str]) -> Job:
    pods = -(-int(row["gpus"]) // GPUS_PER_NODE)
    times = float(row["submittedSeconds"]), float(row["runSeconds"])
    return Job(f"j{row['job']}", row["team"], pods, min(int(row["gpus"]), GPUS_PER_NODE), *times)


def figures(scenario: Scenario, outcome: Outcome) -> list[str]:
    """Use is that of the time in which jobs arrive."""
    waits = {job: (start - job.arrival) / 3600 for job, start in outcome.starts.items()}
    small, large = ([wait for job, wait in waits.items() if job.is_large is size] or [0] for size in (False, True))
    last = scenario.jobs[-1].arrival
    return [
        f"{outcome.gpu_seconds(last) / (scenario.gpus * last):.1%}",
        f"{outcome.most_held} of {scenario.team_limit}",
        *(f"{hours:.1f} h" for hours in (median(small), median(large), max(waits.values()))),
        str(len(scenario.jobs) - len(waits)),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replay", description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--nodes", type=int, default=120, help="how many nodes of 8 GPUs the pool has")
    parser.add_argument("--step", type=float, default=180, help="the seconds between two looks at the cluster")
    parser.add_argument("--deadlines", action="store_true", help="have each job declare 1.3 times its run time")
    flags = parser.parse_args()
    scenario = read_trace(flags.trace, flags.nodes)
    policies: dict[str, Policy] = {
        "first come": FirstCome(scenario),
        "admit": Admit(scenario, declares_deadlines=flags.deadlines),
    }
    gc.freeze()
    gc.set_threshold(200_000)  # as the plugin has it
    started = time.monotonic()
    print("|", " | ".join(HEADER), "|\n" + "|---" * len(HEADER) + "|")
    for name, policy in policies.items():
        outcome = simulate(scenario, policy, flags.step)
        print("|", " | ".join([name, *figures(scenario, outcome)]), "|", flush=True)
    print(f"\n{len(scenario.jobs)} jobs, replayed in {time.monotonic() - started:.0f} s.")
    return int(outcome.most_held > scenario.team_limit or len(outcome.starts) < len(scenario.jobs))


if __name__ == "__main__":
    sys.exit(main())
