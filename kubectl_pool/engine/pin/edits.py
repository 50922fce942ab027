"""The difference that a pin or an unpin makes to a workload: as edits for the writer, and in words for the plan."""

from collections.abc import Iterator

from kubectl_pool.core.fields import FieldPath, value_at
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.node_affinity import PREFERRED, required_terms, terms_text
from kubectl_pool.core.objects import PodSpec, Workload
from kubectl_pool.core.taints import toleration_text
from kubectl_pool.core.templates import template_path
from kubectl_pool.model.pin_plan import Edit
from kubectl_pool.model.pin_record import ANNOTATION, MANAGERS_ANNOTATION, PinRecord


def edits(workload: Workload, spec: PodSpec, record: PinRecord | None) -> tuple[Edit, ...]:
    """Each as deep as it can be, so that all around it stays untouched, even fields that we don't know."""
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
    old, new = _statements(before), _statements(after)
    gone = [f"no longer {each}" for each in old if each not in new]
    added = [each for each in new if each not in old]
    if gone and added and gone[0].startswith("no longer require ") and added[0].startswith("require "):
        added[0] += f" in place of {gone.pop(0).removeprefix('no longer require ')}"
    return (*gone, *added)


def _statements(spec: PodSpec) -> list[str]:
    terms = required_terms(spec.get("affinity"))
    preferences = value_at(spec, "affinity", "nodeAffinity", PREFERRED) or ()
    return [
        *([f"require {terms_text(terms)}"] if terms else []),
        *(f"prefer {terms_text([each['preference']])}" for each in preferences),
        *(f"tolerate {toleration_text(each)}" for each in spec.get("tolerations") or ()),
    ]


def differences(path: FieldPath, old: object, new: object) -> Iterator[Edit]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences((*path, key), old.get(key), new.get(key))
    elif old != new:
        yield Edit(path, new)
