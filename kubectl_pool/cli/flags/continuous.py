"""The flags that keep `reclaim` running."""

import click

from kubectl_pool.cli.flags.group import FlagGroup
from kubectl_pool.cli.flags.values import Parsed
from kubectl_pool.core.times import parse_duration
from kubectl_pool.operations.reclaim.pacing import Pace

_GRACE_SECONDS, _EVICTIONS_PER_HOUR = 60, 30


def _pace(watch: bool, grace_period: float | None, max_evictions_per_hour: int | None) -> Pace | None:
    if watch:
        grace = _GRACE_SECONDS if grace_period is None else grace_period
        return Pace(grace, _EVICTIONS_PER_HOUR if max_evictions_per_hour is None else max_evictions_per_hour)
    if (grace_period, max_evictions_per_hour) != (None, None):
        raise click.UsageError("--grace-period and --max-evictions-per-hour need --watch")
    return None


CONTINUOUS = FlagGroup(
    "pace",
    _pace,
    [
        click.option("-w", "--watch", is_flag=True, help="Stay running, and reclaim whenever pods wait; needs --yes"),
        click.option(
            "--grace-period",
            type=Parsed("duration", parse_duration),
            help=f"With --watch, how long a pod must have waited (default: {_GRACE_SECONDS}s)",
        ),
        click.option(
            "--max-evictions-per-hour",
            type=click.IntRange(0),
            metavar="N",
            help=f"With --watch, evict at most so many pods in any hour (default: {_EVICTIONS_PER_HOUR})",
        ),
    ],
)
