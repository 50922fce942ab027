"""Shortens the names in a column of a table, so that names which differ can still be told apart."""

import re
from collections import Counter
from collections.abc import Iterable

_HOST_NAME = re.compile(r"([a-z]*[0-9-][a-z0-9-]*)(\.[a-z][a-z0-9-]*){2,}")
"""A node's name with a domain, such as ip-10-0-1-7.ec2.internal."""


def shortened(names: Iterable[str], width: int) -> dict[str, str]:
    """Returns the short form of each name. Names whose short forms would be the same are left out."""
    short = {name: _short_form(name, width) for name in set(names)}
    uses = Counter(short.values())
    return {name: form for name, form in short.items() if uses[form] == 1}


def _short_form(name: str, width: int) -> str:
    """Returns the name without its domain, if it has one, and if need be without its middle."""
    if len(name) <= width:
        return name
    host = found[1] if (found := _HOST_NAME.fullmatch(name)) else name
    if len(host) <= width:
        return f"{host}.." if len(host) + 2 <= width else host
    head = (width - 2) // 2
    return f"{host[:head]}..{host[head + 2 - width :]}"
