"""The flags of a process that stays running."""

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import click

from kubectl_pool.cli.flags.group import FlagGroup
from kubectl_pool.cli.flags.values import Parsed, checked
from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.times import parse_duration
from kubectl_pool.model.reclaim_plan import Limits
from kubectl_pool.model.resident import ReclaimPace
from kubectl_pool.model.state import DEFAULT_NAMESPACE
from kubectl_pool.rulefile.names import check_name
from kubectl_pool.text.wording import listed

_GRACE_SECONDS, _EVICTIONS_PER_HOUR = 60, 30


@dataclass(frozen=True)
class ResidentFlags:
    """What the user has said of a process that stays running. None stands for a flag that was not given."""

    watch: bool
    grace_period: float | None
    max_evictions_per_hour: int | None
    state_namespace: str | None
    listen: tuple[str, int] | None

    def __post_init__(self) -> None:
        flags = {
            "--grace-period": self.grace_period,
            "--max-evictions-per-hour": self.max_evictions_per_hour,
            "--listen": self.listen,
        }
        given = [flag for flag, value in flags.items() if value is not None]
        if given and not self.watch:
            raise click.UsageError(f"{listed(given)} {'needs' if len(given) == 1 else 'need'} --watch")

    @property
    def has_pace(self) -> bool:
        return (self.grace_period, self.max_evictions_per_hour) != (None, None)

    def pace(self, limits: Limits, timeout: float) -> ReclaimPace:
        per_hour = _EVICTIONS_PER_HOUR if self.max_evictions_per_hour is None else self.max_evictions_per_hour
        return ReclaimPace(
            limits, per_hour, _GRACE_SECONDS if self.grace_period is None else self.grace_period, timeout
        )


def _address(text: str) -> tuple[str, int]:
    with suppress(ValueError):
        if (parts := urlsplit(f"//{text}")).port is not None and parts.netloc == text:
            return parts.hostname or "", parts.port
    raise InvalidValueError(f'"{text}" is not ADDRESS:PORT, such as 127.0.0.1:8080, or :8080 for every IPv4 address')


STATE_NAMESPACE = click.option(
    "--state-namespace",
    type=checked("namespace", check_name),
    help=f"Where --watch keeps its state (default: the namespace of your service account, or else {DEFAULT_NAMESPACE})",
)
RESIDENT = FlagGroup(
    "resident",
    ResidentFlags,
    [
        click.option("-w", "--watch", is_flag=True, help="Stay running, and act whenever pods wait; needs --yes"),
        click.option(
            "--grace-period",
            type=Parsed("duration", parse_duration),
            help=f"With --watch, how long a pod must have waited to have others evicted (default: {_GRACE_SECONDS}s)",
        ),
        click.option(
            "--max-evictions-per-hour",
            type=click.IntRange(0),
            metavar="N",
            help=f"With --watch, evict at most so many pods in any hour (default: {_EVICTIONS_PER_HOUR})",
        ),
        STATE_NAMESPACE,
        click.option(
            "--listen",
            type=Parsed("address:port", _address),
            help="With --watch, serve /healthz, /readyz and /metrics there",
        ),
    ],
)
