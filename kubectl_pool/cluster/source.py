"""What a live cluster and a saved one have in common."""

from abc import ABC, abstractmethod
from typing import Any

from kubectl_pool.cluster.resources import Resource
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.objects import Scale
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.model.fields import METADATA, Fields


class Cluster(ABC):
    """A read raises UnreadableError when its kind is forbidden or was not saved."""

    namespace: str
    """The current namespace."""
    description: str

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
