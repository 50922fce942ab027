"""Reads files as they are in a git commit. Only git's object store is used, never the work tree or the index."""

import subprocess
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from kubectl_pool.core.errors import PoolError
from kubectl_pool.files.finding import SUFFIXES, File


class GitError(PoolError):
    """git could not be run, or could not find the repository or the commit."""


def files_at(ref: str, argument: str) -> Iterator[File]:
    """Yields the files that were at the path in that commit, which are none if the path did not exist yet."""
    path = Path(argument).resolve()
    folder = path if path.is_dir() else path.parent
    prefix = _git(folder, "rev-parse", "--show-prefix").decode().rstrip("\n")
    unknown = f'"{ref}" is not a commit in the repository of {argument}; a shallow clone may need to fetch it'
    commit = (
        _git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}", failure=unknown).decode().strip()
    )

    def visit(inner: PurePosixPath, seen: set[bytes], *, named: bool = False) -> Iterator[File]:
        question = f"{commit}:{'/'.join(inner.parts)}\n".encode()
        header, _, body = _git(folder, "cat-file", "--batch", "--follow-symlinks", stdin=question).partition(b"\n")
        object_id, kind, *_ = header.split()
        if kind == b"blob" and (named or inner.suffix.lower() in SUFFIXES):
            yield File(f"{ref}:{inner}", f"{inner}", body[:-1])
        elif kind == b"tree" and object_id not in seen:
            for name in _git(folder, "ls-tree", "-z", "--full-tree", "--name-only", object_id.decode()).split(b"\0"):
                if name and not name.startswith(b"."):
                    yield from visit(inner / name.decode(errors="replace"), seen | {object_id})

    yield from visit(PurePosixPath(prefix, "" if path.is_dir() else path.name), set(), named=True)


def _git(folder: Path, *args: str, stdin: bytes = b"", failure: str = "") -> bytes:
    try:
        done = subprocess.run(["git", "-C", folder, *args], input=stdin, capture_output=True)
    except OSError as error:
        raise GitError(f"--base needs git: {error.strerror}") from None
    if done.returncode:
        raise GitError(failure or f"--base: {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
