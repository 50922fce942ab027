"""What a snapshot leaves out unless it is told otherwise, because it is where secrets end up."""

import hmac
import secrets
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec

from kubectl_pool.cluster.resources import BUILT_IN_BY_KIND
from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DocumentPath, FieldPath, Fields, value_at
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.objects import Json, Workload
from kubectl_pool.core.template_search import paths_by_shape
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
    kinds.STORAGE_CLASS: Fields.of("parameters", "mountOptions").declared,
    kinds.VOLUME_ATTACHMENT: Fields.of("spec.source.inlineVolumeSpec", "status.attachmentMetadata").declared,
    kinds.DEVICE_CLASS: Fields.of("spec.config").declared,
    kinds.RESOURCE_CLAIM: Fields.of(
        "spec.devices.config", "status.allocation.devices.config", "status.devices"
    ).declared,
    kinds.RESOURCE_CLAIM_TEMPLATE: Fields.of("spec.spec.devices.config").declared,
}
_CUSTOM_SPEC = (
    *("replicas", "selector", "paused", "suspend", "workloadRef", "ordinals", "podManagementPolicy"),
    *("volumeClaimTemplates", "updateStrategy", "rolloutStrategy", "upgradeStrategy", "runPolicy"),
    *("minMember", "schedulingPolicy"),
)
_CUSTOM_STATUS = ("updateRevision", "desiredNumberScheduled", "startTime", "phase", "terminalState")
_NAMES = ("apiVersion", "kind", "name", "groupName")
_KEPT_OF_CUSTOM_KINDS = Fields.of(
    *("apiVersion", "kind", "metadata"),
    *(f"spec.{name}" for name in _CUSTOM_SPEC),
    *(f"status.{name}" for name in _CUSTOM_STATUS),
).declared
_KEY = secrets.token_bytes(32)


@cache
def fields_after_redaction(kind: GroupKind) -> SavedFields:
    """Returns the fields that `redact` leaves of a kind. A pod template loses what a pod loses."""
    omitted = _LAST_APPLIED | _OMITTED_BY_KIND.get(kind, frozenset())
    return SavedFields(omitted=omitted) if _has_known_fields(kind) else SavedFields(_KEPT_OF_CUSTOM_KINDS, omitted)


def redact(obj: Workload) -> None:
    """Removes from the object, in place, whatever may hold a secret."""
    kind = kind_of(obj)
    _remove(obj, _tree(fields_after_redaction(kind).omitted))
    paths = [] if kind in kinds.NOT_WORKLOADS else paths_by_shape(obj)
    for template in (value_at(obj, *path) for path in paths):
        # Plans compare templates, so two that differ only in what is left out must still differ. The key is not kept.
        removed = msgspec.json.encode(_remove(template, _tree(_IN_POD_SPEC)), order="sorted")
        template["spec"]["omittedDigest"] = hmac.digest(_KEY, removed, "sha256")[:8].hex()
        _remove(template, _tree(_LAST_APPLIED))
    if not _has_known_fields(kind):
        _keep_only_what_we_read(obj, paths)


def _has_known_fields(kind: GroupKind) -> bool:
    """Whether we know each field of the kind, and so can save all but those that may hold secrets."""
    return kind in BUILT_IN_BY_KIND or kind in kinds.NOT_WORKLOADS


def _keep_only_what_we_read(custom: Any, templates: Sequence[DocumentPath]) -> None:
    """A custom resource may hold a secret in any field, so only its templates and the fields that we know are kept."""
    spec = {key: value for key in _CUSTOM_SPEC if (value := value_at(custom, "spec", key)) is not None}
    if strategy := _rollout_strategy(value_at(custom, "spec", "strategy")):
        spec["strategy"] = strategy
    status = {key: value for key in _CUSTOM_STATUS if (value := value_at(custom, "status", key)) is not None}
    metadata, kept = custom["metadata"], _on_the_way_to(custom, templates)
    custom.clear()
    custom.update(kept, metadata=metadata, spec=kept.get("spec", {}) | spec, status=status)


def _rollout_strategy(strategy: object) -> Json:
    """Returns what we read of an Argo Rollout's strategy. Its steps and analyses may hold secrets."""
    if value_at(strategy, "blueGreen") is not None:
        return {"blueGreen": {}}
    if not isinstance(canary := value_at(strategy, "canary"), dict):
        return {}
    kept = {key: canary[key] for key in ("maxSurge", "maxUnavailable", "dynamicStableScale") if key in canary}
    return {"canary": kept | ({"trafficRouting": {}} if "trafficRouting" in canary else {})}


def _on_the_way_to(value: Any, paths: Sequence[DocumentPath]) -> Any:
    """Returns what is at the paths, and of each mapping on the way there its numbers, booleans and names."""
    if () in paths:
        return value
    if isinstance(value, list):
        return [_on_the_way_to(item, _below(paths, index)) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return {}
    return {
        key: _on_the_way_to(item, below) if below else item
        for key, item in value.items()
        if (below := _below(paths, key)) or _is_harmless(key, item)
    }


def _is_harmless(key: str, value: object) -> bool:
    if key == "dependsOn" and isinstance(value, list):  # this orders the jobs of a JobSet
        return all(isinstance(each, dict) and each.keys() <= {"name", "status"} for each in value)
    return isinstance(value, int) or (key in _NAMES and isinstance(value, str))


def _below(paths: Sequence[DocumentPath], step: str | int) -> list[DocumentPath]:
    return [path[1:] for path in paths if path[0] == step]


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
