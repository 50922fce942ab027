"""The one way to say that a value can't be told. None always means that there is no such value."""

from collections.abc import Iterable
from enum import Enum
from typing import Final, NoReturn


class Unknown(Enum):
    """The type of UNKNOWN, which stands in for a value that could not be read or that we do not model."""

    UNKNOWN = None  # so that JSON shows it as null

    def __bool__(self) -> NoReturn:
        raise TypeError("UNKNOWN is neither true nor false; compare it with `is`")


UNKNOWN: Final = Unknown.UNKNOWN

Answer = bool | Unknown
"""Yes, no, or that it can't be told."""


def any_of(answers: Iterable[Answer]) -> Answer:
    """Combines answers with "or": one yes gives yes, whatever else is unknown."""
    result: Answer = False
    for answer in answers:
        if answer is True:
            return True
        if answer is UNKNOWN:
            result = UNKNOWN
    return result


def all_of(answers: Iterable[Answer]) -> Answer:
    """Combines answers with "and": one no gives no, whatever else is unknown."""
    result: Answer = True
    for answer in answers:
        if answer is False:
            return False
        if answer is UNKNOWN:
            result = UNKNOWN
    return result
