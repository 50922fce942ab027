"""Durations and points in time, as Kubernetes writes them."""

import re
import time
from datetime import UTC, date, datetime, timedelta

from kubectl_pool.core.errors import InvalidValueError

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|s|m|h|d)")


def parse_duration(text: str) -> float:
    """Returns the seconds in a duration such as `90`, `1m30s` or `500ms`."""
    spelt = f"{text}s" if text.isdecimal() else text
    if not spelt or _DURATION_PART.sub("", spelt):
        raise InvalidValueError(f'"{text}" is not a duration such as 30s or 5m')
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(spelt))


def parse_start(text: str, now: datetime) -> datetime:
    """Returns the start, in UTC, of a day such as `2026-03-01`, or of the day that was `30d` or `12h` ago."""
    try:
        if re.fullmatch(r"[0-9]{4}-[0-9-]+", text):
            day = date.fromisoformat(text)
        else:  # a bare number is more likely meant as days than as seconds, so it is refused
            day = (now - timedelta(seconds=parse_duration("" if text.isdecimal() else text))).date()
    except (ValueError, OverflowError, InvalidValueError):
        raise InvalidValueError(
            f'"{text}" is neither a time such as 30d or 12h, nor a day such as 2026-03-01'
        ) from None
    if day > now.date():
        raise InvalidValueError(f"{day} has not begun yet")
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


def parse_time(text: str | None) -> datetime | None:
    """Returns the time, or None if it is absent, malformed, or has no zone, which would depend on the machine."""
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else None


class Clock:
    """The time as a run that changes a cluster reads it. A test or a simulation can pass one of its own."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
