"""The command `list`."""

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.output import OUTPUT
from kubectl_pool.cli.flags.selection import POD_FILTER, SELECTION, Selection
from kubectl_pool.cli.flags.sources import RULES, SNAPSHOT
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.watch import WATCH, show
from kubectl_pool.engine.reports.pods import PodFilter
from kubectl_pool.operations.list import list_pods
from kubectl_pool.operations.read.pods import PodQuery
from kubectl_pool.output.pods import LIST


@pool_command(SELECTION, POD_FILTER, WATCH, OUTPUT, RULES, SNAPSHOT)
def command(run: Invocation, selection: Selection, pod_filter: PodFilter, watch: bool) -> None:
    """List pods with their home pool, host pool and standing.

    A workload, Service, node or pod narrows the list to its pods.

    \b
    Examples:
      kubectl pool list -A --standing Trespassing
      kubectl pool list deploy/web -o wide
      kubectl pool list -A --pool gpu --where 'spec.priority > `1000`'
    """
    policy = run.policy()
    query = PodQuery(run.scope(selection), pod_filter, wide=run.style.format == "wide")
    show(run, LIST, lambda cluster: list_pods(cluster, policy, query), watch=watch, if_empty="No pods found")
