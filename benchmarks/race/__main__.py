"""Races the stock scheduler, topology-aware Kueue and `admit --watch`, and prints the figures as Markdown.

In the mixed loads three teams ask for a little more than 64 GPUs can do. In the bursts many jobs arrive at once at a
pool that holds them all. A job that never started counts as having waited until its race ended.
The exit code is 1 if a race could not be run. A missed target is only marked.
"""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path

from benchmarks.race.kueue import Kueue
from benchmarks.race.races import Load, Race, Runner
from benchmarks.race.report import report
from benchmarks.race.running import run_side_by_side


def at_least(minimum: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}")
        return int(text)

    return integer


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race", description=__doc__)
    add = parser.add_argument
    runners, loads = list(map(str, Runner)), list(map(str, Load))
    add("--runners", nargs="+", choices=runners, default=runners, help="default: all")
    add("--loads", nargs="+", choices=loads, default=loads, help="default: all; only admit runs mixed-no-deadlines")
    add("--seeds", nargs="+", type=int, default=[1, 2, 3], help="default: 1 2 3; a burst is repeated for each")
    add("--seconds", type=at_least(5), default=180, help="how long use is measured; any race ends at twice that")
    add("--jobs", type=at_least(8), default=400, help="how many jobs a burst has")
    add("--parallel", type=at_least(1), default=4, help="how many mixed races run side by side; a burst runs alone")
    add("--kueue", type=Path, metavar="PATH", help="a binary of Kueue's manager")
    add("--kueue-crds", type=Path, metavar="DIR", help="config/components/crd/bases in Kueue's source")
    return parser


def find_kueue(parser: argparse.ArgumentParser, binary: Path | None, crds: Path | None) -> Kueue:
    if not (binary and crds):
        parser.error("the runner kueue needs --kueue and --kueue-crds; leave it out with --runners scheduler admit")
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        parser.error(f"--kueue: {binary} is not an executable file")
    if not any(crds.glob("*_workloads.yaml")):
        parser.error(f"--kueue-crds: {crds} does not have Kueue's CRDs")
    return Kueue(binary, crds)


def main() -> int:
    parser = make_parser()
    flags = parser.parse_args()
    choices = dict.fromkeys(product(map(Load, flags.loads), map(Runner, flags.runners), flags.seeds))
    races = [
        Race(load, runner, seed, flags.seconds, flags.jobs) for load, runner, seed in choices if load.matters_to(runner)
    ]
    if not races:
        parser.error("only the runner admit runs the load mixed-no-deadlines")
    kueue = find_kueue(parser, flags.kueue, flags.kueue_crds) if Runner.KUEUE in flags.runners else None

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        results = run_side_by_side([race for race in races if not race.load.is_burst], flags.parallel, kueue)
        results |= run_side_by_side([race for race in races if race.load.is_burst], 1, kueue)
    except KeyboardInterrupt:
        return 130
    print(report(races, results))
    return 0 if len(results) == len(races) else 1


if __name__ == "__main__":
    sys.exit(main())
