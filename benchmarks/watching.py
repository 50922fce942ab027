"""Measures `--watch` on the benchmark's cluster: how soon a change shows, what idling costs, and whether memory grows.

It reads /proc, so it needs Linux.
"""

import os
import shlex
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import Queue
from threading import Thread

from tests.builders import pod
from tests.e2e.control_plane import ControlPlane

COMMAND = "kubectl-pool sort -A -o json --watch"
IDLE_SECONDS, CHANGES = 60, 20


class _Watcher:
    """Notes when each report was printed, and which marker pod it has."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        self._wanted = b""
        self._seen: Queue[float] = Queue()
        Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for line in self._process.stdout or ():
            if self._wanted and self._wanted in line:
                self._wanted = b""
                self._seen.put(time.monotonic())

    def delay(self, plane: ControlPlane, name: str) -> float:
        """Creates a pod, and returns the seconds until a report has it."""
        self._wanted, started = f'"{name}"'.encode(), time.monotonic()
        plane.admin.create(pod(name, "node-0", namespace="team-0"))
        return self._seen.get(timeout=120) - started


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def mebibytes(pid: int, field: str = "VmRSS") -> float:
    """Returns the resident memory of a process or, with the field VmHWM, the most that it has had."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure_watch(plane: ControlPlane, env: dict[str, str], events: int) -> Iterator[str]:
    """Yields the lines of a table."""
    with subprocess.Popen(
        shlex.split(COMMAND), cwd=plane.folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            watcher = _Watcher(process)
            watcher.delay(plane, "started")
            yield f"| `{COMMAND}` | Figure | Target |\n|---|---|---|"

            # Each change comes right after a report, which is the worst time.
            delays = [watcher.delay(plane, f"marker-{index}") for index in range(CHANGES)]
            figures = f"median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s"
            target = "2 s" if max(delays) <= 2 else "2 s **missed**"
            yield f"| From a change to its report, {CHANGES} times | {figures} | {target} |"

            before = cpu_seconds(process.pid)
            time.sleep(IDLE_SECONDS)
            share = (cpu_seconds(process.pid) - before) / IDLE_SECONDS
            yield f"| Processor time over {IDLE_SECONDS} idle seconds | {share:.2%} of a core | |"

            sizes = []
            for fifth in range(5):
                cause_events(plane, fifth, events // 5)
                watcher.delay(plane, f"after-{fifth}")
                sizes.append(f"{mebibytes(process.pid):.0f}")
            yield f"| Memory after each {events // 5:,} of {events:,} events | {', '.join(sizes)} MiB | flat |"
        finally:
            process.terminate()


def cause_events(plane: ControlPlane, batch: int, events: int) -> None:
    """Each pod is new, changes its label twice and is deleted, so that nothing which is kept of one could be reused."""

    def live_and_die(index: int) -> None:
        name = f"short-lived-{batch}-{index}"
        made = plane.admin.create(pod(name, "node-1", namespace="team-1", labels={"run": name}))
        for step in ("a", "b"):
            plane.admin.patch(made, metadata={"labels": {"run": name + step}})
        plane.admin.delete(made)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(live_and_die, range(events // 4)))
