"""Tells a short story by running the plugin on the saved playground. It needs no cluster, and changes nothing."""

import os
import subprocess
import sys
from pathlib import Path

import click

FOLDER = Path(__file__).parent.parent / "examples" / "demo"
PLUGIN = Path(sys.executable).parent / "kubectl-pool"
SAVED = "--snapshot", "cluster.jsonl.gz"
_STORY = {
    "This cluster has 64 GPUs in two pools. All the H100s are taken, and half of them are lent.": "status",
    "Who holds the H100s?": "usage --by workload --pool h100 --resource nvidia.com/gpu",
    "Research owns them, and yet its job waits. Why?": "explain job/pretrain -n research",
    "The pool's own pods outrank every borrower, and the end of this order gives way first.": "sort -A --pool h100",
    "What would it take to get the GPUs back?": "reclaim h100",
    "Half of the shop's web pods have strayed onto batch nodes. A pin would keep them at home.": "pin -n shop",
}


def main() -> None:
    environment = {**os.environ, "KUBECTL_POOL_RULES": "rules"}
    for text, command in _STORY.items():
        click.secho(f"# {text}\n$ kubectl pool {command}", bold=True)
        subprocess.run([PLUGIN, *command.split(), *SAVED], cwd=FOLDER, env=environment, check=True)
        click.echo()
    click.echo("To do all this for real, with no cluster of your own, run: make playground")


if __name__ == "__main__":
    main()
