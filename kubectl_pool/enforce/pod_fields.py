"""The fields of a pod that a `where` may read at admission, with their types.

Knowing the types lets us refuse, when the rules are compiled, whatever could fail on some pod.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

MOST_CONTAINERS = 100
MOST_ITEMS = 500
"""We reckon with so many items of each other kind in one pod, such as environment variables."""


class Scalar(Enum):
    """The type of a value that has no parts."""

    STRING = "a string"
    NUMBER = "a number"
    BOOLEAN = "a boolean"


@dataclass(frozen=True)
class ListType:
    """The type of a list."""

    item: "Type"
    most: int = MOST_ITEMS
    """How many items all such lists of one pod have at most, as far as the estimate of cost goes."""
    is_never_empty: bool = False


@dataclass(frozen=True)
class MapType:
    """The type of a mapping from any keys to strings."""

    is_changed_by_admission: bool = False
    """Whether admission may add keys, so that only single keys may be read."""


@dataclass(frozen=True)
class ObjectType:
    """The type of an object. The fields that every valid pod has in it are `required`."""

    optional: Mapping[str, "Type"] = field(default_factory=dict)
    required: Mapping[str, "Type"] = field(default_factory=dict)
    is_changed_by_admission: bool = False


Type = Scalar | ListType | MapType | ObjectType


def _each(names: str, of: Type) -> dict[str, Type]:
    return dict.fromkeys(names.split(), of)


def _strings(optional: str = "", required: str = "") -> ObjectType:
    return ObjectType(_each(optional, Scalar.STRING), _each(required, Scalar.STRING))


_STRING, _NUMBER, _BOOLEAN = Scalar
_MAP = MapType()
_AMOUNTS = ObjectType({"requests": _MAP, "limits": _MAP, "claims": ListType(_strings("request", "name"))})
_USER = _each("runAsUser runAsGroup", _NUMBER) | {"runAsNonRoot": _BOOLEAN}
_CAPABILITIES = ObjectType(_each("add drop", ListType(_STRING)))
_CONTAINER = ObjectType(
    {
        **_each("workingDir imagePullPolicy restartPolicy", _STRING),
        **_each("stdin tty", _BOOLEAN),
        **_each("command args", ListType(_STRING)),
        **_each("livenessProbe readinessProbe startupProbe lifecycle", ObjectType()),
        "env": ListType(ObjectType({"value": _STRING, "valueFrom": ObjectType()}, {"name": _STRING})),
        "envFrom": ListType(ObjectType(_each("configMapRef secretRef", _strings("name")))),
        "ports": ListType(
            ObjectType({"hostPort": _NUMBER, **_each("name protocol hostIP", _STRING)}, {"containerPort": _NUMBER})
        ),
        "volumeMounts": ListType(
            ObjectType({"readOnly": _BOOLEAN, "subPath": _STRING}, _each("name mountPath", _STRING))
        ),
        "resources": _AMOUNTS,
        "securityContext": ObjectType(
            _USER
            | _each("privileged allowPrivilegeEscalation readOnlyRootFilesystem", _BOOLEAN)
            | {"capabilities": _CAPABILITIES}
        ),
    },
    _each("name image", _STRING),
)
_VOLUME = ObjectType(
    {
        **_each("configMap", _strings("name")),
        **_each("projected downwardAPI ephemeral", ObjectType()),
        "secret": _strings("secretName"),
        "persistentVolumeClaim": _strings(required="claimName"),
        "hostPath": _strings("type", "path"),
        "emptyDir": _strings("medium sizeLimit"),
        "csi": _strings(required="driver"),
        "nfs": _strings(required="server path"),
    },
    {"name": _STRING},
)
TOLERATIONS = ListType(ObjectType(_each("key operator value effect", _STRING) | {"tolerationSeconds": _NUMBER}))
_SPEC = ObjectType(
    {
        **_each("priorityClassName runtimeClassName serviceAccountName preemptionPolicy hostname subdomain", _STRING),
        **_each("priority activeDeadlineSeconds terminationGracePeriodSeconds", _NUMBER),
        **_each("hostNetwork hostPID hostIPC hostUsers shareProcessNamespace automountServiceAccountToken", _BOOLEAN),
        **_each("nodeSelector overhead", _MAP),
        "initContainers": ListType(_CONTAINER, MOST_CONTAINERS),
        "volumes": ListType(_VOLUME),
        "tolerations": TOLERATIONS,
        "resources": _AMOUNTS,
        "resourceClaims": ListType(_strings("resourceClaimName resourceClaimTemplateName", "name"), MOST_CONTAINERS),
        "imagePullSecrets": ListType(_strings("name")),
        "topologySpreadConstraints": ListType(_strings(required="topologyKey whenUnsatisfiable"), MOST_CONTAINERS),
        "securityContext": ObjectType(_USER | {"fsGroup": _NUMBER}),
        "os": _strings(required="name"),
    },
    {
        **_each("schedulerName restartPolicy dnsPolicy", _STRING),
        "containers": ListType(_CONTAINER, MOST_CONTAINERS, is_never_empty=True),
    },
    is_changed_by_admission=True,
)
_OWNER = ObjectType({"controller": _BOOLEAN}, _each("apiVersion kind name uid", _STRING))
_METADATA = ObjectType(
    {
        "generateName": _STRING,
        "labels": _MAP,
        "annotations": MapType(is_changed_by_admission=True),
        "ownerReferences": ListType(_OWNER, MOST_CONTAINERS),
    },
    {"namespace": _STRING},
    is_changed_by_admission=True,
)
POD = ObjectType({}, {"metadata": _METADATA, "spec": _SPEC}, is_changed_by_admission=True)

WHY_NOT_READABLE = {
    "name": "a pod whose name is generated has none yet; match on a label, or on metadata.generateName",
    "affinity": "a pod does not show which of its affinity came from a pin; match on a label or on nodeSelector",
    "true": "a pod has no such field; for the value, write `true`",
    "false": "a pod has no such field; for the value, write `false`",
}
"""The reason and the way out, for the fields that users are likely to try."""
