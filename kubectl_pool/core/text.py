"""Rules about text that more than one layer needs."""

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


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
