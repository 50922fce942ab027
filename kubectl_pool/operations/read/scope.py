"""Which objects a command is about, in kubectl's terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kubectl_pool.cluster.field_selectors import field_predicate
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.errors import NotFoundError
from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.objects import Object
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.model.rules import ObjectName


@dataclass(frozen=True)
class Scope:
    """The objects that a command is about: a namespace, and names or selectors."""

    namespace: str | None
    """None means every namespace, in which case there are no names."""
    names: tuple[ObjectName, ...] = ()
    labels: Selector = EVERYTHING
    field_selector: str = ""

    def predicate(self) -> Callable[[Object], bool]:
        """Returns a test for the namespace and selectors. The server could apply them, but would also hide owners."""
        has_fields = field_predicate(self.field_selector)
        return lambda obj: (
            self.namespace in (None, namespace_of(obj)) and self.labels.matches(labels_of(obj)) and has_fields(obj)
        )


def get_named(cluster: Cluster, namespace: str, name: ObjectName) -> Any:
    """Returns the whole object that the user named. Raises NotFoundError if it does not exist."""
    resource = cluster.resolve(name.type)
    if found := cluster.get(resource.kind, namespace, name.name):
        return found
    where = f' in namespace "{namespace}"' if resource.namespaced else ""
    raise NotFoundError(f"{resource.kind}/{name.name} not found{where}")
