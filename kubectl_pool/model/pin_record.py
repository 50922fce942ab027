"""The annotation in which a pin says what it changed. Every released version must stay readable."""

from typing import Literal

import msgspec

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import NodeSelectorTerm, Object, Toleration
from kubectl_pool.model.policy import Mode, Pin

ANNOTATION = "kubectl-pool/pin"
MANAGERS_ANNOTATION = "kubectl-pool/pin-managers"
"""Set beside it when the pin took fields from a server-side apply."""
VERSION = 1


class RecordError(PoolError):
    """The annotation is damaged, or from a later release."""


class PinRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    version: int
    source: Literal["policy", "manual"]
    policy: str | None = None
    pool: str | None = None
    nodes: tuple[str, ...] = ()
    mode: Mode
    terms: tuple[NodeSelectorTerm, ...] = ()
    """The target as node selector terms. With none, every node is in the target."""
    tolerations: tuple[Toleration, ...] = ()
    """The tolerations that we added: not those that the template already had."""
    own_terms: tuple[NodeSelectorTerm, ...] = ()
    """The template's required terms before a Required pin."""
    empty: tuple[str, ...] = ()
    """Fields that were present but empty. An unpin removes any other field that it empties."""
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
