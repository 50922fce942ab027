"""The difference that a pin or an unpin makes to a workload, as edits for the writer and as words for the plan."""

from collections.abc import Iterator
from typing import NamedTuple

from kubectl_pool.core.fields import FieldPath, value_at
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.node_affinity import PREFERRED, required_terms, terms_text
from kubectl_pool.core.objects import PodSpec, Workload
from kubectl_pool.core.taints import toleration_text
from kubectl_pool.core.templates import template_path
from kubectl_pool.model.pin_plan import Edit
from kubectl_pool.model.pin_record import ANNOTATION, MANAGERS_ANNOTATION, PinRecord

_REQUIRE = "require"


class _Statement(NamedTuple):
    """One thing that a pod spec asks of nodes, such as "require" and "zone=a"."""

    verb: str
    subject: str


def edits(workload: Workload, spec: PodSpec, record: PinRecord | None) -> tuple[Edit, ...]:
    """Returns the edits that give the workload this pod spec and this record, or with None no record.

    Each edit is as deep as it can be, so that everything around it stays untouched, even fields that we don't know.
    """
    path = (*template_path(workload), "spec")
    annotations = dict(annotations_of(workload))
    if record:
        annotations[ANNOTATION] = record.annotation()
    else:
        annotations = {key: value for key, value in annotations.items() if key not in (ANNOTATION, MANAGERS_ANNOTATION)}
    return (
        *differences(("metadata", "annotations"), workload["metadata"].get("annotations"), annotations or None),
        *differences(path, value_at(workload, *path), spec),
    )


def summary(before: PodSpec, after: PodSpec) -> tuple[str, ...]:
    """Says in words what changes between two pod specs: first what is taken away, then what is added."""
    old, new = _statements(before), _statements(after)
    gone, added = [each for each in old if each not in new], [each for each in new if each not in old]
    if gone and added and gone[0].verb == added[0].verb == _REQUIRE:
        added[0] = _Statement(_REQUIRE, f"{added[0].subject} in place of {gone.pop(0).subject}")
    return (*(f"no longer {verb} {subject}" for verb, subject in gone), *map(" ".join, added))


def _statements(spec: PodSpec) -> list[_Statement]:
    terms = required_terms(spec.get("affinity"))
    preferences = value_at(spec, "affinity", "nodeAffinity", PREFERRED) or ()
    return [
        *([_Statement(_REQUIRE, terms_text(terms))] if terms else []),
        *(_Statement("prefer", terms_text([each["preference"]])) for each in preferences),
        *(_Statement("tolerate", toleration_text(each)) for each in spec.get("tolerations") or ()),
    ]


def differences(path: FieldPath, old: object, new: object) -> Iterator[Edit]:
    """Yields the edits that turn the old value at the path into the new one."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences((*path, key), old.get(key), new.get(key))
    elif old != new:
        yield Edit(path, new)
