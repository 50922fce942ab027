import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags import shared as options
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.core.selectors import EVERYTHING
from kubectl_pool.operations.nodes import node_status
from kubectl_pool.output.capacity import NODES


@pool_command(
    options.POOLS,
    options.SELECTOR,
    click.option("--idle", is_flag=True, help="Only nodes that run nothing but System pods"),
    options.WHOLE_CLUSTER,
    *options.output(),
    options.RULES,
    options.SNAPSHOT,
)
def command(run: Invocation) -> None:
    """Show each node's capacity and use.

    \b
    Examples:
      kubectl pool nodes --pool gpu
      kubectl pool nodes --idle -o name
    """
    policy, given = run.policy(), run.options
    report = node_status(run.cluster, policy, given["pools"], given["selector"] or EVERYTHING, idle=given["idle"])
    run.show(NODES, report, if_empty="No nodes found")
