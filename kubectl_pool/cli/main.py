"""The entry point. It imports next to nothing, so that `--help` and `version` are instant."""

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from kubectl_pool.cli.root import pool
from kubectl_pool.files.exiting import exit_now

_OUTPUT_FAILED = "can't write the output"


def main() -> None:
    gc.disable()  # we build millions of objects and no cycles; collecting them would only cost time
    if sys.stdout is None or sys.stderr is None:  # it was closed, so that a result or a warning would be lost
        _exit_with(f"error: {_OUTPUT_FAILED}: standard output is closed")
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        code = _run()
        sys.stdout.flush()
    except OSError as error:  # what click prints, such as the help, does not pass through `terminal.write`
        _exit_with(f"error: {error.filename or _OUTPUT_FAILED}: {error.strerror}")
    exit_now(code)


def _exit_with(message: str) -> NoReturn:
    with suppress(OSError):
        click.echo(message, err=True)
    os._exit(2)


def _run() -> int:
    if sys.argv[1:2] == ["__complete"]:
        from kubectl_pool.cli import completion as completing

        completing.main(sys.argv[2:])
        return 0
    try:
        return int(pool.main(prog_name="kubectl pool", standalone_mode=False, windows_expand_args=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.UsageError as error:
        from kubectl_pool.text.escaping import printable

        path = error.ctx.command_path if error.ctx else "kubectl pool"
        click.echo(f"error: {printable(error.format_message())}\nSee '{path} --help'.", err=True)
        return 2
    except click.Abort:
        return 130
