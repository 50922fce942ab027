"""Tab completion. kubectl passes the words typed so far, and reads one candidate on each line and then a directive."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

import click

from kubectl_pool.cli.flags.connection import given_connection_flags
from kubectl_pool.cli.flags.values import Parsed
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.root import COMMANDS, pool
from kubectl_pool.cluster.connection.kubeconfig import load_kubeconfig
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.metadata import labels_of, name_of
from kubectl_pool.core.workloads.table import BUILT_IN_WORKLOADS
from kubectl_pool.engine.pools.guessing import guess_rules
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.rulefile.loading import find_rules
from kubectl_pool.text.escaping import printable

_FILES, _NO_SPACE, _NO_FILES = 0, 2, 4
_TYPES = (*BUILT_IN_WORKLOADS, kinds.POD, kinds.SERVICE, kinds.NODE)
_TYPE_OF_FLAG = {"--namespace": "namespaces", "--node": "nodes", "--to-node": "nodes"}


def main(words: Sequence[str] | None = None) -> None:
    *before, word = (sys.argv[1:] if words is None else words) or [""]
    candidates, directive = list[str](), _NO_FILES
    with suppress(PoolError, click.ClickException):  # an error message would garble the line that the user is typing
        candidates, directive = _complete(before, word)
    click.echo("".join(f"{printable(each)}\n" for each in candidates) + f":{directive}")


def _complete(before: list[str], word: str) -> tuple[list[str], int]:
    flag, equals, value = word.partition("=") if word.startswith("-") else ("", "", "")
    ctx, option = _context(before, flag if equals else None)
    if option and option.metavar == "PATH":
        return [], _FILES
    if option:
        candidates, word = _values(option, ctx), value if equals else word
    elif word.startswith("-"):
        options = (each for each in ctx.command.get_params(ctx) if isinstance(each, click.Option))
        candidates = [name for each in options for name in each.opts if name.startswith("--")]
    else:
        candidates = _arguments(ctx, word)
    matching = sorted(each for each in candidates if each.startswith(word))
    return matching, _NO_FILES | (_NO_SPACE if matching and all(each.endswith("/") for each in matching) else 0)


def _context(words: list[str], flag: str | None) -> tuple[click.Context, click.Option | None]:
    """Returns click's context for the innermost command so far, and the option whose value is being typed."""
    command: click.Command = pool
    ctx = None
    for index, word in enumerate(words):
        if word in COMMANDS and not _takes_value(pool, words[index - 1] if index else ""):
            ctx = pool.make_context("kubectl pool", words[:index], resilient_parsing=True)
            command, words = pool.get_command(ctx, word) or pool, words[index + 1 :]
            break
    option = _takes_value(command, flag or "".join(words[-1:]))
    settled = words[:-1] if option and not flag else words
    return command.make_context(command.name, list(settled), parent=ctx, resilient_parsing=True), option


def _takes_value(command: click.Command, flag: str) -> click.Option | None:
    options = (each for each in command.params if isinstance(each, click.Option) and not each.is_flag)
    return next((each for each in options if flag in each.opts), None)


def _values(option: click.Option, ctx: click.Context) -> Iterable[str]:
    flag = option.opts[-1]
    if isinstance(option.type, Parsed) and option.type.choices:
        return option.type.choices
    if flag in ("--context", "--cluster", "--user"):
        config = load_kubeconfig(given_connection_flags(ctx).kubeconfig)
        return {
            "--context": config.contexts.keys(),
            "--cluster": config.clusters.keys(),
            "--user": config.users.keys(),
        }[flag]
    if flag in ("--pool", "--to-pool"):
        return _pools(ctx)
    if flag in ("--order", "--team"):
        rules = find_rules(ctx.params.get("rules") or ()).rules or RuleSet({})
        return rules.orders if flag == "--order" else rules.teams
    if flag == "--for":
        return [f"pod/{name}" for name in _names(ctx, "pods")]
    return _names(ctx, _TYPE_OF_FLAG[flag]) if flag in _TYPE_OF_FLAG else ()


def _arguments(ctx: click.Context, word: str) -> Iterable[str]:
    if ctx.command is pool:
        return COMMANDS
    found = next((each for each in ctx.command.params if isinstance(each, click.Argument)), None)
    argument = found and found.name
    # The arguments of admit are pools, but with --force they are workloads.
    if found and "POOL" in found.make_metavar(ctx) and ctx.params.get("force") is not True:
        return _pools(ctx)
    type_name, slash, _ = word.partition("/")
    if argument == "names":
        return [f"{type_name}/{name}" for name in _names(ctx, type_name)] if slash else [f"{kind}/" for kind in _TYPES]
    return ()


def _pools(ctx: click.Context) -> Iterable[str]:
    rules = find_rules(ctx.params.get("rules") or ()).rules
    return (rules or guess_rules(map(labels_of, _invocation(ctx).cluster.list(kinds.NODE, None)))).pools


def _names(ctx: click.Context, type_name: str) -> Iterable[str]:
    cluster = _invocation(ctx).cluster
    return map(name_of, cluster.list(cluster.resolve(type_name).kind, cluster.namespace))


def _invocation(ctx: click.Context) -> Invocation:
    flags = given_connection_flags(ctx)
    snapshots = [path for path in ctx.params.get("snapshots") or () if path != "-"]
    return Invocation(flags._replace(request_timeout=flags.request_timeout or "3s"), snapshots=snapshots)
