"""Reads a snapshot file. It is scanned once, and a kind's lines are decoded only when a command asks for them."""

import io
import json
import re
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import msgspec

from kubectl_pool.cluster.decoding import pruned_type
from kubectl_pool.cluster.saved.snapshot_format import VERSION, End, Header, Section
from kubectl_pool.cluster.sharing import share_equal_fields
from kubectl_pool.core.fields import WHOLE, Fields
from kubectl_pool.core.kinds import POD
from kubectl_pool.files.errors import FileFormatError

_RECORD = re.compile(rb'\{ ?"record": ?"')
_CHUNK_BYTES = 4 * 2**20


def is_snapshot(head: bytes) -> bool:
    return bool(re.match(r'\{ ?"record"', head.decode(json.detect_encoding(head), errors="ignore")))


@dataclass
class SavedSection:
    """The objects of one kind in a snapshot file."""

    file: "SnapshotFile"
    section: Section
    chunk_offsets: list[int] = field(default_factory=list)
    """The positions in the file at which its lines are cut into chunks, to be decoded one at a time."""

    def objects(self, fields: Fields, name: str | None = None) -> Iterator[Any]:
        """Yields the objects with these fields. A `name` lets it skip most others, but the caller must still filter."""
        kind = self.section.resource.kind
        decoder = msgspec.json.Decoder(pruned_type(kind, fields))
        for start, end in zip(self.chunk_offsets, self.chunk_offsets[1:], strict=False):
            chunk = self.file.read(start, end)
            if name is not None:
                chunk = b"\n".join(line for line in chunk.split(b"\n") if name.encode() in line)
            try:
                page = decoder.decode_lines(chunk)
            except ValueError as error:
                raise FileFormatError(
                    f"{self.file.name}: one of its {self.section.plural} is damaged: {error}"
                ) from None
            yield from share_equal_fields(page) if kind == POD and fields != WHOLE else page


class SnapshotFile:
    """An open snapshot file, which has been checked to be complete."""

    def __init__(self, name: str, stream: IO[bytes], head: bytes, *, seekable: bool) -> None:
        self.name = name
        self.sections: list[SavedSection] = []
        self._lock = threading.Lock()
        encoding = json.detect_encoding(head)
        self._stream = stream if seekable and encoding == "utf-8" else _copied_to_utf8_file(stream, encoding)
        self.header = self._scan()

    def read(self, start: int, end: int) -> bytes:
        with self._lock:
            self._stream.seek(start)
            return self._stream.read(end - start)

    def _scan(self) -> Header:
        header: Header | None = None
        offset, count, ended = 0, 0, False
        chunk_offsets: list[int] = []
        for line in self._stream:
            start, offset = offset, offset + len(line)
            if line.isspace():
                continue
            if ended:
                raise FileFormatError(
                    f"{self.name}: it goes on past its end record; give each snapshot its own --snapshot"
                )
            if _RECORD.match(line):
                chunk_offsets.append(start)
                match self._record(line, count):
                    case Header() as first:
                        header = first
                    case Section() as section:
                        self.sections.append(SavedSection(self, section, chunk_offsets := [offset]))
                    case End(lines=lines):
                        ended = lines == count
            elif chunk_offsets and start - chunk_offsets[-1] > _CHUNK_BYTES:
                chunk_offsets.append(start)
            count += 1
        if not (header and ended):
            raise FileFormatError(f"{self.name}: the snapshot is truncated, or has lost lines; take it again")
        return header

    def _record(self, line: bytes, index: int) -> Any:
        try:
            if index == 0 and (version := msgspec.json.decode(line).get("version")) != VERSION:
                raise FileFormatError(
                    f"{self.name}: it is a snapshot of version {version}; upgrade kubectl pool to read it"
                )
            return msgspec.json.decode(line, type=Header | Section | End)
        except ValueError as error:
            raise FileFormatError(f"{self.name}:{index + 1}: the snapshot is truncated or damaged: {error}") from None


def _copied_to_utf8_file(stream: IO[bytes], encoding: str) -> IO[bytes]:
    """Returns a temporary UTF-8 copy of the stream, in which we can seek. The system removes it when we exit."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115 - it is read for as long as the command runs
    copy.writelines(map(str.encode, io.TextIOWrapper(stream, encoding)))
    copy.seek(0)
    return copy
