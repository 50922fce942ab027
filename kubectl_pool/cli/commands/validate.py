"""The command `validate`."""

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.findings import FINDINGS, FindingFlags, show_findings
from kubectl_pool.cli.flags.output import REVIEW_OUTPUT
from kubectl_pool.cli.flags.selection import RULES
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.operations.validate import validate
from kubectl_pool.output.findings import VALIDATE


@pool_command(FINDINGS, REVIEW_OUTPUT, RULES)
def command(run: Invocation, flags: FindingFlags) -> int:
    """Check the rules alone, with no cluster.

    It reports every error at once, or else what is legal but surely a mistake.

    \b
    Examples:
      kubectl pool validate
      kubectl pool validate --rules policy/ --fail-on warning -o github
    """
    return show_findings(run, VALIDATE, validate(lambda: run.rules_from_files("validate")), flags)
