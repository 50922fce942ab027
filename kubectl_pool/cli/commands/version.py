"""The command `version`. It does without `pool_command`, whose imports would make it slow."""

import click

from kubectl_pool import __version__
from kubectl_pool.cli.flags.connection import connection_flags
from kubectl_pool.cli.flags.syntax import KubectlSyntax


@click.command(cls=KubectlSyntax)
@connection_flags(hidden=True)
def command() -> None:
    """Print the version.

    \b
    Examples:
      kubectl pool version
    """
    click.echo(f"kubectl pool {__version__}")
