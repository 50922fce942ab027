"""Flags that belong together, and reach a command as one typed value."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Decorator = Callable[[Any], Any]
"""What `click.option` and `click.argument` return."""


class FlagGroup(NamedTuple):
    """Some options, and the class or function that makes one value of them."""

    name: str
    """The parameter of the command that receives the value."""
    build: Callable[..., object]
    """Its parameters are named as the options are."""
    options: Sequence[Decorator]

    def take_from(self, values: dict[str, Any]) -> object:
        """Removes the group's options from the values that click has parsed, and returns the value made of them."""
        return self.build(**{name: values.pop(name) for name in inspect.signature(self.build).parameters})
