from kubectl_pool.cli import options
from kubectl_pool.cli.finding_flags import FLAGS, conclude
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.operations.reviewing import check
from kubectl_pool.output.findings import CHECK


@options.pool_command(*FLAGS, options.SNAPSHOT, options.WHOLE_CLUSTER)
def command(run: Invocation) -> int:
    """Check the cluster against the rules.

    \b
    Examples:
      kubectl pool check
      kubectl pool check --fail-on warning --ignore EmptyPool -o markdown
    """
    policy = run.written_policy("check")
    return conclude(run, CHECK, check(run.cluster, policy))
