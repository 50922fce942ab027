"""The command `schema`."""

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import write
from kubectl_pool.output.formats.structured import as_json
from kubectl_pool.rulefile.format import json_schema


@pool_command()
def command(_: Invocation) -> None:
    """Print the JSON Schema of rule files, for editors.

    \b
    Examples:
      kubectl pool schema > .pool-schema.json
    """
    write(as_json(json_schema()))
