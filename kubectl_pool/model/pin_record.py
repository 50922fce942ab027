"""The annotation in which a pin records what it changed. Every version that was released must stay readable."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import NodeSelectorTerm, Object, Toleration
from kubectl_pool.core.workloads.table import workload_kind_of
from kubectl_pool.core.workloads.template_paths import path_text
from kubectl_pool.model.rules import Mode, Pin

ANNOTATION = "kubectl-pool/pin"
MANAGERS_ANNOTATION = "kubectl-pool/pin-managers"
"""A second annotation, which is set if the pin took fields over from a server-side apply."""


class RecordError(PoolError):
    """The annotation of a pin is damaged, or was written by a later release."""


class Splice(NamedTuple):
    """One edit of a manifest's text, in a form in which it can be undone."""

    offset: int
    """Where it starts, counted from the start of the template's spec."""
    removed: str
    inserted: int
    """How many characters it put in."""


class RemovedSelectors(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """The template's own demands on nodes that a pin took out, because they clashed with its target."""

    node_selector: dict[str, str] = {}
    terms: tuple[NodeSelectorTerm, ...] = ()
    """All the required terms as they were, if any expression was taken out of them."""
    splices: tuple[Splice, ...] = ()
    """In a manifest, the edits that took them out, from which their comments and quoting can be restored."""

    def includes(self, other: "RemovedSelectors") -> bool:
        return other.node_selector.items() <= self.node_selector.items() and other.terms in ((), self.terms)


class PinRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """What the pin of one template asked for, and all that is needed to undo it exactly."""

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
    removed: RemovedSelectors | None = None

    @property
    def target(self) -> str:
        return Pin(self.pool, self.nodes).target


Records = Mapping[str, PinRecord]
"""The pins of a workload, by the key of their template."""


class _Versioned(msgspec.Struct):
    version: int


class _Version2(msgspec.Struct):
    version: int
    templates: dict[str, PinRecord]


def records_of(obj: Object) -> Records:
    """Returns the pins that the object's annotation records. Raises RecordError."""
    text = annotations_of(obj).get(ANNOTATION)
    if text is None:
        return {}
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if version == 1:
            return {path_text(workload_kind_of(obj).template): msgspec.json.decode(text, type=PinRecord)}
        if version == 2:
            return msgspec.json.decode(text, type=_Version2).templates
    except (msgspec.DecodeError, RecursionError) as error:
        raise RecordError(
            f"its {ANNOTATION} annotation is damaged ({error}); remove the annotation and the pin by hand"
        ) from None
    raise RecordError(f"its {ANNOTATION} annotation has version {version}; upgrade kubectl pool to read it")


def annotation_for(records: Records) -> str:
    return msgspec.json.encode(_Version2(2, dict(sorted(records.items())))).decode()


def without_manifest_text(annotation: str) -> str:
    """Returns the annotation without what it quotes from a manifest, such as comments. Only editing one needs that."""
    try:
        content = msgspec.json.decode(annotation)
        for record in content.get("templates", {"": content}).values():
            record.pop("blanks", None)
            (record.get("removed") or {}).pop("splices", None)
    except (msgspec.DecodeError, RecursionError, AttributeError, TypeError):
        return ""  # it stays damaged
    return msgspec.json.encode(content).decode()
