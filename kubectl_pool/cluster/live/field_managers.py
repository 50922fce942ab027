"""Server-side apply's record of who owns which field. A pin takes fields from their managers; an unpin hands them back.

If we stayed the manager of a restored field, the user's next apply would conflict. If the field had no manager, no
apply could remove it.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy

import msgspec

from kubectl_pool.core.fields import FieldPath, value_at
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import Json, Object
from kubectl_pool.model.pin_record import MANAGERS_ANNOTATION

FIELD_MANAGER = "kubectl-pool"

FieldsByManager = dict[str, list[FieldPath]]
"""For the name of each field manager, the fields that it applied."""


def recorded_managers(obj: Object) -> FieldsByManager:
    with suppress(ValueError):
        return msgspec.json.decode(annotations_of(obj).get(MANAGERS_ANNOTATION, ""), type=FieldsByManager)
    return {}


def managers_annotation(paths: Iterable[FieldPath], raw: Json, known: FieldsByManager) -> str | None:
    """Returns the annotation that records who applied these fields, and what is `known` already.

    It returns None if there is nothing to record. `raw` is the object with its managedFields.
    """
    owned = {manager: set(fields) for manager, fields in known.items()}
    for path in paths:
        for entry in raw["metadata"].get("managedFields", ()):
            # An atomic field is owned as a whole, so ownership may end above the path.
            prefixes = (path[:length] for length in range(1, len(path) + 1))
            field = next((each for each in prefixes if value_at(entry.get("fieldsV1"), *_keys(each)) == {}), None)
            if field and entry.get("operation") == "Apply" and value_at(raw, *path) is not None:
                owned.setdefault(entry["manager"], set()).add(field)
    return json.dumps({manager: sorted(fields) for manager, fields in owned.items()}) if owned else None


def return_fields_patch(raw: Json, owned: FieldsByManager) -> list[Json]:
    """Returns a JSON Patch that gives the fields back to their managers and removes our own entry."""
    operations: list[Json] = []
    for index, entry in reversed(list(enumerate(raw["metadata"].get("managedFields", ())))):
        pointer, manager = f"/metadata/managedFields/{index}", entry.get("manager")
        guard = {"op": "test", "path": pointer, "value": deepcopy(entry)}
        if manager == FIELD_MANAGER:
            operations += [guard, {"op": "remove", "path": pointer}]
        elif manager in owned and entry.get("operation") == "Apply":
            for path in (each for each in owned[manager] if value_at(raw, *each) is not None):
                branch = entry["fieldsV1"]
                for key in _keys(path):
                    branch = branch.setdefault(key, {})
            operations += [guard, {"op": "replace", "path": f"{pointer}/fieldsV1", "value": entry["fieldsV1"]}]
    return operations


def _keys(path: FieldPath) -> list[str]:
    return [f"f:{step}" for step in path]
