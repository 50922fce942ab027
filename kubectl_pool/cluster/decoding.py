"""Builds the types that objects are decoded into. msgspec skips each field that a type lacks, at almost no cost."""

from functools import cache
from typing import Any, TypedDict, get_args, get_origin, get_type_hints, is_typeddict

import msgspec

from kubectl_pool.core import device_objects, kinds, objects, storage_objects
from kubectl_pool.core.fields import FieldPath, Fields, value_at
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Json
from kubectl_pool.core.workloads.table import workload_kind
from kubectl_pool.core.workloads.template_search import check_template
from kubectl_pool.core.workloads.templates import usual_pod_spec

DECLARED_TYPES: dict[GroupKind, type] = {
    kinds.POD: objects.Pod,
    kinds.NODE: objects.Node,
    kinds.NAMESPACE: objects.Object,
    kinds.SERVICE: objects.Service,
    kinds.EVENT: objects.Event,
    kinds.PERSISTENT_VOLUME_CLAIM: storage_objects.PersistentVolumeClaim,
    kinds.PERSISTENT_VOLUME: storage_objects.PersistentVolume,
    kinds.CSI_NODE: storage_objects.CsiNode,
    kinds.CSI_DRIVER: storage_objects.CsiDriver,
    kinds.STORAGE_CLASS: storage_objects.StorageClass,
    kinds.STORAGE_CAPACITY: storage_objects.CsiStorageCapacity,
    kinds.VOLUME_ATTACHMENT: storage_objects.VolumeAttachment,
    kinds.DEVICE_CLASS: device_objects.DeviceClass,
    kinds.RESOURCE_SLICE: device_objects.ResourceSlice,
    kinds.RESOURCE_CLAIM: device_objects.ResourceClaim,
    kinds.RESOURCE_CLAIM_TEMPLATE: device_objects.ResourceClaimTemplate,
    kinds.RESOURCE_QUOTA: objects.ResourceQuota,
    kinds.DEVICE_TAINT_RULE: device_objects.DeviceTaintRule,
    kinds.KARPENTER_NODE_POOL: objects.KarpenterNodePool,
    kinds.LIMIT_RANGE: objects.LimitRange,
    kinds.RUNTIME_CLASS: objects.RuntimeClass,
    kinds.PRIORITY_CLASS: objects.PriorityClass,
    kinds.DISRUPTION_BUDGET: objects.DisruptionBudget,
}
_ALWAYS = Fields.of("apiVersion", "kind", "metadata")
_typed_dict: Any = TypedDict


@cache
def pruned_type(kind: GroupKind, fields: Fields) -> Any:
    """Returns the type to decode an object into, which has these fields and those that every reader needs."""
    fields |= _ALWAYS
    return _prune(DECLARED_TYPES.get(kind, objects.Workload), fields.declared, fields.whole)


def check_shape(kind: GroupKind, obj: Json) -> None:
    """Checks the types of the fields of an object from a file. Raises msgspec.ValidationError."""
    checked: objects.Workload = msgspec.convert(obj, DECLARED_TYPES.get(kind, objects.Workload))
    if usual_pod_spec(checked):
        check_template(value_at(checked, *workload_kind(kind).template))


def _prune(declared: Any, kept: frozenset[FieldPath], whole: frozenset[FieldPath]) -> Any:
    if () in whole:
        return Any
    if get_origin(declared) is list:
        return list[_prune(get_args(declared)[0], kept, whole)]  # type: ignore[misc]
    if not is_typeddict(declared):
        return declared
    hints = _hints(declared)
    names = {path[0] for path in kept | whole if path} | (set(hints) if () in kept else set())
    fields = {
        name: _prune(hints.get(name, Any), _below(kept, name) | (kept & {()}), _below(whole, name)) for name in names
    }
    return _typed_dict(declared.__name__, fields, total=False)


_hints = cache(get_type_hints)


def _below(paths: frozenset[FieldPath], name: str) -> frozenset[FieldPath]:
    return frozenset(path[1:] for path in paths if path[:1] == (name,))
