"""Puts a pin into a pod spec, takes it out again, and tells whether it is still there."""

from collections.abc import Iterable
from typing import Any, cast

from msgspec.structs import replace

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.node_affinity import PREFERRED, REQUIRED
from kubectl_pool.core.objects import Json, PodSpec, PreferredTerm, Toleration
from kubectl_pool.engine.pin_spec.terms import intersect_terms, is_confined_to, restore_terms, unique
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.policy import Mode

_WEIGHT = 100
_TERMS = ("affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms")
_PREFERENCES = ("affinity", "nodeAffinity", PREFERRED)
_TOLERATIONS = ("tolerations",)
_FIELDS = (*(_TERMS[:length] for length in range(1, 5)), _PREFERENCES, _TOLERATIONS)


def with_pin(spec: PodSpec, wanted: PinRecord) -> tuple[PodSpec, PinRecord]:
    """Returns a pinned copy of an unpinned spec, and the record `wanted` with all that undoing it takes added."""
    added = unique(each for each in wanted.tolerations if not _has_toleration(spec, each))
    empty = tuple(path[-1] for path in _FIELDS if value_at(spec, *path) in ({}, []))
    record = replace(wanted, tolerations=tuple(added), empty=empty)
    if wanted.mode is Mode.REQUIRED:
        record = replace(record, own_terms=tuple(_at(spec, _TERMS)))
        spec = _with(spec, _TERMS, intersect_terms(record.own_terms, record.terms), record)
    else:
        spec = _with(spec, _PREFERENCES, _at(spec, _PREFERENCES) + _preferences(record), record)
    return with_tolerations(spec, added), record


def without_pin(spec: PodSpec, record: PinRecord | None) -> PodSpec:
    """Returns a copy of the spec without as much of the pin as is still there. Nothing else is changed."""
    if record is None:
        return spec
    if record.mode is Mode.PREFERRED:
        spec = _with(spec, _PREFERENCES, _without(_at(spec, _PREFERENCES), _preferences(record)), record)
    elif record.terms:
        spec = _with(spec, _TERMS, restore_terms(_at(spec, _TERMS), record.own_terms, record.terms), record)
    return _with(spec, _TOLERATIONS, _without(_at(spec, _TOLERATIONS), list(record.tolerations)), record)


def in_force(spec: PodSpec, record: PinRecord) -> bool:
    """Whether the spec has the whole pin. `kubectl apply` can erase a pin and leave its record in place."""
    if record.mode is Mode.REQUIRED:
        placed = is_confined_to(_at(spec, _TERMS), record.terms)
    else:
        placed = all(each in _at(spec, _PREFERENCES) for each in _preferences(record))
    return placed and all(_has_toleration(spec, each) for each in record.tolerations)


def with_tolerations(spec: PodSpec, wanted: Iterable[Toleration]) -> PodSpec:
    added = unique(each for each in wanted if not _has_toleration(spec, each))
    return spec | {"tolerations": _at(spec, _TOLERATIONS) + added} if added else spec


def _preferences(record: PinRecord) -> list[PreferredTerm]:
    return [{"weight": _WEIGHT, "preference": term} for term in record.terms]


def _has_toleration(spec: PodSpec, wanted: Toleration) -> bool:
    return any({"operator": "Equal"} | each == wanted for each in _at(spec, _TOLERATIONS))


def _without(items: list[Any], ours: list[Any]) -> list[Any]:
    """Returns the items without ours. A pin appends, so of two equal entries the last one is ours."""
    remaining = items[::-1]
    for each in ours:
        if each in remaining:
            remaining.remove(each)
    return remaining[::-1]


def _at(spec: PodSpec, path: tuple[str, ...]) -> list[Any]:
    return value_at(spec, *path) or []


def _with(spec: PodSpec, path: tuple[str, ...], items: list[Any], record: PinRecord) -> PodSpec:
    """Returns a copy of the spec with this list at the path.

    A field that is left empty is removed, since a leftover `nodeAffinity: {}` would make a new ReplicaSet.
    """

    def put(parent: Json, key: str, *rest: str) -> Json:
        value = put(parent.get(key) or {}, *rest) if rest else items
        if value or key in record.empty:
            return parent | {key: value}
        return {name: other for name, other in parent.items() if name != key}

    return spec if items == _at(spec, path) else cast(PodSpec, put(cast(Json, spec), *path))
