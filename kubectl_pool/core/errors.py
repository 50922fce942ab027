"""The root of every error that we raise on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class PoolError(Exception):
    """Something that the user can mend. Its message says what, where and how."""


class NotFoundError(PoolError):
    """The object that was asked for does not exist."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A hint to append to a message, or nothing if no choice is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" (did you mean {by_folded[nearest[0]]}?)" if nearest else ""
