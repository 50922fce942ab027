"""Markdown for a pull-request comment, and GitHub's workflow commands. Names from a cluster are escaped in both."""

import re
from collections.abc import Sequence

from kubectl_pool.text.escaping import printable

_MOST_ROWS = 150
"""The most rows in a table, since GitHub refuses a comment of over 65,536 characters."""


def markdown_text(text: str) -> str:
    """Escapes the text. An invisible character keeps GitHub from making a mention or a link of any part of it."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&!$]", r"\\\g<0>", printable(text))
    return re.sub(r"(?<=[@#])|(?<=:)(?=//)|(?<=www)(?=\.)", "&#8203;", escaped)


def markdown_code(text: str) -> str:
    """Returns the text as inline code, or as escaped text where code would not be safe in a table cell."""
    return markdown_text(text) if re.search(r"[`|\\<]", text) or not text else f"`{printable(text)}`"


def markdown_report(
    title: str, summary: str, notices: Sequence[str], header: Sequence[str], rows: Sequence[Sequence[str]]
) -> str:
    """Returns a comment with a title, a summary, warnings and a table. The cells must be Markdown already."""
    blocks = [f"### {title}", markdown_text(summary), *(f"> Warning: {markdown_text(each)}" for each in notices)]
    if rows:
        lines = [header, ["---"] * len(header), *rows[:_MOST_ROWS]]
        blocks.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    if len(rows) > _MOST_ROWS:
        blocks.append(f"And {len(rows) - _MOST_ROWS} more rows.")
    return "\n\n".join(blocks) + "\n"


def github_annotation(level: str, title: str, message: str, file: str | None, line: int | None) -> str:
    def data(text: str) -> str:
        return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))

    properties = {"file": file, "line": line, "title": title}
    pairs = (
        f"{key}={data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    return f"::{level} {','.join(pairs)}::{data(message)}\n"
