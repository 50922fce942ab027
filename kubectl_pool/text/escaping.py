"""Keeps text from a cluster or a file from being taken for anything but text, by a terminal or a YAML reader."""

import re

_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][-A-Za-z0-9_./]*")


def is_plain_in_yaml(text: str) -> bool:
    """Whether the text needs no quotes, because every version of YAML reads it as this very string."""
    return bool(_PLAIN.fullmatch(text))


def printable(text: str) -> str:
    """Returns the text with control and invisible characters escaped, so that none can move the cursor."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
