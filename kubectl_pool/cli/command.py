"""The decorator that makes a command of a function."""

from collections.abc import Callable
from typing import Any

import click

from kubectl_pool.cli.flags.connection import connection_flags
from kubectl_pool.cli.flags.shared import Decorator
from kubectl_pool.cli.flags.syntax import KubectlSyntax
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say
from kubectl_pool.core.errors import PoolError


def pool_command(*options: Decorator) -> Callable[[Callable[[Invocation], int | None]], click.Command]:
    """The function returns the exit code, if not 0. An error of ours is printed, and exits 2."""

    def decorate(function: Callable[[Invocation], int | None]) -> click.Command:
        def run(**_: Any) -> int | None:
            try:
                return function(Invocation(click.get_current_context()))
            except PoolError as error:
                for line in error.args:
                    say(f"error: {line}")
                return 2

        for option in reversed([*options, connection_flags(hidden=True)]):
            run = option(run)
        epilog = "kubectl's other connection flags work too: see 'kubectl pool --help'."
        return click.command(cls=KubectlSyntax, help=function.__doc__, epilog=epilog)(run)

    return decorate
