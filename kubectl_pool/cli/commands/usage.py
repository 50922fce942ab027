"""The command `usage`."""

from functools import partial

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.output import METRICS_OUTPUT
from kubectl_pool.cli.flags.selection import POOLS, RESOURCES, RULES, SNAPSHOT, WHOLE_CLUSTER
from kubectl_pool.cli.flags.values import Parsed
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.watch import WATCH, show
from kubectl_pool.core.errors import InvalidValueError, UsageError
from kubectl_pool.core.selectors import check_label_key
from kubectl_pool.model.usage import GroupBy, Grouping
from kubectl_pool.operations.usage import usage
from kubectl_pool.output.usage import usage_view
from kubectl_pool.text.wording import did_you_mean

_WORDS = [by.value for by in GroupBy if by is not GroupBy.LABEL]


def _grouping(text: str) -> Grouping:
    if text.startswith("label:"):
        check_label_key(key := text.removeprefix("label:"))
        return Grouping(GroupBy.LABEL, key)
    if text not in _WORDS:
        raise InvalidValueError(f'"{text}" is not one of {", ".join(_WORDS)}, label:KEY{did_you_mean(text, _WORDS)}')
    return Grouping(GroupBy(text))


@pool_command(
    click.option(
        "--by",
        type=Parsed("grouping", _grouping, _WORDS),
        help="Group pods by team, namespace, workload, home or label:KEY. The default is team if the rules have any, "
        "and otherwise namespace",
    ),
    POOLS,
    click.option("--team", "teams", multiple=True, metavar="TEAM", help="Only this team; repeatable"),
    RESOURCES,
    WHOLE_CLUSTER,
    WATCH,
    METRICS_OUTPUT,
    RULES,
    SNAPSHOT,
)
def command(
    run: Invocation,
    by: Grouping | None,
    pools: tuple[str, ...],
    teams: tuple[str, ...],
    resources: tuple[str, ...],
    watch: bool,
) -> None:
    """Show who uses how much of each pool, largest first.

    Amounts are requests, as the scheduler counts them, and not measured use. It needs no rule files.

    \b
    Examples:
      kubectl pool usage
      kubectl pool usage --team vision
      kubectl pool usage --by workload --pool gpu --resource nvidia.com/gpu
      kubectl pool usage --by label:example.com/cost-center -o csv
      kubectl pool usage -o prometheus
    """
    run.warn_that_namespace_is_ignored("; see --by namespace")
    rules = run.rules()
    has_teams = bool(rules and rules.teams)
    grouping = by or Grouping(GroupBy.TEAM if has_teams or teams else GroupBy.NAMESPACE)
    if grouping.by is GroupBy.TEAM and not has_teams:
        raise UsageError("the rules have no Team; add one, or group by namespace or label:KEY")
    if teams and grouping.by is not GroupBy.TEAM:
        raise UsageError("--team goes only with --by team; for a team's pods, see list -A --team")
    make_report = partial(usage, rules=rules, grouping=grouping, pools=pools, teams=teams, resources=resources)
    show(
        run,
        usage_view(grouping, is_narrowed=bool(teams or resources)),
        make_report,
        watch=watch,
        if_empty="No pod requests that" if resources else "No pods found",
    )
