"""The flags that several commands share, and the decorator that makes a command of a function."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from kubectl_pool.cli.flags.values import Parsed, object_name, one_of, parse_duration
from kubectl_pool.core.selectors import Selector
from kubectl_pool.model.reports import Standing
from kubectl_pool.rulefile.expressions.compiling import compile_condition, compile_expression

Decorator = Callable[[Any], Any]
NAME = Parsed("name", object_name)
FORMATS = ("wide", "json", "yaml", "name", "csv")
REVIEW_FORMATS = (*FORMATS, "markdown", "github")


def output(formats: Sequence[str] = FORMATS) -> list[Decorator]:
    return [
        click.option("-o", "--output", type=one_of(formats), metavar="FORMAT", help=f"One of {', '.join(formats)}"),
        click.option("--no-headers", is_flag=True, help="Leave out the header of a table or of CSV"),
        click.option(
            "--query",
            type=Parsed("expr", compile_expression),
            help="Print the result of this JMESPath expression on the JSON",
        ),
    ]


RULES = click.option("--rules", multiple=True, metavar="PATH", help="A rule file, a folder of them, or -; repeatable")
SNAPSHOT = click.option(
    "--snapshot", "snapshots", multiple=True, metavar="PATH", help="Read the cluster from this file, or -; repeatable"
)
SELECTOR = click.option("-l", "--selector", type=Parsed("selector", Selector.parse), help="Only what has these labels")
POOLS = click.option("--pool", "pools", multiple=True, metavar="POOL", help="Only this pool; repeatable")

WHOLE_CLUSTER = click.option("-A", "--all-namespaces", is_flag=True, hidden=True, expose_value=False)
"""Accepted out of habit by commands that always look at the whole cluster."""

SCOPE = [
    click.argument("names", nargs=-1, metavar="[TYPE/NAME]..."),
    click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace"),
    SELECTOR,
    click.option("--field-selector", metavar="SELECTOR", help="Only what has these fields"),
]
POD_FILTER = [
    POOLS,
    click.option(
        "--standing",
        "standings",
        multiple=True,
        type=one_of(tuple(Standing)),
        metavar="STANDING",
        help=f"Only pods that are {', '.join(Standing)}; repeatable",
    ),
    click.option("--node", "nodes", multiple=True, type=NAME, help="Only pods on this node; repeatable"),
    click.option("--scheduler", metavar="NAME", help="Only pods that this scheduler is responsible for"),
    click.option("--active", is_flag=True, help="Only pods that are neither finished nor terminating"),
    click.option(
        "--where", type=Parsed("expr", compile_condition), help="Only pods for which this JMESPath expression is true"
    ),
]


def timeout(default: str, what: str) -> Decorator:
    text = f"How long to wait for {what}; 0 waits for ever (default: {default})"
    return click.option("--timeout", type=Parsed("duration", parse_duration), default=default, help=text)


PIN_ROUTES = [
    click.option("--wait", is_flag=True, help="Follow each rollout before the next change, and stop if one stalls"),
    timeout("5m", "each rollout"),
    click.option(
        "-f",
        "--filename",
        "filenames",
        multiple=True,
        metavar="PATH",
        help="Change manifests and print them, with no cluster: a file, a folder, or -; repeatable",
    ),
    click.option("--diff", is_flag=True, help="With -f, print a unified diff"),
    click.option("--write", is_flag=True, help="With -f, edit the files in place"),
]
WRITING = [
    click.option("-y", "--yes", is_flag=True, help="Do not ask before writing"),
    click.option(
        "--dry-run",
        type=one_of(("client", "server", "none")),
        metavar="[=client|server]",
        help="Stop at the plan; with server, have the API server check it too",
    ),
]
