"""The shape of a pool's `queue`."""

from typing import Any

from kubectl_pool.core.device_objects import IMPLICIT_PREFIX
from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.selectors import check_label_key, is_subdomain
from kubectl_pool.core.times import parse_duration
from kubectl_pool.model.rules import Queue
from kubectl_pool.rulefile.order_keys import NATIVE_RESOURCES, check_resource_name
from kubectl_pool.rulefile.shapes import ListOf, Place, Record, Reference, Text

_MOST_HOURS = 8760


def _resource(name: str) -> str:
    """Returns the name under which it is counted. A name with no prefix is a DeviceClass, but for cpu and the like."""
    is_native = name == "pods" or name.startswith("hugepages-") or name.removesuffix("s") in NATIVE_RESOURCES
    if is_subdomain(name) and not is_native:
        return IMPLICIT_PREFIX + name
    check_resource_name(name)
    return name


def _duration(text: str) -> float:
    if text.isdecimal():
        raise InvalidValueError(f'"{text}" needs a unit, as in 30m or 24h')
    if not (seconds := parse_duration(text)):
        raise InvalidValueError("must be longer than 0")
    if seconds > _MOST_HOURS * 3600:
        raise InvalidValueError(f"must be at most {_MOST_HOURS}h, which is a year")
    return seconds


def _queue(fields: dict[str, Any], at: Place) -> Queue:
    if len(set(topology := fields.get("topology", ()))) < len(topology):
        raise InvalidValueError("topology names a label twice")
    return Queue(
        at.location,
        tuple(sorted(set(fields["resources"]))),
        fields.get("order"),
        fields.get("halfLife", Queue.half_life),
        fields.get("maxReservation", Queue.max_reservation),
        topology,
    )


QUEUE = Record(
    {
        "resources": ListOf(Text(convert=_resource), "name a resource, such as nvidia.com/gpu"),
        "order": Reference("PodOrder"),
        "halfLife": Text(convert=_duration),
        "maxReservation": Text(convert=_duration),
        "topology": ListOf(Text(check_label_key), if_empty=None),
    },
    _queue,
    required=("resources",),
)
