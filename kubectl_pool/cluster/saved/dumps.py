"""Reads a dump, which is what `kubectl get -o json` or `-o yaml` printed: objects, or Lists of them."""

from typing import NamedTuple

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.objects import Json
from kubectl_pool.files.documents import load_documents
from kubectl_pool.files.errors import FileFormatError
from kubectl_pool.files.lists import open_lists


class Dump(NamedTuple):
    """The content of one dump."""

    objects: list[Json]
    listed_types: list[Json]
    """The apiVersion and kind of the items of each typed list. Even an empty one shows that its kind was fetched."""


def read_dump(file: str, content: bytes) -> Dump:
    """Raises FileFormatError if the content is not a dump, or is only a part of one."""
    documents = load_documents(file, content)
    if not documents:
        raise FileFormatError(f"{file}: the snapshot is empty")
    dump = Dump([], [])
    for entry in (entry for document in documents for entry in open_lists(document)):
        if not (entry.api_version and entry.kind and isinstance(entry.value, dict)):
            raise FileFormatError(f"{file}: not what `kubectl get -o json` or `-o yaml` prints: no apiVersion and kind")
        if entry.is_list:
            if value_at(entry.value, "metadata", "continue"):
                raise FileFormatError(f"{file}: its {entry.kind} is only one page of a longer list")
            if entry.item_kind:
                dump.listed_types.append({"apiVersion": entry.api_version, "kind": entry.item_kind})
        elif entry.kind.endswith("List") and not value_at(entry.value, "metadata", "name"):
            raise FileFormatError(f"{file}: its {entry.kind} has no list of items")
        else:
            dump.objects.append({"metadata": {}} | entry.value | {"apiVersion": entry.api_version, "kind": entry.kind})
    return dump
