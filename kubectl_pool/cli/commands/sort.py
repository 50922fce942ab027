import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags import shared as options
from kubectl_pool.cli.flags.values import Parsed
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.pod_query import pod_query
from kubectl_pool.operations.sort import order_named, sort_pods
from kubectl_pool.output.pods import SORT
from kubectl_pool.rulefile.order_keys import parse_by


@pool_command(
    *options.SCOPE,
    *options.POD_FILTER,
    click.option("--order", metavar="NAME", help="Use this PodOrder for every pool"),
    click.option(
        "--by",
        type=Parsed("keys", parse_by),
        help="Use these keys for every pool: own-pool, priority, qos, age, label:KEY, annotation:KEY or "
        "request:RESOURCE, joined by commas, each with an optional :asc or :desc",
    ),
    click.option("--reverse", is_flag=True, help="Print each pool's least important pod first"),
    *options.output(),
    options.RULES,
    options.SNAPSHOT,
)
def command(run: Invocation) -> None:
    """Rank each pool's pods, most important first.

    A pool's pods are the unfinished ones on its nodes or waiting for it. All others come last, with no rank.

    \b
    Examples:
      kubectl pool sort -A
      kubectl pool sort -A --pool gpu --reverse
      kubectl pool sort --by priority,request:cpu:desc
    """
    order, keys = run.options["order"], run.options["by"]
    if order and keys:
        raise click.UsageError("give either --order or --by, not both")
    policy = run.policy()
    if order:
        keys = order_named(policy, order)
    report = sort_pods(run.cluster, policy, pod_query(run), keys, reverse=run.options["reverse"])
    run.show(SORT, report, if_empty="No pods found")
