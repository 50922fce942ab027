"""What a pod's annotations tell the autoscalers and the descheduler about evicting it."""

from datetime import datetime

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.times import parse_duration, parse_time

PREFER_NO_EVICTION = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
_DESCHEDULER_MAY_EVICT = "descheduler.alpha.kubernetes.io/evict"
_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_SAFE_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
_KARPENTER = ("karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict")


def is_marked_do_not_disrupt(pod: Pod, now: datetime) -> bool:
    annotations = annotations_of(pod)
    if annotations.get(_SAFE_TO_EVICT) in ("false", "on-completion"):
        return True
    return any(_still_protects(annotations[key], pod, now) for key in _KARPENTER if key in annotations)


def is_marked_safe_to_evict(pod: Pod) -> bool:
    """Whether its owner accepts that an eviction loses its local data, and that nothing may replace it."""
    annotations = annotations_of(pod)
    return annotations.get(_SAFE_TO_EVICT) == "true" or _DESCHEDULER_MAY_EVICT in annotations


def prefers_no_eviction(pod: Pod) -> bool:
    """As in the descheduler, only the presence of its marks counts, and that which allows an eviction wins."""
    annotations = annotations_of(pod)
    return PREFER_NO_EVICTION in annotations and _DESCHEDULER_MAY_EVICT not in annotations


def local_volumes(pod: Pod) -> list[str]:
    """Returns the volumes on the node's disk whose data an eviction would lose, and that no mark gives up."""
    given_up = annotations_of(pod).get(_SAFE_VOLUMES, "").split(",")
    return [
        volume["name"]
        for volume in pod["spec"].get("volumes", ())
        if "hostPath" in volume or ("emptyDir" in volume and volume["emptyDir"].get("medium") != "Memory")
        if volume["name"] not in given_up
    ]


def _still_protects(value: str, pod: Pod, now: datetime) -> bool:
    """Whether a value of Karpenter's mark protects the pod. A duration does so for that long after the pod's start."""
    try:
        seconds = parse_duration(value)
    except InvalidValueError:
        return value != "false"
    started = parse_time(pod.get("status", {}).get("startTime"))
    return started is None or value.isdecimal() or (now - started).total_seconds() < seconds
