"""The flags that choose how a report is printed."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace

import click

from kubectl_pool.cli.flags.group import FlagGroup
from kubectl_pool.cli.flags.values import Parsed, one_of
from kubectl_pool.cli.terminal import allows_colour, say
from kubectl_pool.model.rules import Expression
from kubectl_pool.output.formats.style import Style
from kubectl_pool.rulefile.expressions.compiling import compile_expression

_FORMATS = ("wide", "json", "yaml", "name", "csv")


def _style(output: str | None, no_headers: bool, query: Expression | None) -> Style:
    if query and output not in (None, "json", "yaml"):
        raise click.UsageError("--query goes only with -o json or -o yaml")
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    style = Style(output or "", not no_headers, query, width)
    if no_headers and not (style.is_table or output in ("csv", "name")):
        say(f"warning: --no-headers has no effect with {f'-o {output}' if output else '--query'}")
    return replace(style, in_colour=style.is_table and allows_colour(sys.stdout))


def _output_flags(formats: Sequence[str]) -> FlagGroup:
    options = [
        click.option("-o", "--output", type=one_of(formats), metavar="FORMAT", help=f"One of {', '.join(formats)}"),
        click.option("--no-headers", is_flag=True, help="Leave out the header of a table or of CSV"),
        click.option(
            "--query",
            type=Parsed("expr", compile_expression),
            help="Print the result of this JMESPath expression on the JSON",
        ),
    ]
    return FlagGroup("style", _style, options)


OUTPUT = _output_flags(_FORMATS)
SHOW_REQUESTS = click.option("--show-requests", is_flag=True, help="Add what each pod requests")
METRICS_OUTPUT = _output_flags((*_FORMATS, "prometheus"))
"""For the commands whose reports go into a monitoring system."""
REVIEW_OUTPUT = _output_flags((*_FORMATS, "markdown", "github"))
"""For the commands whose reports go into a pull request."""
