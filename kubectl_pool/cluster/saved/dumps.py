"""What `kubectl get -o json|yaml` printed: objects, Lists of them, or the API's own typed lists."""

from collections.abc import Iterator
from typing import Any

from kubectl_pool.core.fields import value_at
from kubectl_pool.files.documents import load_documents
from kubectl_pool.files.errors import FileFormatError


def read_dump(file: str, content: bytes) -> Iterator[Any]:
    """Its objects. A typed list first yields its bare apiVersion and kind: even an empty one shows what was fetched."""
    documents = load_documents(file, content)
    if not documents:
        raise FileFormatError(f"{file}: the snapshot is empty")
    for document in documents:
        yield from _opened(file, document)


def _opened(file: str, document: Any) -> Iterator[Any]:
    kind, version = value_at(document, "kind"), value_at(document, "apiVersion")
    if not (isinstance(kind, str) and isinstance(version, str)):
        raise FileFormatError(f"{file}: not what `kubectl get -o json` or `-o yaml` prints: no apiVersion and kind")
    if not kind.endswith("List") or value_at(document, "metadata", "name"):
        yield {"metadata": {}} | document
        return
    if not isinstance(items := document.get("items"), list):
        raise FileFormatError(f"{file}: its {kind} has no list of items")
    if value_at(document, "metadata", "continue"):
        raise FileFormatError(f"{file}: its {kind} is only one page of a longer list")
    implied = {"apiVersion": version, "kind": kind.removesuffix("List")} if kind != "List" else {}
    if implied:
        yield implied
    for item in items:
        yield from _opened(file, implied | item if isinstance(item, dict) else item)
