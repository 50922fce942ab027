"""Cuts a document into the smallest pieces that can be parsed alone, so that an edit does not parse a whole List."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from kubectl_pool.core.fields import DocumentPath, value_at
from kubectl_pool.files.documents import load_documents
from kubectl_pool.files.errors import FileFormatError
from kubectl_pool.files.lists import open_lists
from kubectl_pool.manifests.editor import Editor
from kubectl_pool.manifests.layout import Layout, dash_before, line_start
from kubectl_pool.manifests.tree import Span, UneditableError, has_anchors, tree_of


class Fragment:
    """The text of one document, or of one item of a List, which edits replace."""

    def __init__(self, text: str, root: DocumentPath = (), layout: Layout | None = None) -> None:
        """`root` leads from the parsed text to the document or the item. `layout` is that of the whole document."""
        self.text = text
        self._root = root
        self._layout = layout

    def objects(self) -> Iterator[tuple[DocumentPath, Any]]:
        """Yields each Kubernetes object with its path in the fragment."""
        for entry in open_lists(value_at(_load(self.text), *self._root)):
            has_type = all(isinstance(value_at(entry.value, name), str) for name in ("apiVersion", "kind"))
            if has_type and not entry.is_list and isinstance(entry.value.get("metadata"), dict):
                yield (*self._root, *entry.path), entry.value

    def value(self, path: DocumentPath) -> Any:
        return value_at(_parsed(self.text), *path)

    def start_of(self, path: DocumentPath) -> int:
        return tree_of(self.text).at(path).start

    def set(self, path: DocumentPath, new: object, blanks: Mapping[str, str] = {}) -> Editor:
        """Gives the path a new value, and returns the editor, which knows how it did that. Raises UneditableError."""
        self._layout = self._layout or Layout.of(self.text, tree_of(self.text))
        editor = Editor(self.text, self._layout, blanks)
        editor.change(path, self.value(path), new)
        self.replace_text(editor.text, path, new)
        return editor

    def replace_text(self, text: str, path: DocumentPath, new: object) -> None:
        """Takes the text if it differs only in this value at the path. A YAML anchor could carry an edit further."""
        before, after = _parsed(self.text), _parsed(text)
        if (value_at(after, *path) or None) != new or _without(before, path) != _without(after, path):
            raise UneditableError
        self.text = text


def fragments_of(document: str) -> list[Fragment | str]:
    """Returns pieces that add up to the document. Those that hold no object are plain strings."""
    value = _load(document)
    if not (next(open_lists(value)).is_list and value["items"]) or has_anchors(document):
        return [Fragment(document)]
    tree = tree_of(document)
    items, layout = tree.at(["items"]), Layout.of(document, tree)
    pieces: list[Fragment | str] = []
    position = 0
    for item in (each for each in items.values if each.keys):
        start, end = (item.start, item.end) if items.flow else _lines_of(document, item)
        pieces += document[position:start], Fragment(document[start:end], () if items.flow else (0,), layout)
        position = end
    return [*pieces, document[position:]]


def _lines_of(text: str, item: Span) -> tuple[int, int]:
    """Returns the whole lines of an item in block style. A block scalar ends at the start of the next line."""
    start, last = line_start(text, dash_before(text, item)), line_start(text, item.end)
    return start, (text.find("\n", item.end) + 1 or len(text)) if text[last : item.end].strip() else last


def _load(text: str) -> Any:
    return next(iter(load_documents("", text.encode())), None)


@lru_cache(maxsize=8)
def _parsed(text: str) -> Any:
    try:
        return _load(text)
    except FileFormatError:
        raise UneditableError from None


def _without(value: Any, path: DocumentPath) -> Any:
    """Returns a copy of the value that lacks what is at the path, whose last step is a key."""
    step, rest = path[0], path[1:]
    if not isinstance(value, dict | list) or value_at(value, step) is None:
        return value
    result: Any = value.copy()
    if rest:
        result[step] = _without(result[step], rest)
    else:
        del result[step]
    return result
