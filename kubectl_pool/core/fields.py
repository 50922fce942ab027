"""Which fields of an object a command needs. The rest are dropped while decoding, which is most of our speed."""

from dataclasses import dataclass
from typing import Any, Self

FieldPath = tuple[str, ...]
"""Mapping keys from the object's root. Lists take no step."""


@dataclass(frozen=True)
class Fields:
    declared: frozenset[FieldPath] = frozenset()
    """Keep what `core.objects` declares at and below these paths."""
    whole: frozenset[FieldPath] = frozenset()
    """Keep everything at and below these paths, for an expression to read."""

    @classmethod
    def of(cls, *dotted: str) -> Self:
        return cls(frozenset(tuple(path.split(".")) for path in dotted))

    def __or__(self, other: "Fields") -> "Fields":
        declared = self.declared | other.declared
        return Fields(frozenset({()}) if () in declared else declared, self.whole | other.whole)


DECLARED = Fields(frozenset({()}))
WHOLE = Fields(whole=frozenset({()}))
METADATA = Fields.of("metadata")
STANDING = METADATA | Fields.of("spec.nodeName", "spec.priority", "spec.schedulerName", "status.phase")
REQUESTS = Fields.of(
    *(f"spec.{group}.{field}" for group in ("containers", "initContainers") for field in ("name", "resources")),
    "spec.initContainers.restartPolicy",
    "spec.resources",
    "spec.overhead",
    "status.conditions.type",
    "status.conditions.reason",
    "status.containerStatuses",
    "status.initContainerStatuses",
)
PORTS = Fields.of(
    "spec.hostNetwork", "spec.containers.ports", "spec.initContainers.ports", "spec.initContainers.restartPolicy"
)


def value_at(obj: object, *path: str) -> Any:
    """The value at a path of mapping keys, or None where the path ends early."""
    for key in path:
        if not isinstance(obj, dict):
            return None
        obj = obj.get(key)
    return obj
