"""Translates globs for namespaces to CEL."""

import re
import string
from collections.abc import Iterable
from fnmatch import fnmatchcase

from kubectl_pool.enforce.cel import any_of, is_among, literal

NAMESPACE = "request.namespace"
_ALPHABET = "-" + string.digits + string.ascii_lowercase
_TOKEN = re.compile(r"\[!?+\]?+[^\]]*\]|.")


def in_namespaces(globs: Iterable[str]) -> str:
    """Returns the condition that the pod's namespace matches any of the globs."""
    distinct = sorted(set(globs))
    names = [glob for glob in distinct if _is_plain(glob)]
    patterns = [_matches(glob) for glob in distinct if not _is_plain(glob)]
    return any_of([is_among(NAMESPACE, names), *patterns] if names else patterns)


def _is_plain(glob: str) -> bool:
    return all(each in _ALPHABET for each in glob)


def _matches(glob: str) -> str:
    if glob.endswith("*") and _is_plain(glob[:-1]):
        return f"{NAMESPACE}.startsWith({literal(glob[:-1])})"
    return f"{NAMESPACE}.matches({literal('^' + ''.join(map(_pattern, _TOKEN.findall(glob))) + '$')})"


def _pattern(token: str) -> str:
    """Asks fnmatch which characters a class has, so that its odd cases, such as `[z-a]`, mean the same here."""
    if token in ("*", "?"):
        return ".*" if token == "*" else "."
    characters = "".join(each for each in _ALPHABET if fnmatchcase(each, token))
    return characters if len(characters) == 1 else f"[{characters or 'X'}]"  # no namespace has a capital letter
