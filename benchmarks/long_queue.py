"""Times `queue` and `admit --watch` with 5,000 gated pods before a full pool of 500 nodes, and at ten times that.

Twenty teams ask for many sizes of pod. Of their jobs two in five are gangs, and one in five repels its own kind.
It reads /proc, so it needs Linux.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, islice
from pathlib import Path
from statistics import median

from benchmarks.clusters import write_snapshot
from benchmarks.objects import Json
from benchmarks.speed import Case, measure
from benchmarks.watching import cpu_seconds, mebibytes
from kubectl_pool.core import kinds
from tests.builders import node, obj
from tests.e2e.control_plane import ControlPlane
from tests.e2e.resident import Copy
from tests.plugin import Plugin
from tests.queues import OF_A, queued_pool, running, waiting
from tests.teams import GPU, team

NODES, WAITING_FOR_A_NODE, TEAMS, REPEATS, FREED = 500, 10, 20, 3, 20
# A shape is a number of pods and the GPUs of each. Any of them can start on one node that has come free.
SHAPES = (1, 1), (1, 1), (1, 2), (1, 4), (1, 8), (1, 1), (2, 4), (4, 2), (8, 1), (2, 2)


def nodes_of(size: int) -> Iterator[Json]:
    for index in range(size):
        labels = OF_A | {"rack": f"r{index // 10}", "zone": "abc"[index // 10 % 3]}
        yield node(f"a{index}", labels, {GPU: 8, "cpu": 96, "memory": "1Ti"})


def running_pods(size: int) -> Iterator[Json]:
    """One node in four has a single pod, whose name begins with "whole"."""
    for index in range(size):
        gpus = 2 ** (index % 4)
        for number in range(8 // gpus):
            name = f"t{index % TEAMS}/{'whole' if gpus == 8 else 'part'}-{index}-{number}"
            yield running(name, f"a{index}", gpus, ends_in=3600 + index if index % 3 else None)


def waiting_pods() -> Iterator[Json]:
    for index in count():
        dice = random.Random(index)
        (pods, gpus), name = dice.choice(SHAPES), f"t{dice.randrange(TEAMS)}/job-{index}"
        labels = OF_A | {"kind": f"k{index % 50}"}
        fields: Json = {"requests": {GPU: gpus, "cpu": gpus * dice.randint(1, 10), "memory": f"{dice.randint(1, 9)}Gi"}}
        if pods > 1:
            fields["annotations"] = {"kubectl-pool/gang": f"job-{index}"}
        elif index % 3 == 0:
            term = {"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"}
            fields["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        yield from (waiting(f"{name}-{number}", gpus, 60, labels=labels, **fields) for number in range(pods))


def objects_of(size: int, kind: kinds.GroupKind) -> Iterator[Json]:
    if kind == kinds.NODE:
        yield from nodes_of(size)
    if kind == kinds.POD:
        yield from running_pods(size)
        yield from islice(waiting_pods(), size * WAITING_FOR_A_NODE)


def compare_with_status(plugin: Plugin, where: str, *flags: str) -> None:
    cases = [Case(" ".join(["kubectl-pool", command, *flags])) for command in ("status", "queue")]
    runs = [[measure(case, plugin.folder, plugin.env) for case in cases] for _ in range(REPEATS)]
    status, queue = (median(run[index][0] for run in runs) for index in range(2))
    peak = max(run[1][1] for run in runs)
    print(f"{where}: queue takes {queue:.2f} s and {peak:.0f} MiB, {queue / status:.2f} times status", flush=True)


def time_admissions(plane: ControlPlane, plugin: Plugin) -> None:
    whole = [each for each in running_pods(NODES) if each["metadata"]["name"].startswith("whole")]
    with Copy(plugin, "admit", "--watch", "--yes") as copy:
        copy.await_line("now the leader")
        time.sleep(10)
        waits, started, used = [], time.monotonic(), cpu_seconds(copy.process.pid)
        for pod in whole[:FREED]:
            before = len(copy.said("admitted"))
            plane.admin.delete(pod)
            freed = time.monotonic()
            copy.await_line("admitted", before + 1)
            waits.append(time.monotonic() - freed)
            time.sleep(5)
        busy = (cpu_seconds(copy.process.pid) - used) / (time.monotonic() - started)
        print(f"from free room to an admission: median {median(waits):.2f} s, longest {max(waits):.2f} s")
        print(f"admit --watch: {mebibytes(copy.process.pid, 'VmHWM'):.0f} MiB at its peak, {busy:.0%} of a core")


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks.long_queue", description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder)) as plane:
        plugin = Plugin(plane.folder, KUBECONFIG=str(plane.kubeconfig))
        plugin.rules(queued_pool(topology=["rack", "zone"]), *(team(f"t{n}", "4%", "10%") for n in range(TEAMS)))
        namespaces = [obj("Namespace", f"t{index}") for index in range(TEAMS)]
        with ThreadPoolExecutor(6) as threads:
            for objects in (namespaces, nodes_of(NODES), objects_of(NODES, kinds.POD)):
                list(threads.map(plane.admin.create, objects))
        compare_with_status(plugin, f"{NODES} nodes")
        time_admissions(plane, plugin)
        for size in (NODES, 10 * NODES):
            write_snapshot(plane.folder / "saved.jsonl", partial(objects_of, size))
            compare_with_status(plugin, f"a snapshot of {size} nodes", "--snapshot=saved.jsonl")


if __name__ == "__main__":
    main()
