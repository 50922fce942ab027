"""What a snapshot leaves out, because it is where secrets end up."""

import hmac
import secrets
from collections.abc import Collection
from typing import Any

import msgspec

from kubectl_pool.cluster.resources import BUILT_IN_BY_KIND
from kubectl_pool.core.fields import FieldPath, value_at
from kubectl_pool.core.kinds import POD, kind_of
from kubectl_pool.core.objects import Json, Workload
from kubectl_pool.core.templates import template_of

_HANDLERS = (
    ("livenessProbe",),
    ("readinessProbe",),
    ("startupProbe",),
    ("lifecycle", "postStart"),
    ("lifecycle", "preStop"),
)
_IN_CONTAINER = (
    ("command",),
    ("args",),
    ("env", "value"),
    *((*handler, *field) for handler in _HANDLERS for field in (("exec", "command"), ("httpGet", "httpHeaders"))),
)
_COPIES = ("kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original")

OMITTED: tuple[FieldPath, ...] = (
    *(("metadata", "annotations", key) for key in _COPIES),
    *(
        ("spec", group, *field)
        for group in ("containers", "initContainers", "ephemeralContainers")
        for field in _IN_CONTAINER
    ),
)


def _tree(paths: Collection[FieldPath]) -> Json:
    """Each first step with the tree of what follows it."""
    return {path[0]: _tree([other[1:] for other in paths if other[:1] == path[:1]]) for path in paths if path}


_TREE = _tree(OMITTED)
_WORKLOAD_SPEC = (
    *("replicas", "selector", "paused", "updateStrategy", "workloadRef"),
    *("ordinals", "podManagementPolicy", "volumeClaimTemplates"),
)
_KEY = secrets.token_bytes(32)


def redact(obj: Workload) -> None:
    kind, template = kind_of(obj), template_of(obj)
    _remove(obj, _TREE if kind == POD else {"metadata": _TREE["metadata"]})
    if template:
        # Plans compare templates, so two that differ only in what is left out must still differ. The key is not kept.
        spec: Any = template["spec"]
        removed = msgspec.json.encode(_remove(template, {"spec": _TREE["spec"]}), order="sorted")
        spec["omittedDigest"] = hmac.digest(_KEY, removed, "sha256")[:8].hex()
        _remove(template, {"metadata": _TREE["metadata"]})
    if kind not in BUILT_IN_BY_KIND:
        _keep_only_what_we_read(obj)


def _keep_only_what_we_read(custom: Workload) -> None:
    """A custom resource may hold anything."""
    kept = (*_WORKLOAD_SPEC, "template") if template_of(custom) else _WORKLOAD_SPEC
    custom["spec"] = {key: value for key in kept if (value := value_at(custom, "spec", key)) is not None}
    revision = value_at(custom, "status", "updateRevision")
    custom["status"] = {"updateRevision": revision} if revision else {}


def _remove(value: Any, tree: Json) -> list[Any]:
    """Returns what was removed."""
    if isinstance(value, list):
        return [_remove(item, tree) for item in value]
    if not isinstance(value, dict):
        return []
    return [
        (key, _remove(value[key], below) if below else value.pop(key)) for key, below in tree.items() if key in value
    ]
