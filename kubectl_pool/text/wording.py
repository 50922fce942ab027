"""Pieces of sentences that many messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


def counted(number: int, noun: str) -> str:
    """Returns the number with the noun in the singular or the plural, as in "1 pod" and "2 pods"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def nearest_spelling(word: str, choices: Iterable[str]) -> str | None:
    """Returns the choice that the word is probably a misspelling of, or None if none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return by_folded[nearest[0]] if nearest else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Returns a hint to append to a message about a misspelt word, or "" if no choice is close."""
    nearest = nearest_spelling(word, choices)
    return "" if nearest is None else f" (did you mean {nearest}?)"
