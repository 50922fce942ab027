"""Writing a file so that a reader sees all of the new content or none."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from kubectl_pool.files.errors import FileWriteError


def write_atomically(name: str, chunks: Iterable[bytes]) -> None:
    """Replaces the file by one with this content. It follows links, and keeps the mode of the old file."""
    path = Path(name).resolve()
    if path.exists() and not path.is_file():
        raise FileWriteError(f"can't write {name}: it is not a regular file")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            with (draft := Path(folder, path.name)).open("wb") as stream:
                stream.writelines(chunks)
                stream.flush()
                os.fsync(stream)
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
    except OSError as error:
        raise FileWriteError(f"can't write {name}: {error.strerror}") from None
