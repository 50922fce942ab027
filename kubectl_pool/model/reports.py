"""What the commands report. The items' field names, in camel case, are the JSON contract."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from msgspec import UNSET, Struct, UnsetType

from kubectl_pool.core.unknown import Unknown
from kubectl_pool.model.messages import Message
from kubectl_pool.model.snapshot import Unreadable

API_VERSION = "kubectl-pool/v1"


class Standing(StrEnum):
    FINISHED = "Finished"
    SYSTEM = "System"
    WAITING = "Waiting"
    UNKNOWN = "Unknown"
    UNCLAIMED = "Unclaimed"
    OWN = "Own"
    BORROWING = "Borrowing"
    TRESPASSING = "Trespassing"

    @property
    def is_guest(self) -> bool:
        """Whether the pod holds room in a pool that is not its own, which that pool may take back."""
        return self in (Standing.BORROWING, Standing.TRESPASSING, Standing.UNCLAIMED)


class Item(Struct, rename="camel"):
    """One row of a report. A field that is UNSET is left out of the JSON, and one that is UNKNOWN is null there."""


class PodItem(Item):
    namespace: str
    name: str
    node: str | None
    phase: str | None
    priority: int | Unknown
    home: str | Unknown | None
    host: str | Unknown | None
    standing: Standing
    pool: str | Unknown | UnsetType | None = UNSET
    rank: int | Unknown | UnsetType | None = UNSET
    workload: str | Unknown | UnsetType | None = UNSET
    services: list[str] | Unknown | UnsetType = UNSET
    host_ports: list[str] | UnsetType = UNSET
    pinned_to: str | UnsetType | None = UNSET


ItemT = TypeVar("ItemT", bound=Item)


@dataclass(frozen=True)
class Report(Generic[ItemT]):
    items: Sequence[ItemT]
    unreadable: Sequence[Unreadable] = ()
    warnings: Sequence[Message] = ()
    namespace: str | None = None
    """The one namespace that it is about, if any."""
    dry_run: bool = False
