from kubectl_pool.cli import options
from kubectl_pool.cli.invocation import Invocation, write
from kubectl_pool.output.structured import as_json
from kubectl_pool.rulefile.schema import json_schema


@options.pool_command()
def command(_: Invocation) -> None:
    """Print the JSON Schema of rule files, for editors.

    \b
    Examples:
      kubectl pool schema > .pool-schema.json
    """
    write(as_json(json_schema()))
