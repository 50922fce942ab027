"""Keeps the log short: what stays so from one cycle to the next is said only once."""

from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


class Log:
    """The log of the process, or of its work on one pool."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._said: dict[str, set[Hashable]] = {}

    def while_so(self, topic: str, lines: Mapping[K, str]) -> list[K]:
        """Logs those of the lines whose keys the last call for this topic did not have, and returns those keys."""
        new = [key for key in lines if key not in self._said.get(topic, ())]
        for key in new:
            self._tell(lines[key])
        self._said[topic] = set(lines)
        return new

    def problem(self, topic: str, text: str | None, when_over: str) -> None:
        """Logs a problem when it begins, and says so when it is over."""
        if not text and self._said.get(topic):
            self._tell(when_over)
        self.while_so(topic, {text: f"error: {text}"} if text else {})
