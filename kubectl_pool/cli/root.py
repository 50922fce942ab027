"""The command `kubectl pool` itself, which lists its subcommands and loads one only when it runs."""

from importlib import import_module

import click

from kubectl_pool.cli.flags.connection import connection_flags
from kubectl_pool.cli.flags.syntax import KubectlSyntax

_GROUPS = {
    "See who uses what": {
        "status": "Show each pool's capacity, use, loans and queue",
        "usage": "Show who uses how much of each pool",
        "queue": "Show the jobs that wait for their turn, in order",
        "nodes": "Show each node's capacity and use",
        "list": "List pods with their home pool, host pool and standing",
        "sort": "Rank each pool's pods, most important first",
    },
    "Find out what is wrong": {
        "explain": "Say why a pod or a workload waits or where it runs, or describe a node",
        "check": "Check the cluster against the rules",
    },
    "Change where pods run": {
        "admit": "Let the queued jobs go whose turn it is",
        "pin": "Pin workloads to a pool or to nodes",
        "unpin": "Remove pins, and restore what was there before",
        "reclaim": "Take capacity back for a pool's waiting pods and teams' guarantees",
        "enforce": "Install or print admission policies that hold new pods to the rules",
    },
    "Write and review the rules": {
        "init": "Make starter rules from the cluster's node labels",
        "validate": "Check the rules alone, with no cluster",
        "test": "Run the tests of the rules, with no cluster",
        "diff": "Show what a change to the rules would do",
        "snapshot": "Save the cluster to a file, for --snapshot",
    },
    "Set up your tools": {
        "completion": "Set up tab completion",
        "schema": "Print the JSON Schema of rule files",
        "version": "Print the version",
    },
}
COMMANDS = [name for group in _GROUPS.values() for name in group]


class _Commands(KubectlSyntax, click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            from kubectl_pool.text.wording import did_you_mean

            ctx.fail(f"unknown command {cmd_name!r}{did_you_mean(cmd_name, COMMANDS)}")
        command: click.Command = import_module(f"kubectl_pool.cli.commands.{cmd_name}").command
        return command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the commands before the options, which click would put first."""
        width = max(map(len, COMMANDS))
        for title, group in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in group.items()])
        click.Command.format_options(self, ctx, formatter)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@connection_flags(hidden=False)
def pool() -> None:
    """Pools of nodes and the pods that belong to them, from rule files kept in git.

    The options below are kubectl's, and may stand before or after the command.
    """
