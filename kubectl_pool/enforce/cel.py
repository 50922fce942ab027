"""Writes CEL. All text from the rules passes through `literal` or `comment`, so that it stays text.

The server's CEL can't name a value within an expression. So `[VALUE].map(name, BODY)[0]`, or `.all` for a condition,
is written wherever BODY needs VALUE more than once.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

LONGEST_EXPRESSION = 100_000
"""The most characters that the API server's parser takes."""
_CHUNK_CHARACTERS = 50_000
CHUNK_ITEMS = 50
"""The parser also limits how deep an expression is, and each item of a chain is one level."""


class Variable(NamedTuple):
    """One of a policy's variables. The server evaluates it at most once for a pod, and only if it is used."""

    name: str
    expression: str


def literal(value: object) -> str:
    """Returns a string, a number, a boolean, or a list or a mapping of those, as CEL that is all ASCII."""
    match value:
        case str():
            return f"'{_escaped(value)}'"
        case bool():
            return str(value).lower()
        case Mapping():
            # The server demands that the values of one literal have one type, unless they are marked as dynamic.
            wrap = "dyn({})" if len({type(each) for each in value.values()}) > 1 else "{}"
            return "{" + ", ".join(f"{literal(key)}: {wrap.format(literal(each))}" for key, each in value.items()) + "}"
        case list() | tuple():
            return f"[{', '.join(map(literal, value))}]"
    return repr(value)


def comment(text: str) -> str:
    """Returns a comment of one line."""
    return "// " + "".join(each if " " <= each <= "~" else _escaped(each) for each in " ".join(text.split()))


def all_of(conditions: Iterable[str]) -> str:
    """Joins conditions, each of which binds at least as tightly as `&&`."""
    return " && ".join(conditions) or "true"


def any_of(conditions: Iterable[str]) -> str:
    """Joins conditions into one that may be an operand of `&&`."""
    distinct = list(dict.fromkeys(conditions))
    return f"({' || '.join(distinct)})" if len(distinct) > 1 else next(iter(distinct), "false")


def is_among(value: str, choices: Sequence[str]) -> str:
    return f"{value} == {literal(choices[0])}" if len(choices) == 1 else f"{value} in {literal(choices)}"


def chunks(items: Iterable[str], most_items: int = CHUNK_ITEMS) -> Iterator[list[str]]:
    """Splits the pieces of a long expression into runs, each of which is small enough for one variable."""
    chunk: list[str] = []
    size = 0
    for item in items:
        if chunk and (len(chunk) == most_items or size + len(item) > _CHUNK_CHARACTERS):
            yield chunk
            chunk, size = [], 0
        chunk.append(item)
        size += len(item)
    if chunk:
        yield chunk


def _escaped(text: str) -> str:
    return text.encode("unicode_escape").decode().replace("'", "\\'")
