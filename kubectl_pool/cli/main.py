"""The entry point. It imports next to nothing, so that `--help` and `version` are instant."""

import gc
import os
import sys

import click

from kubectl_pool.cli.root import pool


def main() -> None:
    gc.disable()  # we build millions of objects and no cycles; collecting them would only cost time
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = _run()
    try:
        sys.stdout.flush()
    finally:
        os._exit(code)  # waits neither for a reader thread nor for a whole cluster to be freed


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
