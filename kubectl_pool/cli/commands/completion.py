"""The command `completion`."""

import os
from pathlib import Path

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say, write
from kubectl_pool.files.errors import FileWriteError

_NAME, _SCRIPT = (
    ("kubectl_complete-pool.cmd", "@kubectl-pool __complete %*\n")
    if os.name == "nt"
    else ("kubectl_complete-pool", '#!/bin/sh\nexec kubectl-pool __complete "$@"\n')
)


@pool_command(click.option("--install", is_flag=True, help="Put the script into krew's bin folder"))
def command(_: Invocation, install: bool) -> None:
    """Set up tab completion, in any shell in which kubectl's own works.

    kubectl completes a plugin by running kubectl_complete-pool from PATH. pip installs that, but krew can't.

    \b
    Examples:
      kubectl pool completion --install
      kubectl pool completion > ~/bin/kubectl_complete-pool && chmod +x ~/bin/kubectl_complete-pool
    """
    if not install:
        write(_SCRIPT)
        say(f"save this on your PATH as the executable {_NAME}, or pass --install")
        return
    path = Path(os.environ.get("KREW_ROOT") or Path.home() / ".krew", "bin", _NAME)
    try:
        path.write_text(_SCRIPT)
        path.chmod(0o755)
    except OSError as error:
        raise FileWriteError(f"can't write {path}: {error.strerror}; without krew, leave out --install") from None
    say(f"wrote {path}")
