"""The output of `pin -f` and `unpin -f`: the edited manifests, either whole or as a diff."""

import difflib
import os
import re
from collections.abc import Iterable, Sequence


def joined(contents: Sequence[bytes]) -> bytes:
    """Returns several files as one YAML stream."""
    return b"---\n".join(each if each.endswith(b"\n") else each + b"\n" for each in contents)


def unified_diff(files: Iterable[tuple[str, str, str]]) -> str:
    """Returns a diff that `patch -p0` takes. Each file is given as its name, its old text and its new text."""
    diffs = (difflib.unified_diff(_lines(old), _lines(new), _quoted(name), _quoted(name)) for name, old, new in files)
    lines = (line for diff in diffs for line in diff)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _quoted(name: str) -> str:
    """Returns a name with control characters in the quotes and octal escapes that git and patch read."""
    if name.isprintable():
        return name
    escaped = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:03o}" for byte in os.fsencode(name)
    )
    return f'"{"".join(escaped)}"'


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
