"""The hold that `reclaim` puts on a node: a taint, and an annotation that says whose it is and until when."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec

from kubectl_pool.core.fields import Fields
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import Node, Taint

KEY = "kubectl-pool/hold"
TAINT = Taint(key=KEY, effect="NoSchedule")
HOLD_FIELDS = Fields.of("metadata.annotations", "spec.taints")
"""The fields of a node that `hold_on` reads."""


class Hold(msgspec.Struct, frozen=True):
    run: str
    holder: str
    pool: str
    pods: tuple[str, ...]
    """The waiting pods that it is for, as `namespace/name`."""
    expires: Annotated[datetime, msgspec.Meta(tz=True)]
    """A live run keeps moving this on."""

    def annotation(self) -> str:
        return msgspec.json.encode(self).decode()


_ANONYMOUS = Hold("", "an unknown run", "", (), datetime.fromtimestamp(0, UTC))


def hold_on(node: Node) -> Hold | None:
    """A taint of ours with no readable annotation counts as long expired."""
    if not any(taint["key"] == KEY for taint in node.get("spec", {}).get("taints", ())):
        return None
    try:
        return msgspec.json.decode(annotations_of(node).get(KEY, ""), type=Hold)
    except ValueError:
        return _ANONYMOUS


def other_taints(node: Node) -> list[Taint]:
    return [taint for taint in node.get("spec", {}).get("taints", ()) if taint["key"] != KEY]
