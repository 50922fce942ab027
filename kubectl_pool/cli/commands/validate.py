from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.findings import FLAGS, conclude
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.operations.validate import validate
from kubectl_pool.output.findings import VALIDATE


@pool_command(*FLAGS)
def command(run: Invocation) -> int:
    """Check the rules alone, with no cluster.

    It reports every error at once, or else what is legal but surely a mistake.

    \b
    Examples:
      kubectl pool validate
      kubectl pool validate --rules policy/ --fail-on warning -o github
    """
    return conclude(run, VALIDATE, validate(lambda: run.written_policy("validate")))
