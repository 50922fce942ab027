"""The flags that say where the rules and a saved cluster are."""

import click

RULES = click.option("--rules", multiple=True, metavar="PATH", help="A rule file, a folder of them, or -; repeatable")
SNAPSHOT = click.option(
    "--snapshot", "snapshots", multiple=True, metavar="PATH", help="Read the cluster from this file, or -; repeatable"
)
