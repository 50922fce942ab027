from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.findings import FLAGS, conclude
from kubectl_pool.cli.flags import shared as options
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.operations.check import check
from kubectl_pool.output.findings import CHECK


@pool_command(*FLAGS, options.SNAPSHOT, options.WHOLE_CLUSTER)
def command(run: Invocation) -> int:
    """Check the cluster against the rules.

    \b
    Examples:
      kubectl pool check
      kubectl pool check --fail-on warning --ignore EmptyPool -o markdown
    """
    policy = run.written_policy("check")
    return conclude(run, CHECK, check(run.cluster, policy))
