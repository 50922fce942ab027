"""The command `check`."""

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.findings import show_findings
from kubectl_pool.cli.flags.findings import FINDINGS, FindingFlags
from kubectl_pool.cli.flags.output import REVIEW_OUTPUT
from kubectl_pool.cli.flags.selection import WHOLE_CLUSTER
from kubectl_pool.cli.flags.sources import RULES, SNAPSHOT
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.operations.check import check
from kubectl_pool.output.findings import CHECK


@pool_command(FINDINGS, REVIEW_OUTPUT, RULES, SNAPSHOT, WHOLE_CLUSTER)
def command(run: Invocation, flags: FindingFlags) -> int:
    """Check the cluster against the rules.

    \b
    Examples:
      kubectl pool check
      kubectl pool check --fail-on warning --ignore EmptyPool -o markdown
    """
    policy = run.policy_from_files("check")
    return show_findings(run, CHECK, check(run.cluster, policy), flags)
