"""The command `nodes`."""

from functools import partial

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.output import OUTPUT
from kubectl_pool.cli.flags.selection import POOLS, SELECTOR, WHOLE_CLUSTER
from kubectl_pool.cli.flags.sources import RULES, SNAPSHOT
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.watch import WATCH, show
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.operations.nodes import node_status
from kubectl_pool.output.capacity import NODES


@pool_command(
    POOLS,
    SELECTOR,
    click.option("--idle", is_flag=True, help="Only nodes that run nothing but System pods"),
    WHOLE_CLUSTER,
    WATCH,
    OUTPUT,
    RULES,
    SNAPSHOT,
)
def command(run: Invocation, pools: tuple[str, ...], selector: Selector | None, idle: bool, watch: bool) -> None:
    """Show each node's capacity and use.

    \b
    Examples:
      kubectl pool nodes --pool gpu
      kubectl pool nodes --idle -o name
    """
    policy = run.policy()
    make_report = partial(node_status, policy=policy, pools=pools, labels=selector or EVERYTHING, idle=idle)
    show(run, NODES, make_report, watch=watch, if_empty="No nodes found")
