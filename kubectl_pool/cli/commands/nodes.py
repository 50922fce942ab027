"""The command `nodes`."""

from functools import partial

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.output import OUTPUT
from kubectl_pool.cli.flags.selection import POOLS, RESOURCES, RULES, SELECTOR, SNAPSHOT, WHOLE_CLUSTER
from kubectl_pool.cli.flags.values import Parsed
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.watch import WATCH, show
from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.selectors import EVERYTHING, Selector
from kubectl_pool.operations.nodes import NodeOrder, NodeOrderBy, NodeQuery, node_status
from kubectl_pool.output.capacity.nodes import nodes_view
from kubectl_pool.rulefile.order_keys import check_allocatable_name

_WORDS = [by.value for by in NodeOrderBy if not by.needs_resource]


def _order(text: str) -> NodeOrder:
    if text in _WORDS:
        return NodeOrder(NodeOrderBy(text))
    by, _, resource = text.rpartition(":")
    if by not in ("", NodeOrderBy.USED, NodeOrderBy.FREE):
        raise InvalidValueError(f'"{text}" is not one of {", ".join(_WORDS)}, RESOURCE, used:RESOURCE, free:RESOURCE')
    check_allocatable_name(resource)
    return NodeOrder(NodeOrderBy(by or NodeOrderBy.USED), resource)


@pool_command(
    POOLS,
    SELECTOR,
    click.option("--idle", is_flag=True, help="Only nodes that run nothing but System pods"),
    RESOURCES,
    click.option(
        "--sort-by",
        "order",
        type=Parsed("key", _order, _WORDS),
        default="name",
        help="name (the default), pool, status, or used:RESOURCE or free:RESOURCE for the largest amount first",
    ),
    WHOLE_CLUSTER,
    WATCH,
    OUTPUT,
    RULES,
    SNAPSHOT,
)
def command(
    run: Invocation,
    pools: tuple[str, ...],
    selector: Selector | None,
    idle: bool,
    resources: tuple[str, ...],
    order: NodeOrder,
    watch: bool,
) -> None:
    """Show each node's capacity and use.

    \b
    Examples:
      kubectl pool nodes --pool gpu
      kubectl pool nodes --resource nvidia.com/gpu --sort-by free:nvidia.com/gpu
      kubectl pool nodes --idle -o name
    """
    run.warn_that_namespace_is_ignored()
    query = NodeQuery(pools, selector or EVERYTHING, idle, resources, order)
    make_report = partial(node_status, rules=run.rules(), query=query)
    show(run, nodes_view(resources), make_report, watch=watch, if_empty="No nodes found")
