"""The command `nodes`."""

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.output import OUTPUT
from kubectl_pool.cli.flags.selection import POOLS, SELECTOR, WHOLE_CLUSTER
from kubectl_pool.cli.flags.sources import RULES, SNAPSHOT
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.operations.nodes import node_status
from kubectl_pool.output.capacity import NODES


@pool_command(
    POOLS,
    SELECTOR,
    click.option("--idle", is_flag=True, help="Only nodes that run nothing but System pods"),
    WHOLE_CLUSTER,
    OUTPUT,
    RULES,
    SNAPSHOT,
)
def command(run: Invocation, pools: tuple[str, ...], selector: Selector | None, idle: bool) -> None:
    """Show each node's capacity and use.

    \b
    Examples:
      kubectl pool nodes --pool gpu
      kubectl pool nodes --idle -o name
    """
    policy = run.policy()
    report = node_status(run.cluster, policy, pools, selector or EVERYTHING, idle=idle)
    run.show(NODES, report, if_empty="No nodes found")
