"""Cuts a manifest file into documents, and puts it together again in its own encoding."""

import codecs
import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import yaml

from kubectl_pool.files.atomic import write_atomically
from kubectl_pool.files.documents import is_json, json_documents, load_documents
from kubectl_pool.files.errors import FileFormatError, FileWriteError
from kubectl_pool.manifests.fragment import Fragment, fragments_of
from kubectl_pool.manifests.tree import UneditableError, document_starts

_ENCODINGS = {
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
    b"": "utf-8",
}
_DIRECTIVE = re.compile(r"\A((?:[ \t]*(?:#.*)?\r?\n)*)%YAML .*\n")

_Document = list[Fragment | str]


class Manifest:
    """One manifest file, whose documents may have been edited since it was read."""

    def __init__(self, name: str, content: bytes) -> None:
        """Raises FileFormatError if it can't be parsed."""
        self.name = name
        self._content = content
        load_documents(name, content)
        self._mark = next(mark for mark in _ENCODINGS if content.startswith(mark))
        try:
            self.original = content.removeprefix(self._mark).decode(_ENCODINGS[self._mark])
            self._documents = _cut_json(self.original) if is_json(self.original) else _cut_yaml(self.original)
        except (UnicodeError, yaml.YAMLError, FileFormatError, UneditableError):
            raise FileFormatError(f"{name}: its documents can't be told apart as YAML or as JSON") from None
        if re.search("\r(?!\n)", self.original):
            raise FileFormatError(f"{name}: its lines end in a bare CR; save it with LF or CRLF")

    @property
    def fragments(self) -> list[Fragment]:
        return [piece for document in self._documents for piece in document if isinstance(piece, Fragment)]

    @property
    def text(self) -> str:
        return "".join(map(_text_of, self._documents))

    @property
    def text_for_stream(self) -> str:
        """The text as it may stand among other files in one YAML stream, which has no place for directives."""
        texts = map(_text_of, self._documents)
        if is_json(self.original):
            return "---\n".join(text.strip("\ufeff \t\r\n") + "\n" for text in texts)
        return "".join(_DIRECTIVE.sub(r"\1", text, count=1) for text in texts)

    @property
    def content(self) -> bytes:
        return self._mark + self.text.encode(_ENCODINGS[self._mark])

    def write(self) -> None:
        """Writes the edited text back. Raises FileWriteError if the file has changed since it was read."""
        with suppress(OSError):
            if Path(self.name).read_bytes() == self._content:
                return write_atomically(self.name, [self.content])
        raise FileWriteError(f"{self.name} changed while we read it; run again")


def _cut_yaml(text: str) -> list[_Document]:
    return [fragments_of(text[start:end]) for start, end in pairwise([*document_starts(text), len(text)])]


def _cut_json(text: str) -> list[_Document]:
    documents: list[_Document] = []
    position = 0
    for _, start, end in json_documents(text):
        documents.append([text[position:start], *fragments_of(text[start:end])])
        position = end
    documents[-1].append(text[position:])
    return documents


def _text_of(document: _Document) -> str:
    return "".join(piece if isinstance(piece, str) else piece.text for piece in document)
