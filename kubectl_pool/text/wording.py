"""Pieces of sentences that many messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def counted(number: int, noun: str) -> str:
    """Returns the number with the noun in the singular or the plural, as in "1 pod" and "2 pods"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    """Returns the words as a sentence lists them, as in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def some_of(names: Sequence[str], most: int = 3) -> str:
    """Returns the first few of the names, as in "a, b, c and 2 more"."""
    return listed(names if len(names) <= most else [*names[:most], f"{len(names) - most} more"])


def duration_text(seconds: int) -> str:
    """Returns the two largest units, as in 3h12m."""
    parts: list[str] = []
    for unit, size in _UNITS:
        count, seconds = divmod(seconds, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2]) or "0s"


def nearest_spelling(word: str, choices: Iterable[str]) -> str | None:
    """Returns the choice that the word is probably a misspelling of, or None if none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return by_folded[nearest[0]] if nearest else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Returns a hint to append to a message about a misspelt word, or "" if no choice is close."""
    nearest = nearest_spelling(word, choices)
    return "" if nearest is None else f" (did you mean {nearest}?)"
