"""Making text safe for a terminal."""


def printable(text: str) -> str:
    """Shows control and invisible characters as escapes, so that none can move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
