"""Opens Kubernetes Lists, in which rule files, manifests and dumps may all wrap their objects."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from kubectl_pool.core.fields import DocumentPath, value_at


class Entry(NamedTuple):
    """A document, or one item of a List in it."""

    path: DocumentPath
    value: Any
    api_version: str
    kind: str
    """Like `api_version`, it is "" if the value has none and no typed list around it implies one."""
    is_list: bool

    @property
    def item_kind(self) -> str:
        """The kind of the items of a typed list, such as Pod for a PodList. It is "" for a plain List."""
        return self.kind.removesuffix("List")


def open_lists(document: Any, field: Callable[[Any, str], Any] = value_at) -> Iterator[Entry]:
    """Yields the document and, if it is a List, then each of its items, at any depth.

    `field` returns a field of a mapping, or None. Only a document that is not made of plain dictionaries needs its own.
    """
    return _visit((), document, "", "", field)


def _visit(
    path: DocumentPath, value: Any, implied_version: str, implied_kind: str, field: Callable[[Any, str], Any]
) -> Iterator[Entry]:
    version, kind = _text(field(value, "apiVersion"), implied_version), _text(field(value, "kind"), implied_kind)
    items = field(value, "items")
    entry = Entry(path, value, version, kind, kind.endswith("List") and isinstance(items, list))
    yield entry
    for index, item in enumerate(items if entry.is_list else ()):
        yield from _visit((*path, "items", index), item, version if entry.item_kind else "", entry.item_kind, field)


def _text(value: object, default: str) -> str:
    return value if isinstance(value, str) else default
