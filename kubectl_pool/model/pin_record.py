"""The annotation in which a pin records what it changed. Every version that was released must stay readable."""

from typing import Literal

import msgspec

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import NodeSelectorTerm, Object, Toleration
from kubectl_pool.model.policy import Mode, Pin

ANNOTATION = "kubectl-pool/pin"
MANAGERS_ANNOTATION = "kubectl-pool/pin-managers"
"""A second annotation, which is set if the pin took fields over from a server-side apply."""
VERSION = 1


class RecordError(PoolError):
    """The annotation of a pin is damaged, or was written by a later release."""


class PinRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """What a pin asked for, and all that is needed to undo it exactly."""

    version: int
    source: Literal["policy", "manual"]
    policy: str | None = None
    pool: str | None = None
    nodes: tuple[str, ...] = ()
    mode: Mode
    terms: tuple[NodeSelectorTerm, ...] = ()
    """The target as node selector terms. If there are none, every node is in the target."""
    tolerations: tuple[Toleration, ...] = ()
    """The tolerations that the pin added, without those that the template already had."""
    own_terms: tuple[NodeSelectorTerm, ...] = ()
    """The template's required terms before a Required pin."""
    empty: tuple[str, ...] = ()
    """The fields that were present but empty before the pin. An unpin removes any other field that it empties."""
    blanks: dict[str, str] = {}
    """In a manifest, how each field that we filled was spelt while it was empty or null."""

    @property
    def target(self) -> str:
        return Pin(self.pool, self.nodes).target

    def annotation(self) -> str:
        return msgspec.json.encode(self).decode()


class _Versioned(msgspec.Struct):
    version: int


def record_of(obj: Object) -> PinRecord | None:
    text = annotations_of(obj).get(ANNOTATION)
    if text is None:
        return None
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).version) != VERSION:
            raise RecordError(f"its {ANNOTATION} annotation has version {version}; upgrade kubectl pool to read it")
        return msgspec.json.decode(text, type=PinRecord)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RecordError(
            f"its {ANNOTATION} annotation is damaged ({error}); remove the annotation and the pin by hand"
        ) from None
