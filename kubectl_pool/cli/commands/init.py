"""The command `init`."""

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags.selection import SNAPSHOT
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say, write
from kubectl_pool.operations.init import starter_policy, write_rules
from kubectl_pool.output.init import starter_rules


@pool_command(
    click.argument("folder", required=False),
    click.option("--label", metavar="KEY", help="Make a pool of each value of this node label"),
    SNAPSHOT,
)
def command(run: Invocation, folder: str | None, label: str | None) -> None:
    """Make starter rules from the cluster's node labels.

    They are printed, or written to FOLDER/pools.yaml if that does not exist yet.

    \b
    Examples:
      kubectl pool init
      kubectl pool init rules --label example.com/team
    """
    run.warn_that_namespace_is_ignored()
    text = starter_rules(starter_policy(run.cluster, label))
    if folder:
        say(f"wrote {write_rules(folder, text)}")
    else:
        write(text)
