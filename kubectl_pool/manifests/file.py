"""Cuts a manifest file into documents, and puts it together again in its own encoding."""

import codecs
import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from kubectl_pool.files.atomic import write_atomically
from kubectl_pool.files.documents import is_json, json_documents, parsing
from kubectl_pool.files.errors import FileFormatError, FileWriteError
from kubectl_pool.manifests.cutting import cut_json, cut_yaml
from kubectl_pool.manifests.fragment import Fragment
from kubectl_pool.manifests.tree import UneditableError, document_starts

_ENCODINGS = {
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
    b"": "utf-8",
}
_DIRECTIVE = re.compile(r"\A((?:[ \t]*+(?:#.*+)?\r?\n)*+)%YAML .*\n")


class Manifest:
    """One manifest file, whose documents may have been edited since it was read."""

    def __init__(self, name: str, content: bytes) -> None:
        """Raises FileFormatError if it can't be parsed."""
        self.name = name
        self._content = content
        self._mark = next(mark for mark in _ENCODINGS if content.startswith(mark))
        with parsing(name):
            self.original = content.removeprefix(self._mark).decode(_ENCODINGS[self._mark])
            if re.search("\r(?!\n)", self.original):
                raise FileFormatError(f"{name}: its lines end in a bare CR; save it with LF or CRLF")
            try:
                self._pieces = cut_json(self.original) if is_json(self.original) else cut_yaml(self.original)
            except UneditableError:
                raise FileFormatError(f"{name}: its documents can't be told apart as YAML or as JSON") from None

    @property
    def fragments(self) -> list[Fragment]:
        return [piece for piece in self._pieces if isinstance(piece, Fragment)]

    @property
    def text(self) -> str:
        return "".join(piece if isinstance(piece, str) else piece.text for piece in self._pieces)

    @property
    def parts(self) -> list[tuple[str, str]]:
        """The old and the new text of each piece of the file, in order."""
        return [(each, each) if isinstance(each, str) else (each.original, each.text) for each in self._pieces]

    @property
    def text_for_stream(self) -> str:
        """The text as it may stand among other files in one YAML stream, which has no place for directives."""
        text = self.text
        if is_json(self.original):
            return "---\n".join(f"{text[start:end]}\n" for _, start, end in json_documents(text))
        cuts = pairwise([*document_starts(text), len(text)]) if "%YAML" in text else [(0, len(text))]
        return "".join(_DIRECTIVE.sub(r"\1", text[start:end], count=1) for start, end in cuts)

    @property
    def content(self) -> bytes:
        return self._mark + self.text.encode(_ENCODINGS[self._mark])

    def write(self) -> None:
        """Writes the edited text back. Raises FileWriteError if the file has changed since it was read."""
        with suppress(OSError):
            if Path(self.name).read_bytes() == self._content:
                return write_atomically(self.name, [self.content])
        raise FileWriteError(f"{self.name} changed while we read it; run again")
