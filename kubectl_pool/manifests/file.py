"""Cuts a manifest file into documents, and puts it together again in its own encoding."""

import codecs
import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import yaml

from kubectl_pool.files.atomic import write_atomically
from kubectl_pool.files.documents import load_documents
from kubectl_pool.files.errors import FileFormatError, FileWriteError
from kubectl_pool.manifests.document import Document
from kubectl_pool.manifests.tree import document_starts

_ENCODINGS = {
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
    b"": "utf-8",
}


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
            cuts = [*document_starts(self.original), len(self.original)]
        except (UnicodeError, yaml.YAMLError):
            raise FileFormatError(f"{name}: not YAML, nor a single JSON document") from None
        if re.search("\r(?!\n)", self.original):
            raise FileFormatError(f"{name}: its lines end in a bare CR; save it with LF or CRLF")
        self.documents = [Document(name, self.original[start:end]) for start, end in pairwise(cuts)]

    @property
    def text(self) -> str:
        return "".join(document.text for document in self.documents)

    @property
    def content(self) -> bytes:
        return self._mark + self.text.encode(_ENCODINGS[self._mark])

    def write(self) -> None:
        """Writes the edited text back. Raises FileWriteError if the file has changed since it was read."""
        with suppress(OSError):
            if Path(self.name).read_bytes() == self._content:
                return write_atomically(self.name, [self.content])
        raise FileWriteError(f"{self.name} changed while we read it; run again")
