"""Finding YAML and JSON files and reading their bytes."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kubectl_pool.files.errors import FileReadError

SUFFIXES = (".yaml", ".yml", ".json")


class File(NamedTuple):
    name: str
    identity: str
    """The same for two paths to one file."""
    content: bytes


def read_files(argument: str, limit: int) -> Iterator[File]:
    """The files behind one path, each cut off at `limit` bytes unless that is -1."""
    try:
        yield from _read(argument, limit)
    except OSError as error:
        raise FileReadError(f"{error.filename or argument}: can't be read: {error.strerror}") from None


def _read(argument: str, limit: int) -> Iterator[File]:
    if argument == "-":
        yield File("<stdin>", argument, sys.stdin.buffer.read(limit))
        return
    root = Path(argument)
    for path in files_under(root, set()) if root.is_dir() else [root]:
        with path.open("rb") as stream:
            yield File(str(path), str(path.resolve()), stream.read(limit))


def files_under(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Follows links and skips dot-entries: a mounted ConfigMap shows each file as a link into `..data`."""
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            if path.suffix.lower() in SUFFIXES:
                yield path
        elif path.resolve() not in visited:
            yield from files_under(path, visited)
