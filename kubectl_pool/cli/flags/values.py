"""Turns the text of a flag or an argument into a value. Text that is malformed becomes a usage error."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import click

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.model.policy import ObjectName
from kubectl_pool.rulefile.names import check_name, parse_object_name
from kubectl_pool.text.wording import did_you_mean

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|s|m|h)")


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """A type for click that converts text with one of our own parsers. Tab completion offers its `choices`."""

    def __init__(self, name: str, parse: Callable[[str], Any], choices: Sequence[str] = ()) -> None:
        self.choices = choices
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except InvalidValueError as error:
            self.fail(str(error), param, ctx)


def one_of(options: Sequence[str]) -> Parsed:
    """Returns a type that accepts one of the options, in upper or lower case."""

    def parse(text: str) -> str:
        for option in options:
            if option.lower() == text.lower():
                return option
        raise InvalidValueError(f'"{text}" is not one of {", ".join(options)}{did_you_mean(text, options)}')

    return Parsed("choice", parse, options)


def object_name(text: str) -> str:
    check_name(text)
    return text


def parse_duration(text: str) -> float:
    """Returns the seconds in a duration such as `90`, `1m30s` or `500ms`."""
    spelt = f"{text}s" if text.isdecimal() else text
    if not spelt or _DURATION_PART.sub("", spelt):
        raise InvalidValueError(f'"{text}" is not a duration such as 30s or 5m')
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(spelt))


def parse_names(words: Sequence[str]) -> tuple[ObjectName, ...]:
    """Returns the objects that the arguments name, either as `TYPE/NAME…` or as `TYPE NAME…`."""
    if len(words) > 1 and not any("/" in word for word in words):
        words = [f"{words[0]}/{name}" for name in words[1:]]
    return tuple(dict.fromkeys(map(parse_object_name, words)))
