"""What a snapshot leaves out unless it is told otherwise, because it is where secrets end up."""

import hmac
import secrets
from functools import cache
from typing import Any

import msgspec

from kubectl_pool.cluster.resources import BUILT_IN_BY_KIND
from kubectl_pool.core import kinds
from kubectl_pool.core.fields import FieldPath, Fields, value_at
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.objects import Json, Workload
from kubectl_pool.core.templates import template_of
from kubectl_pool.model.saved_fields import SavedFields

_HANDLERS = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop")
_IN_CONTAINER = (
    *("command", "args", "env.value"),
    *(f"{handler}.{field}" for handler in _HANDLERS for field in ("exec.command", "httpGet.httpHeaders")),
)
_CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")
_IN_POD_SPEC = Fields.of(*(f"spec.{group}.{field}" for group in _CONTAINER_LISTS for field in _IN_CONTAINER)).declared
_LAST_APPLIED = frozenset(
    ("metadata", "annotations", key)
    for key in ("kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original")
)
_OMITTED_BY_KIND = {
    kinds.POD: _IN_POD_SPEC,
    kinds.PERSISTENT_VOLUME: Fields.of(
        "spec.mountOptions", "spec.csi.volumeAttributes", "spec.flexVolume.options"
    ).declared,
}
_CUSTOM_SPEC = (
    *("replicas", "selector", "paused", "updateStrategy", "workloadRef"),
    *("ordinals", "podManagementPolicy", "volumeClaimTemplates"),
)
_KEPT_OF_CUSTOM_KINDS = Fields.of(
    *("apiVersion", "kind", "metadata", "status.updateRevision"),
    *(f"spec.{name}" for name in (*_CUSTOM_SPEC, "template")),
).declared
_KEY = secrets.token_bytes(32)


@cache
def fields_after_redaction(kind: GroupKind) -> SavedFields:
    """Returns the fields that `redact` leaves of a kind. A pod template loses what a pod loses."""
    omitted = _LAST_APPLIED | _OMITTED_BY_KIND.get(kind, frozenset())
    return SavedFields(omitted=omitted) if kind in BUILT_IN_BY_KIND else SavedFields(_KEPT_OF_CUSTOM_KINDS, omitted)


def redact(obj: Workload) -> None:
    """Removes from the object, in place, whatever may hold a secret."""
    kind, template = kind_of(obj), template_of(obj)
    _remove(obj, _tree(fields_after_redaction(kind).omitted))
    if template:
        # Plans compare templates, so two that differ only in what is left out must still differ. The key is not kept.
        spec: Any = template["spec"]
        removed = msgspec.json.encode(_remove(template, _tree(_IN_POD_SPEC)), order="sorted")
        spec["omittedDigest"] = hmac.digest(_KEY, removed, "sha256")[:8].hex()
        _remove(template, _tree(_LAST_APPLIED))
    if kind not in BUILT_IN_BY_KIND:
        _keep_only_what_we_read(obj)


def _keep_only_what_we_read(custom: Workload) -> None:
    """A custom resource may hold a secret in any field, so only the fields that we know are kept."""
    kept = (*_CUSTOM_SPEC, "template") if template_of(custom) else _CUSTOM_SPEC
    custom["spec"] = {key: value for key in kept if (value := value_at(custom, "spec", key)) is not None}
    revision = value_at(custom, "status", "updateRevision")
    custom["status"] = {"updateRevision": revision} if revision else {}


@cache
def _tree(paths: frozenset[FieldPath]) -> Json:
    """Returns the paths as nested mappings, in which an empty mapping marks the end of a path."""
    heads = sorted({path[0] for path in paths if path})
    return {head: _tree(frozenset(path[1:] for path in paths if path[:1] == (head,))) for head in heads}


def _remove(value: Any, tree: Json) -> list[Any]:
    """Removes the fields at the ends of the tree from the value, and returns them."""
    if isinstance(value, list):
        return [_remove(item, tree) for item in value]
    if not isinstance(value, dict):
        return []
    return [
        (key, _remove(value[key], below) if below else value.pop(key)) for key, below in tree.items() if key in value
    ]
