"""Lays out the races' figures, and the targets that `admit` has to reach, as Markdown tables."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from statistics import mean

from benchmarks.race.measuring import Figures
from benchmarks.race.races import Load, Race, Runner

Results = dict[Race, Figures]
Row = Sequence[str]

# A column has a field of Figures, a heading and a format.
MIXED_COLUMNS = (
    ("work", "GPU time doing work", "{:.1%}"),
    ("held_by_parts", "Held by parts of gangs", "{:.2%}"),
    ("most_held", "Most held by a team", "{:.3g}"),
    ("longest_wait", "Longest wait", "{:.1f} s"),
    ("small_wait", "Median wait, small jobs", "{:.1f} s"),
    ("large_wait", "Median wait, large jobs", "{:.1f} s"),
    ("never_started", "Never started", "{:.3g}"),
)
BURST_COLUMNS = (("last_start", "All started after", "{:.1f} s"), ("never_started", "Never started", "{:.3g}"))
# Each of these is the mean of a figure of `admit` on a load, divided by Kueue's.
RATIO_TARGETS = (
    (Load.MIXED, "work", "Work", "at least", 1.08),
    (Load.MIXED, "longest_wait", "Longest wait", "at most", 0.7),
    (Load.MIXED, "small_wait", "Median wait of small jobs", "at most", 1),
    (Load.MIXED_NO_DEADLINES, "work", "Work", "at least", 1),
    (Load.BURST, "last_start", "Time", "at most", 0.5),
    (Load.BURST_CPU, "last_start", "Time", "at most", 0.5),
)
COMPARISONS = {"at least": operator.ge, "at most": operator.le}
MAX_HELD_BY_PARTS = 0.005


def report(races: list[Race], results: Results) -> str:
    """A race that has no result is shown as failed, and its runner gets no mean and no verdict on that load."""
    series: dict[tuple[Load, Runner], list[Race]] = {}
    for race in races:
        series.setdefault((race.load, race.runner), []).append(race)
    complete = {
        key: {race: results[race] for race in repeats}
        for key, repeats in series.items()
        if all(race in results for race in repeats)
    }
    tables = []
    for is_burst, columns in ((False, MIXED_COLUMNS), (True, BURST_COLUMNS)):
        rows = []
        for (load, runner), repeats in series.items():
            if load.is_burst == is_burst:
                rows += [[load, runner, str(race.seed), *_cells(results.get(race), columns)] for race in repeats]
                if (load, runner) in complete:
                    rows.append([load, runner, "mean", *_cells(_means(complete[load, runner]), columns)])
        tables.append(_table(["Load", "Runner", "Seed", *(heading for _, heading, _ in columns)], rows))
    verdicts = [*_ratio_verdicts(complete), *_own_verdicts(complete)]
    tables.append(_table(["Load", "Figure of admit", "Measured", "Target", "Verdict"], verdicts))
    return "\n\n".join(filter(None, tables))


def _means(results: Results) -> Figures:
    columns = zip(*map(astuple, results.values()), strict=True)
    return Figures(*(None if None in column else mean(column) for column in columns))


def _cells(figures: Figures | None, columns: Iterable[Row]) -> Iterator[str]:
    for field, _, form in columns:
        if figures is None:
            yield "failed"
        else:
            value = getattr(figures, field)
            yield "no such job" if value is None else form.format(value)


def _ratio_verdicts(complete: dict[tuple[Load, Runner], Results]) -> Iterator[Row]:
    for load, field, name, comparison, bound in RATIO_TARGETS:
        ours = complete.get((load, Runner.ADMIT))
        theirs = complete.get((load if load.matters_to(Runner.KUEUE) else Load.MIXED, Runner.KUEUE))
        if ours and theirs:
            divisor = getattr(_means(theirs), field)
            ratio = getattr(_means(ours), field) / divisor if divisor else math.inf
            is_met = COMPARISONS[comparison](ratio, bound)
            yield _verdict(load, f"{name}, against Kueue's", f"{ratio:.3f}", f"{comparison} {bound}", is_met)


def _own_verdicts(complete: dict[tuple[Load, Runner], Results]) -> Iterator[Row]:
    """A mean could hide one race that passed the limit, so that target goes by the worst."""
    for (load, runner), results in complete.items():
        if runner is not Runner.ADMIT:
            continue
        if not load.is_burst:
            limit = next(iter(results)).scenario.team_limit
            most = max(figures.most_held for figures in results.values())
            yield _verdict(load, "Most held by a team, in any race", str(most), f"at most {limit}", most <= limit)
            held, target = _means(results).held_by_parts, f"under {MAX_HELD_BY_PARTS:.1%}"
            yield _verdict(load, "Held by parts of gangs", f"{held:.2%}", target, held < MAX_HELD_BY_PARTS)
        waiting = sum(figures.never_started for figures in results.values())
        yield _verdict(load, "Never started, in all races", str(waiting), "0", waiting == 0)


def _verdict(load: Load, name: str, measured: str, target: str, is_met: bool) -> Row:
    return load, name, measured, target, "met" if is_met else "**missed**"


def _table(headings: Row, rows: Sequence[Row]) -> str:
    lines = [headings, ["---"] * len(headings), *rows] if rows else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
