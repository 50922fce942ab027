"""Writing a file so that a reader sees all of the new content or none."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kubectl_pool.files.errors import FileWriteError

_ANY_WRITE = 0o222


def write_atomically(name: str, chunks: Iterable[bytes], *, private: bool = False) -> None:
    """Replaces the file by one with this content. It follows links, and keeps the owner.

    It keeps the permissions too, unless the file is `private`, which only its owner may read and write.
    """
    path = Path(name).resolve()
    try:
        _check_writable(name)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            (draft := Path(folder, path.name)).touch(0o600 if private else 0o666)
            with draft.open("wb") as stream:
                if path.exists():
                    _copy_owner(path, draft)
                if path.exists() and not private:
                    shutil.copystat(path, draft)
                stream.writelines(chunks)
                stream.flush()
                os.fsync(stream)
            draft.replace(path)
    except OSError as error:
        raise FileWriteError(f"can't write {name}: {error.strerror}") from None


def _check_writable(name: str) -> None:
    """Raises FileWriteError for a file that exists and is not meant to be replaced, even by root."""
    path = Path(name)
    if path.exists() and not path.is_file():
        raise FileWriteError(f"can't write {name}: it is not a regular file")
    if path.exists() and not (path.stat().st_mode & _ANY_WRITE and os.access(path, os.W_OK)):
        raise FileWriteError(f"can't write {name}: it is read-only")


def write_new(path: Path, content: bytes) -> None:
    """Writes a file that must not exist yet. If that fails, no part of it is left."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except OSError as error:
        raise FileWriteError(f"can't write {path}: {error.strerror}; nothing was overwritten") from None
    try:
        write_atomically(str(path), [content])
    except BaseException:
        path.unlink()
        raise


def _copy_owner(old: Path, new: Path) -> None:
    """Only root may give a file away. Anyone else who may write another's file keeps its group, if they are in it."""
    wanted, present = old.stat(), new.stat()
    for owner in (wanted.st_uid, -1) if (wanted.st_uid, wanted.st_gid) != (present.st_uid, present.st_gid) else ():
        with suppress(PermissionError):
            os.chown(new, owner, wanted.st_gid)
            return
