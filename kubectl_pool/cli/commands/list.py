from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags import shared as options
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.pod_query import pod_query
from kubectl_pool.operations.list import list_pods
from kubectl_pool.output.pods import LIST


@pool_command(*options.SCOPE, *options.POD_FILTER, *options.output(), options.RULES, options.SNAPSHOT)
def command(run: Invocation) -> None:
    """List pods with their home pool, host pool and standing.

    A workload, Service, node or pod narrows the list to its pods.

    \b
    Examples:
      kubectl pool list -A --standing Trespassing
      kubectl pool list deploy/web -o wide
      kubectl pool list -A --pool gpu --where 'spec.priority > `1000`'
    """
    policy, query = run.policy(), pod_query(run)
    run.show(LIST, list_pods(run.cluster, policy, query), if_empty="No pods found")
