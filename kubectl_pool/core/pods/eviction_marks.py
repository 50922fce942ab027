"""What a pod's annotations and labels tell autoscalers, deschedulers and other schedulers about evicting it."""

from collections.abc import Callable, Iterable
from datetime import datetime

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.metadata import annotations_of, labels_of
from kubectl_pool.core.objects import Object, Pod
from kubectl_pool.core.times import parse_duration, parse_time

_PREFER_NO_EVICTION = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
_DESCHEDULER_MAY_EVICT = "descheduler.alpha.kubernetes.io/evict"
_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_SAFE_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

_Forbids = Callable[[str, float | None], bool]
"""Tells whether a mark forbids an eviction, from its value and the seconds since the pod's start, if it has started."""


def _is(*values: str) -> _Forbids:
    return lambda value, _: value.lower() in values


def _is_not(*values: str) -> _Forbids:
    return lambda value, _: value.lower() not in values


def _is_time_left(value: str, age: float | None) -> bool:
    try:
        return parse_duration(value) > (age or 0)
    except InvalidValueError:
        return False


def _is_negative_or_time_left(value: str, age: float | None) -> bool:
    return value.startswith("-") or _is_time_left(value, age)


def _is_true_or_time_left(value: str, age: float | None) -> bool:
    """A value that is neither `false` nor a duration with a unit is taken to be meant as `true`."""
    try:
        return parse_duration(value) > (age or 0) or value.isdecimal()
    except InvalidValueError:
        return value != "false"


_TRUE, _FALSE = ("true", "t", "1"), ("false", "f", "0", "no")
FORBIDDING_MARKS: dict[str, _Forbids] = {
    "karpenter.sh/do-not-disrupt": _is_true_or_time_left,
    "karpenter.sh/do-not-evict": _is_true_or_time_left,
    _SAFE_TO_EVICT: _is(*_FALSE, "on-completion"),
    _DESCHEDULER_MAY_EVICT: _is(*_FALSE),
    "volcano.sh/preemptable": _is_not(*_TRUE),
    "volcano.sh/cooldown-time": _is_time_left,
    "kai.scheduler/preemptibility": _is("non-preemptible"),
    "yunikorn.apache.org/allow-preemption": _is(*_FALSE),
    "quota.scheduling.koordinator.sh/preemptible": _is(*_FALSE),
    "scheduling.koordinator.sh/disable-preemptible": _is(*_TRUE),
    "scheduling.koordinator.sh/eviction-cost": _is(str(2**31 - 1)),
    "godel.bytedance.com/can-be-preempted": _is_not("true", ""),
    "godel.bytedance.com/protection-duration-from-preemption": _is_time_left,
    "preemption-toleration.scheduling.x-k8s.io/toleration-seconds": _is_negative_or_time_left,
    "kueue.x-k8s.io/retriable-in-group": _is(*_FALSE),
    "autoscaling.cast.ai/removal-disabled": _is(*_TRUE),
    "spotinst.io/restrict-scale-down": _is(*_TRUE),
}
"""The marks that can forbid an eviction. Each counts as an annotation and as a label, since users mix the two up."""


def forbidding_mark(pod: Pod, others: Iterable[Object], now: datetime) -> tuple[str, Object] | None:
    """Returns the key of a mark that forbids evicting the pod, and the object that has it, or None.

    `others` are the objects from which a pod takes a mark that it does not have itself, the nearest first.
    """
    found: dict[str, tuple[str, Object]] = {}
    for obj in (pod, *others):
        for marks in (annotations_of(obj), labels_of(obj)):
            found = {key: (marks[key], obj) for key in marks.keys() & FORBIDDING_MARKS.keys()} | found
    started = parse_time(pod.get("status", {}).get("startTime")) if found else None
    age = (now - started).total_seconds() if started else None
    return next(((key, found[key][1]) for key in sorted(found) if FORBIDDING_MARKS[key](found[key][0], age)), None)


def is_marked_safe_to_evict(pod: Pod) -> bool:
    """Whether its owner accepts that an eviction loses its local data, and that nothing may replace it."""
    return annotations_of(pod).get(_SAFE_TO_EVICT) == "true" or _may_be_descheduled(pod)


def prefers_no_eviction(pod: Pod) -> bool:
    """As in the descheduler, the mark that allows an eviction wins."""
    return _PREFER_NO_EVICTION in annotations_of(pod) and not _may_be_descheduled(pod)


def local_volumes(pod: Pod) -> list[str]:
    """Returns the volumes on the node's disk whose data an eviction would lose, and that no mark gives up."""
    given_up = annotations_of(pod).get(_SAFE_VOLUMES, "").split(",")
    return [
        volume["name"]
        for volume in pod["spec"].get("volumes", ())
        if "hostPath" in volume or ("emptyDir" in volume and volume["emptyDir"].get("medium") != "Memory")
        if volume["name"] not in given_up
    ]


def _may_be_descheduled(pod: Pod) -> bool:
    """The descheduler takes any value for consent. We take only those that a user can have meant so."""
    return annotations_of(pod).get(_DESCHEDULER_MAY_EVICT, "false").lower() in (*_TRUE, "")
