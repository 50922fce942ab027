"""Turns the text of a flag or an argument into a value. Text that is malformed becomes a usage error."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.model.rules import ObjectName
from kubectl_pool.rulefile.names import parse_object_name
from kubectl_pool.text.wording import did_you_mean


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


def checked(name: str, check: Callable[[str], None]) -> Parsed:
    """Returns a type that keeps the text as it is, if `check` accepts it."""

    def parse(text: str) -> str:
        check(text)
        return text

    return Parsed(name, parse)


def parse_names(words: Sequence[str]) -> tuple[ObjectName, ...]:
    """Returns the objects that the arguments name, either as `TYPE/NAME…` or as `TYPE NAME…`."""
    if len(words) > 1 and not any("/" in word for word in words):
        words = [f"{words[0]}/{name}" for name in words[1:]]
    return tuple(dict.fromkeys(map(parse_object_name, words)))
