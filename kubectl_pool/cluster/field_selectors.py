"""Evaluates field selectors without an API server. Only the fields that a server accepts are allowed."""

import re
from collections.abc import Callable

from kubectl_pool.core import kinds
from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Object
from kubectl_pool.text.wording import did_you_mean

_COMMON = ("metadata.name", "metadata.namespace")
_POD_FIELDS = (
    *_COMMON,
    "spec.nodeName",
    "spec.restartPolicy",
    "spec.schedulerName",
    "spec.serviceAccountName",
    "spec.hostNetwork",
    "status.phase",
    "status.podIP",
    "status.nominatedNodeName",
)
_FIELDS = {kinds.POD: _POD_FIELDS, kinds.EVENT: (*_COMMON, "involvedObject.uid")}


def selectable_fields(kind: GroupKind) -> tuple[str, ...]:
    return _FIELDS.get(kind, _COMMON)


def field_predicate(selector: str, supported: tuple[str, ...] = _COMMON) -> Callable[[Object], bool]:
    terms = []
    for term in filter(None, selector.split(",")):
        if not (parts := re.fullmatch(r"([^=!]*)(!=|==|=)([^=]*)", term)):
            raise InvalidValueError(f'bad field selector "{term}": it is neither field=value nor field!=value')
        if (field := parts[1].strip()) not in supported:
            hint = did_you_mean(field, supported) or f" (known: {', '.join(supported)})"
            raise InvalidValueError(f'bad field selector: "{field}" is not supported{hint}')
        terms.append((field, parts[2] != "!=", parts[3].strip()))
    return lambda obj: all((_text(obj, field) == value) == equal for field, equal, value in terms)


def _text(obj: Object, field: str) -> str:
    value = value_at(obj, *field.split("."))
    return str(bool(value)).lower() if field == "spec.hostNetwork" else value or ""
