"""Edited manifests, whole or as a diff."""

import difflib
import re
from collections.abc import Iterable, Sequence


def joined(contents: Sequence[bytes]) -> bytes:
    """Several files as one YAML stream."""
    return b"---\n".join(each if each.endswith(b"\n") else each + b"\n" for each in contents)


def unified_diff(files: Iterable[tuple[str, str, str]]) -> str:
    """From each file's name, old text and new text, in the form that `patch -p0` takes."""
    lines = (line for name, old, new in files for line in difflib.unified_diff(_lines(old), _lines(new), name, name))
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
