"""The difference that a pin or an unpin makes to a workload: as edits for the writer, and in words for the plan."""

from collections.abc import Iterator

from kubectl_pool.core.node_affinity import PREFERRED, required_terms, terms_text
from kubectl_pool.core.objects import PodSpec, Workload, annotations_of, value_at
from kubectl_pool.core.taints import toleration_text
from kubectl_pool.core.templates import template_path
from kubectl_pool.model.fields import Path
from kubectl_pool.model.pin_record import ANNOTATION, PinRecord
from kubectl_pool.model.plan import Edit


def edits(workload: Workload, spec: PodSpec, record: PinRecord | None) -> tuple[Edit, ...]:
    """Each as deep as it can be, so that all around it stays untouched, even fields that we don't know."""
    path = (*template_path(workload), "spec")
    annotations = {key: value for key, value in annotations_of(workload).items() if key != ANNOTATION}
    if record:
        annotations[ANNOTATION] = record.annotation()
    return (
        *differences(("metadata", "annotations"), workload["metadata"].get("annotations"), annotations or None),
        *differences(path, value_at(workload, *path), spec),
    )


def summary(before: PodSpec, after: PodSpec) -> tuple[str, ...]:
    old, new = _statements(before), _statements(after)
    gone = [f"no longer {each}" for each in old if each not in new]
    added = [each for each in new if each not in old]
    if any(each.startswith("require") for each in added):  # the new requirement takes the place of the old
        gone = [each for each in gone if not each.startswith("no longer require")]
    return (*gone, *added)


def _statements(spec: PodSpec) -> list[str]:
    terms = required_terms(spec.get("affinity"))
    preferences = value_at(spec, "affinity", "nodeAffinity", PREFERRED) or ()
    return [
        *([f"require {terms_text(terms)}"] if terms else []),
        *(f"prefer {terms_text([each['preference']])}" for each in preferences),
        *(f"tolerate {toleration_text(each)}" for each in spec.get("tolerations") or ()),
    ]


def differences(path: Path, old: object, new: object) -> Iterator[Edit]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences((*path, key), old.get(key), new.get(key))
    elif old != new:
        yield Edit(path, new)
