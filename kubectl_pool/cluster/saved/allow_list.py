"""A tree of the fields that may be saved, and how to cut a value down to it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any, Final

from kubectl_pool.core.fields import FieldPath

TEXT: Final = "<text>"
"""The last step of an omitted path if the field is still there, but its text has been emptied or shortened."""


@dataclass(frozen=True, eq=False)
class AllowList:
    """What may be saved of a value. That of a list holds for each of its items. The default allows a plain value."""

    fields: Mapping[str, "AllowList"] = field(default_factory=dict)
    any_key: "AllowList | None" = None
    """What is allowed under every other key, in a mapping such as `labels`."""
    text: Callable[[str], str] | None = None
    """Returns what is saved of a string in this place. None saves it as it is."""
    only_for_types: tuple[str, ...] = ()
    """If there are any, the field is saved only beside a `type` that is one of them, as in a condition."""

    def __or__(self, other: "AllowList") -> "AllowList":
        if EVERYTHING in (self, other):
            return EVERYTHING
        both = {key: self.fields[key] | other.fields[key] for key in self.fields.keys() & other.fields.keys()}
        return AllowList(
            {**self.fields, **other.fields, **both}, self.any_key or other.any_key, self.text and other.text
        )

    def at(self, path: FieldPath) -> "AllowList | None":
        """Returns what is allowed of the field at the path, or None if that is nothing."""
        if not path or self is EVERYTHING:
            return self
        below = self.fields.get(path[0], self.any_key)
        return below and below.at(path[1:])

    def would_keep(self, omitted: FieldPath) -> bool:
        """Whether it allows what another list has left out."""
        if omitted[-1:] == (TEXT,):
            return (found := self.at(omitted[:-1])) is not None and found.text is None
        return (found := self.at(omitted)) is not None and not found.only_for_types

    def cut(self, value: Any, omitted: set[FieldPath], path: FieldPath = ()) -> Any:
        """Returns what is allowed of the value, and adds the paths of the rest to `omitted`."""
        if self is EVERYTHING:
            return value
        if type(value) is dict:
            kept = {}
            for key, item in value.items():
                below = self.fields.get(key, self.any_key)
                if below is None or (below.only_for_types and value.get("type") not in below.only_for_types):
                    omitted.add((*path, str(key)))
                elif below is PLAIN and type(item) is str:  # most fields, for which a call is the main cost
                    kept[key] = item
                else:
                    kept[key] = below.cut(item, omitted, (*path, key))
            return kept
        if type(value) is list:
            return [self.cut(item, omitted, path) for item in value]
        if self.text and type(value) is str and (text := self.text(value)) != value:
            omitted.add((*path, TEXT))
            return text
        return value


PLAIN: Final = AllowList()
EVERYTHING: Final = AllowList()
PRESENCE: Final = AllowList(text=lambda _: "")
"""Allows only what shows that the field is there."""


def mapping(fields: Mapping[str, AllowList], any_key: AllowList | None = None) -> AllowList:
    """Returns the list for a mapping. A custom kind may have any text in its place, which is not saved."""
    return AllowList(fields, any_key, PRESENCE.text)


def allowing(paths: Iterable[FieldPath], each: AllowList = PLAIN) -> AllowList:
    """Returns the list that allows `each` at all these paths."""
    lists = (reduce(lambda below, key: mapping({key: below}), reversed(path), each) for path in paths)
    return reduce(or_, lists, PRESENCE)
