"""The flag that `enforce` and `check` share."""

import click

from kubectl_pool.cli.flags.group import Decorator
from kubectl_pool.cli.flags.values import Parsed
from kubectl_pool.rulefile.names import check_namespace_glob


def _glob(text: str) -> str:
    check_namespace_glob(text)
    return text


def exempt_namespaces_option(text: str) -> Decorator:
    return click.option(
        "--exempt-namespace",
        "exempt",
        multiple=True,
        type=Parsed("glob", _glob),
        metavar="GLOB",
        help=f"{text}; repeatable",
    )
