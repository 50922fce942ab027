"""Measures the time and the memory that each kind of file takes, at a tenth of its limit and at the limit.

Each command runs with 1.5 GB of address space. `python -m benchmarks.files [PERCENT] [WORD]` runs the cases that have
the word in their name, at that share of their limits and at a tenth of it.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks import objects
from kubectl_pool.files import limits
from kubectl_pool.rulefile.parsing import MAX_BYTES
from tests.builders import pool, workload
from tests.plugin import Plugin

ADDRESS_SPACE = 1_500_000_000
NUMBER = "NUMBER"
"""Each copy of an item has its own number in place of this word."""


class Shape(NamedTuple):
    """A file that repeats one item."""

    head: str
    item: str
    tail: str = ""

    def write(self, path: Path, size: int) -> None:
        with path.open("w") as file:
            file.write(self.head)
            for index in range((size - len(self.head + self.tail)) // len(self.item)):
                file.write(self.item.replace(NUMBER, f"{index:06x}"))
            file.write(self.tail)


class Case(NamedTuple):
    """One command on one shape of file. The file is also its standard input."""

    name: str
    shape: Shape
    limit: int
    command: str


def _as_yaml(value: object) -> str:
    return yaml.safe_dump(json.loads(json.dumps(value)))


def _yaml_list(item: Any) -> Shape:
    return Shape("apiVersion: v1\nkind: List\nitems:\n", _as_yaml([item]))


def _json_list(item: Any, indent: int | None) -> Shape:
    text = json.dumps(item, indent=indent, separators=None if indent else (",", ":"))
    text = text.replace("\n", "\n" + " " * 8)
    return Shape('{\n    "apiVersion": "v1", "kind": "List", "items": [', f"{text},", text.replace(NUMBER, "z") + "]}")


def cases() -> list[Case]:
    web = objects.deployment(1, 100)
    pod = next(objects.replicas(1, objects.replica_set(web), 100))
    small = workload("Deployment", "web", labels={"app": "web"})
    for each in (web, pod, small):
        each["metadata"] |= {"name": f"n{NUMBER}", "uid": f"u{NUMBER}"}
        each["metadata"].pop("managedFields", None)
    listed = _yaml_list(web)
    anchored = Shape(
        "x-labels: &labels {team: a}\n" + listed.head,
        listed.item.replace("\n  spec:\n", "\n  x-labels: *labels\n  spec:\n", 1),
    )
    values = Shape("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: big}\ndata:\n", f"  key{NUMBER}: v{NUMBER}\n")
    variables = Shape(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: big}\nspec:\n  template:\n    spec:\n"
        "      containers:\n      - name: main\n        env:\n",
        f"        - {{name: N{NUMBER}, value: v}}\n",
    )
    clusters = Shape("clusters:\n", _as_yaml([{"name": f"c{NUMBER}", "cluster": {"server": "https://127.0.0.1:1"}}]))
    manifest, dump, kubeconfig = (each.mebibytes * 2**20 for each in (limits.MANIFEST, limits.DUMP, limits.KUBECONFIG))
    pin, read = "pin --to-node=n -f", "list -n none --snapshot FILE"
    return [
        Case("YAML List", listed, manifest, f"{pin} FILE"),
        Case("YAML List", listed, manifest, f"{pin} FILE --diff"),
        Case("YAML List", listed, manifest, "unpin -f FILE"),
        Case("YAML List", listed, manifest, "check -f FILE"),
        Case("YAML List with anchors", anchored, manifest, f"{pin} -"),
        Case("YAML documents, small", Shape("", f"---\n{_as_yaml(small)}"), manifest, f"{pin} FILE"),
        Case("JSON List, compact", _json_list(web, None), manifest, f"{pin} FILE"),
        Case("One ConfigMap", values, manifest, f"{pin} FILE"),
        Case("One Deployment", variables, limits.MAX_EDITED_MEBIBYTES * 2**20, f"{pin} FILE"),
        Case("JSON dump", _json_list(pod, 4), dump, read),
        Case("JSON dump, compact", _json_list(pod, None), dump, read),
        Case("YAML dump", _yaml_list(pod), dump, read),
        Case("Kubeconfig", clusters, kubeconfig, "list --kubeconfig FILE --context=none"),
        Case(
            "Rule file",
            Shape("", f"---\n{_as_yaml(pool(f'p{NUMBER}'))}"),
            MAX_BYTES,
            "list --rules FILE --snapshot empty.json",
        ),
    ]


def measure(plugin: Plugin, case: Case, size: int) -> str:
    """Returns a table's cells with the size, the processor's seconds, the peak memory and the exit code."""
    case.shape.write(path := plugin.folder / "file.yaml", size)
    command = [*plugin.command, *case.command.replace("FILE", path.name).split()]
    with path.open("rb") as stdin:
        streams = {"stdin": stdin, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=plugin.folder, env=plugin.env, **streams)
        _, status, usage = os.wait4(process.pid, 0)
    seconds, code = usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(status)
    return f"{size / 2**20:.1f} | {seconds:.1f} | {usage.ru_maxrss // 1024} | {code}"


def main(percent: str = "100", word: str = "") -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    print("| File | Command |" + " File's MiB | Seconds | MiB | Exit code |" * 2, "|---" * 10 + "|", sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        plugin = Plugin(Path(folder))
        plugin.rules(pool("a"))
        (plugin.folder / "empty.json").write_text(json.dumps({"apiVersion": "v1", "kind": "PodList", "items": []}))
        for case in (each for each in cases() if word in f"{each.name}: {each.command}"):
            size = int(case.limit * float(percent) / 100)
            cells = (measure(plugin, case, each) for each in (size // 10, size))
            print(f"| {case.name} | `{case.command}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
