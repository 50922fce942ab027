"""Keeps text from a cluster or a file from being taken for anything but text, by a terminal or a YAML reader."""

import re

_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][-A-Za-z0-9_./]*")


def is_plain_in_yaml(text: str) -> bool:
    """Whether every version of YAML reads it as this string, without quotes."""
    return bool(_PLAIN.fullmatch(text))


def printable(text: str) -> str:
    """Shows control and invisible characters as escapes, so that none can move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
