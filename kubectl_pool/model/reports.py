"""What the commands report. The items' field names, in camel case, are the JSON contract."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Final, Generic, TypeVar

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import astuple

from kubectl_pool.model.snapshot import Unreadable

API_VERSION = "kubectl-pool/v1"


class Unknown(Enum):
    UNKNOWN = "<unknown>"


UNKNOWN: Final = Unknown.UNKNOWN
"""In place of a value that can't be told, where None would mean that there is none."""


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


class Item(Struct, rename="camel", kw_only=True):
    unknown: list[str] | UnsetType = UNSET
    """The fields that are null because they can't be told. Left out when there are none."""

    def __post_init__(self) -> None:
        if UNKNOWN not in astuple(self):
            return
        for attribute, name in zip(self.__struct_fields__, self.__struct_encode_fields__, strict=True):
            if getattr(self, attribute) is UNKNOWN:
                setattr(self, attribute, None)
                self.unknown = [*(self.unknown or ()), name]


class PodItem(Item):
    namespace: str
    name: str
    node: str | None
    phase: str | None
    priority: int | Unknown | None
    home: str | Unknown | None
    host: str | Unknown | None
    standing: Standing
    pool: str | Unknown | UnsetType | None = UNSET
    rank: int | Unknown | UnsetType | None = UNSET
    workload: str | Unknown | UnsetType | None = UNSET
    services: list[str] | Unknown | UnsetType | None = UNSET
    host_ports: list[str] | UnsetType = UNSET
    pinned_to: str | UnsetType | None = UNSET


ItemT = TypeVar("ItemT", bound=Item)


@dataclass(frozen=True)
class Report(Generic[ItemT]):
    items: Sequence[ItemT]
    unreadable: Sequence[Unreadable] = ()
    warnings: Sequence[str] = ()
    namespace: str | None = None
    """The one namespace that it is about, if any."""
    dry_run: bool = False

    def notices(self) -> list[str]:
        """What could not be read and why, then the other warnings."""
        by_reason: dict[str, list[str]] = {}
        for unreadable in self.unreadable:
            by_reason.setdefault(unreadable.reason, []).append(unreadable.resource)
        partial = [f"partial: could not read {', '.join(names)}: {reason}" for reason, names in by_reason.items()]
        return [*partial, *self.warnings]
