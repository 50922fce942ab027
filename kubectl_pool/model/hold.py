"""The hold that `reclaim` puts on a node: a taint that keeps other pods off, and an annotation that describes it."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec

from kubectl_pool.core.fields import Fields
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import Node, Taint, Toleration

KEY = "kubectl-pool/hold"
HOLD_FIELDS = Fields.of("metadata.annotations", "spec.taints")
"""The fields of a node that `hold_on` reads."""


class Hold(msgspec.Struct, frozen=True):
    """The content of the annotation. It is stored on clusters, so what any release wrote must stay readable."""

    run: str
    holder: str
    pool: str
    pods: tuple[str, ...]
    """The waiting pods that the node is held for, each as `namespace/name`."""
    expires: Annotated[datetime, msgspec.Meta(tz=True)]
    """When the hold may be removed by anyone. A run that is alive keeps putting this off."""

    def annotation(self) -> str:
        return msgspec.json.encode(self).decode()


_EXPIRED_UNKNOWN_HOLD = Hold("", "an unknown run", "", (), datetime.fromtimestamp(0, UTC))


def hold_taint(value: str) -> Taint:
    """Returns the taint of a hold. Each has a value of its own, since a pod's toleration can never be taken back."""
    return Taint(key=KEY, value=value, effect="NoSchedule")


def hold_toleration(value: str) -> Toleration:
    return Toleration(key=KEY, operator="Equal", value=value, effect="NoSchedule")


def hold_value(node: Node) -> str | None:
    """Returns the value of the hold's taint on the node, or None if it has no such taint."""
    return next((each.get("value", "") for each in node.get("spec", {}).get("taints", ()) if each["key"] == KEY), None)


def hold_on(node: Node) -> Hold | None:
    """Returns the node's hold, or None. Our taint with no readable annotation counts as a hold long expired."""
    if hold_value(node) is None:
        return None
    try:
        return msgspec.json.decode(annotations_of(node).get(KEY, ""), type=Hold)
    except ValueError:
        return _EXPIRED_UNKNOWN_HOLD


def other_taints(node: Node) -> list[Taint]:
    return [taint for taint in node.get("spec", {}).get("taints", ()) if taint["key"] != KEY]
