"""Server-side apply's record of who owns which field. A pin takes fields from their managers; an unpin hands them back.

If we stayed the manager of a restored field, the user's next apply would conflict. If the field had no manager, no
apply could remove it.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy

import msgspec

from kubectl_pool.core.fields import DocumentPath, value_at
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import Json, Object
from kubectl_pool.model.pin_record import MANAGERS_ANNOTATION

FIELD_MANAGER = "kubectl-pool"

FieldsByManager = dict[str, list[DocumentPath]]
"""For the name of each field manager, the fields that it applied."""


def recorded_managers(obj: Object) -> FieldsByManager:
    with suppress(ValueError):
        return msgspec.json.decode(annotations_of(obj).get(MANAGERS_ANNOTATION, ""), type=FieldsByManager)
    return {}


def managers_annotation(paths: Iterable[DocumentPath], raw: Json, known: FieldsByManager) -> str | None:
    """Returns the annotation that records who applied these fields, and what is `known` already.

    It returns None if there is nothing to record. `raw` is the object with its managedFields.
    """
    owned = {manager: set(fields) for manager, fields in known.items()}
    for path in paths:
        for entry in raw["metadata"].get("managedFields", ()):
            # An atomic field is owned as a whole, so ownership may end above the path.
            prefixes = (path[:length] for length in range(1, len(path) + 1))
            field = next((each for each in prefixes if _owns_whole(entry.get("fieldsV1"), raw, each)), None)
            if field and entry.get("operation") == "Apply" and value_at(raw, *field) is not None:
                owned.setdefault(entry["manager"], set()).add(field)
    return json.dumps({manager: sorted(fields, key=str) for manager, fields in owned.items()}) if owned else None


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
                for key in _keys(branch, raw, path):
                    branch = branch.setdefault(key, {})
            operations += [guard, {"op": "replace", "path": f"{pointer}/fieldsV1", "value": entry["fieldsV1"]}]
    return operations


def _owns_whole(fields: Json | None, raw: Json, path: DocumentPath) -> bool:
    keys = _keys(fields, raw, path)
    return len(keys) == len(path) and value_at(fields, *keys) == {}


def _keys(fields: Json | None, raw: Json, path: DocumentPath) -> list[str]:
    """Returns the path as a manager's `fields` spell it. It ends early at a list item that they do not name."""
    keys: list[str] = []
    for length, step in enumerate(path, start=1):
        if isinstance(step, str):
            keys.append(f"f:{step}")
            continue
        item, named = value_at(raw, *path[:length]), value_at(fields, *keys) or ()
        key = next((each for each in named if each[:2] == "k:" and json.loads(each[2:]).items() <= item.items()), None)
        if key is None:
            break
        keys.append(key)
    return keys
