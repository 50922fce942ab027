"""Finding rule files and reading their bytes."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kubectl_pool.rulefile.parsing import MAX_BYTES

SUFFIXES = (".yaml", ".yml", ".json")


class RuleFile(NamedTuple):
    name: str
    identity: str
    """The same for two paths to one file."""
    content: bytes
    """Cut off just past the size limit."""


def read_files(argument: str) -> Iterator[RuleFile]:
    """The files behind one `--rules`. Raises OSError."""
    if argument == "-":
        yield RuleFile("<stdin>", argument, sys.stdin.buffer.read(MAX_BYTES + 1))
        return
    root = Path(argument)
    for path in files_under(root, set()) if root.is_dir() else [root]:
        with path.open("rb") as stream:
            yield RuleFile(str(path), str(path.resolve()), stream.read(MAX_BYTES + 1))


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
