"""A cluster read from what `kubectl get -o json|yaml` printed. It never touches the network or the kubeconfig."""

import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from kubectl_pool.cluster.decoding import check_shape
from kubectl_pool.cluster.documents import load_documents
from kubectl_pool.cluster.errors import UnreadableError
from kubectl_pool.cluster.field_selectors import POD_FIELDS, field_predicate
from kubectl_pool.cluster.resources import BUILT_IN, WELL_KNOWN, Resource, UnknownTypeError, find_resource
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.kinds import POD, GroupKind, kind_of
from kubectl_pool.core.objects import Scale, labels_of, name_of, namespace_of, value_at
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.model.fields import METADATA, Fields
from kubectl_pool.model.snapshot import Gap


class SavedCluster(Cluster):
    def __init__(self, paths: Sequence[str], namespace: str) -> None:
        self.namespace = namespace or "default"
        self.description = "snapshot " + ", ".join(paths)
        self._objects: dict[GroupKind, dict[tuple[str, str], Any]] = {}
        self._resources = {resource.kind: resource for resource in (*BUILT_IN, *WELL_KNOWN)}
        for path in paths:
            name = "<stdin>" if path == "-" else path
            documents = load_documents(name, _read(path))
            if not documents:
                raise PoolError(f"{name}: the snapshot is empty")
            for obj in (obj for document in documents for obj in self._opened(name, document)):
                self.add(name, obj)

    @property
    def kinds(self) -> Collection[GroupKind]:
        return self._objects.keys()

    def resolve(self, type_name: str) -> Resource:
        known = [*self._resources.values()]
        if found := find_resource(type_name, known):
            return found
        raise UnknownTypeError(type_name, known)

    def serves(self, kind: GroupKind) -> bool:
        return kind in self._objects

    def get(self, kind: GroupKind, namespace: str, name: str) -> Any:
        return self._saved(kind).get((namespace if self._resources[kind].namespaced else "", name))

    def scale(self, kind: GroupKind, namespace: str, name: str) -> Scale | None:
        return None

    def _saved(self, kind: GroupKind) -> dict[tuple[str, str], Any]:
        if kind not in self._objects:
            raise UnreadableError(Gap(str(self._resources.get(kind, kind)), "not in the snapshot"))
        return self._objects[kind]

    def _opened(self, file: str, document: Any) -> Iterator[Any]:
        kind, version = value_at(document, "kind"), value_at(document, "apiVersion")
        if not (isinstance(kind, str) and isinstance(version, str)):
            raise PoolError(f"{file}: not what `kubectl get -o json` or `-o yaml` prints: no apiVersion and kind")
        if not kind.endswith("List") or "name" in (value_at(document, "metadata") or ()):
            yield document
            return
        if not isinstance(items := document.get("items"), list):
            raise PoolError(f"{file}: its {kind} has no list of items")
        if value_at(document, "metadata", "continue"):
            raise PoolError(f"{file}: its {kind} is only one page of a longer list")
        implied: Any = {"apiVersion": version, "kind": kind.removesuffix("List")} if kind != "List" else {}
        if implied:  # the API's own lists name their kind once, even when empty
            self._objects.setdefault(self._learn(implied, namespaced=True).kind, {})
        for item in items:
            yield from self._opened(file, implied | item if isinstance(item, dict) else item)

    def add(self, file: str, obj: Any) -> None:
        """A later copy of an object replaces an earlier one."""
        kind, name = kind_of(obj), value_at(obj, "metadata", "name")
        try:
            check_shape(kind, obj)
        except msgspec.ValidationError as error:
            raise PoolError(f"{file}: {kind}/{name}: {error}") from None
        if not name:
            raise PoolError(f"{file}: a {kind.kind} has no metadata.name")
        metadata = obj["metadata"]
        metadata.pop("managedFields", None)
        if self._learn(obj, namespaced="namespace" in metadata).namespaced:
            metadata.setdefault("namespace", "default")
        else:
            metadata.pop("namespace", None)
        self._objects.setdefault(kind, {})[namespace_of(obj), name] = obj
        for owner in metadata.get("ownerReferences", ()):
            self._learn(owner, namespaced=True)

    def _learn(self, obj: Any, *, namespaced: bool) -> Resource:
        kind = kind_of(obj)
        if kind not in self._resources:
            version = obj["apiVersion"].rpartition("/")[2]
            self._resources[kind] = Resource(kind, version, _plural(kind.kind.lower()), namespaced=namespaced)
        return self._resources[kind]

    def list(
        self,
        kind: GroupKind,
        namespace: str | None,
        fields: Fields = METADATA,
        labels: Selector = EVERYTHING,
        field_selector: str = "",
    ) -> list[Any]:
        selected = field_predicate(field_selector, POD_FIELDS) if kind == POD else field_predicate(field_selector)
        found = (
            obj
            for obj in self._saved(kind).values()
            if (namespace is None or namespace_of(obj) in (namespace, "")) and labels.matches(labels_of(obj))
        )
        return sorted(filter(selected, found), key=lambda obj: f"{namespace_of(obj)}/{name_of(obj)}")


def _read(path: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise PoolError(f"{path}: can't be read: {error.strerror}") from None


def _plural(singular: str) -> str:
    """As kubectl guesses it when it has no discovery."""
    if singular.endswith("s"):
        return f"{singular}es"
    return f"{singular[:-1]}ies" if singular.endswith("y") else f"{singular}s"
