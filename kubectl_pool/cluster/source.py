"""What a live cluster and a saved one have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from kubectl_pool.cluster.resources import Resource
from kubectl_pool.core.fields import METADATA, Fields
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Scale
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.model.saved_fields import SavedFields

T = TypeVar("T")


class Cluster(ABC):
    """A read raises UnreadableError when its kind is forbidden or was not saved."""

    namespace: str
    """The current namespace."""
    description: str
    saved_fields: Mapping[GroupKind, SavedFields] = {}
    """Which fields of each kind its snapshot files hold. A kind that is not in here is whole."""
    taken: datetime | None = None
    """When it was saved, if it was and that is known."""

    @abstractmethod
    def resources(self) -> Sequence[Resource]:
        """In kubectl's order of preference."""

    @abstractmethod
    def pages(self, kind: GroupKind, fields: Fields, reduce: Callable[[Sequence[Any]], T]) -> Sequence[T]:
        """All objects of a kind, with no more than one page of them in memory at a time."""

    @abstractmethod
    def resolve(self, type_name: str) -> Resource:
        """Raises UnknownTypeError."""

    @abstractmethod
    def serves(self, kind: GroupKind) -> bool: ...

    @abstractmethod
    def get(self, kind: GroupKind, namespace: str, name: str) -> Any:
        """The whole object, or None if there is none."""

    @abstractmethod
    def scale(self, kind: GroupKind, namespace: str, name: str) -> Scale | None: ...

    @abstractmethod
    def list(
        self,
        kind: GroupKind,
        namespace: str | None,
        fields: Fields = METADATA,
        labels: Selector = EVERYTHING,
        field_selector: str = "",
    ) -> list[Any]:
        """The objects of one namespace, or of all, each with at least these fields."""
