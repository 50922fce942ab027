"""The output of `pin -f` and `unpin -f`: the edited manifests, either whole or as a diff."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_Parts = Iterable[tuple[str, str]]
"""The old and the new text of each piece of a file."""


def joined(contents: Sequence[bytes]) -> bytes:
    """Returns several files as one YAML stream."""
    return b"---\n".join(each if each.endswith(b"\n") else each + b"\n" for each in contents)


class _PartMatcher(difflib.SequenceMatcher[str]):
    """Compares two files part by part. Comparing them whole takes quadratic time if many of their objects change."""

    def __init__(self, parts: _Parts) -> None:
        super().__init__()
        self.old: list[str] = []
        self.new: list[str] = []
        self._steps: list[Any] = []
        for old, new in _in_whole_lines(parts):
            self._compare(_lines(old), _lines(new))

    def get_opcodes(self) -> list[Any]:
        return self._steps

    def _compare(self, old: list[str], new: list[str]) -> None:
        left, right = len(self.old), len(self.new)
        same = [("equal", 0, len(old), 0, len(new))]
        for tag, i1, i2, j1, j2 in same if old == new else difflib.SequenceMatcher(None, old, new).get_opcodes():
            starts = left + i1, right + j1
            if tag == "equal" and self._steps and self._steps[-1][0] == "equal":
                starts = self._steps.pop()[1::2]
            self._steps.append((tag, starts[0], left + i2, starts[1], right + j2))
        self.old += old
        self.new += new


def _in_whole_lines(parts: _Parts) -> Iterator[tuple[str, str]]:
    """Yields the parts, cut and joined so that each ends where a line does. An item in brackets may end anywhere."""
    olds, news = list[str](), list[str]()
    for old, new in parts:
        head, line_break, rest = old.rpartition("\n") if old == new else ("", "", "")
        if line_break or (old.endswith("\n") and new.endswith("\n")):
            ends = (head + line_break,) * 2 if line_break else (old, new)
            yield "".join([*olds, ends[0]]), "".join([*news, ends[1]])
            olds, news = [rest], [rest]
        else:
            olds.append(old)
            news.append(new)
    yield "".join(olds), "".join(news)


def _diff_lines(name: str, matcher: _PartMatcher) -> Iterator[str]:
    yield from (f"--- {name}\n", f"+++ {name}\n")
    for hunk in matcher.get_grouped_opcodes():
        yield f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@\n"
        for tag, i1, i2, j1, j2 in hunk:
            yield from ((" " if tag == "equal" else "-") + line for line in matcher.old[i1:i2])
            yield from (f"+{line}" for line in matcher.new[j1:j2] if tag != "equal")


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + 1},{end - start}"


def unified_diff(files: Iterable[tuple[str, _Parts]]) -> str:
    """Returns a diff that `patch -p0` takes. Each file is given as its name and its parts, of which some differ."""
    lines = (line for name, parts in files for line in _diff_lines(_quoted(name), _PartMatcher(parts)))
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
