"""Names the fields of an object that some code reads.

A list is decoded with only the fields that a command has asked for, which is most of our speed. A field that was not
asked for looks absent. So each module that reads fields declares them, as a `Fields`, beside the code that reads them.
"""

from dataclasses import dataclass
from typing import Any, Self

FieldPath = tuple[str, ...]
"""The mapping keys that lead from the root of an object to a field. A list on the way adds no step to the path."""

DocumentPath = tuple[str | int, ...]
"""The mapping keys and list indexes that lead from the root of an object or a document to one value in it."""


@dataclass(frozen=True)
class Fields:
    """A set of fields to decode. Two sets are joined with `|`."""

    declared: frozenset[FieldPath] = frozenset()
    """At and below these paths, the fields that `core.objects` declares are kept."""
    whole: frozenset[FieldPath] = frozenset()
    """At and below these paths everything is kept, declared or not, as a user's expression needs."""

    @classmethod
    def of(cls, *dotted: str) -> Self:
        """Returns the declared fields at and below paths such as "spec.nodeName"."""
        return cls(frozenset(tuple(path.split(".")) for path in dotted))

    def __or__(self, other: "Fields") -> "Fields":
        declared = self.declared | other.declared
        return Fields(frozenset({()}) if () in declared else declared, self.whole | other.whole)


NO_FIELDS = Fields()
METADATA = Fields.of("metadata")
DECLARED = Fields(frozenset({()}))
"""Every field that `core.objects` declares for the kind."""
WHOLE = Fields(whole=frozenset({()}))
"""The object as the API server has it."""


def annotation_path(key: str) -> FieldPath:
    return "metadata", "annotations", key


def is_below(path: FieldPath, ancestor: FieldPath) -> bool:
    """Whether the path names the ancestor itself or a field inside it."""
    return path[: len(ancestor)] == ancestor


def overlap(one: FieldPath, other: FieldPath) -> bool:
    """Whether one of the two fields holds the other."""
    return is_below(one, other) or is_below(other, one)


def value_at(obj: object, *path: str | int) -> Any:
    """Returns the value at a path of mapping keys and list indexes, or None if the path ends early."""
    for step in path:
        if isinstance(obj, dict):
            obj = obj.get(step)
        elif isinstance(obj, list) and isinstance(step, int) and step < len(obj):
            obj = obj[step]
        else:
            return None
    return obj
