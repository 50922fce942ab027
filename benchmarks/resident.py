"""Measures what `reclaim --watch` costs on the benchmark's cluster of 15,000 pods, idle and then under churn.

It reads /proc, so it needs Linux.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks import clusters, objects
from benchmarks.speed import NODES
from benchmarks.watching import cause_events, cpu_seconds, mebibytes
from tests.e2e.control_plane import ControlPlane
from tests.e2e.resident import Copy
from tests.plugin import Plugin

IDLE_SECONDS, SCRAPE_SECONDS, EVENTS_A_SECOND, PARTS = 120, 15, 4, 6
# With no controllers to replace a victim the cluster would drain, so it plans for the waiting pods and evicts none.
FLAGS = "--watch", "--yes", "--grace-period=0", "--max-evictions=0", "--listen=127.0.0.1:0"


def measure(plane: ControlPlane, minutes: float) -> None:
    plugin = Plugin(plane.folder, KUBECONFIG=str(plane.kubeconfig))
    plugin.rules(*objects.rules(objects.POOLS), *objects.teams(100))
    with Copy(plugin, "reclaim", "p7", *FLAGS) as copy:
        pid = copy.process.pid
        copy.await_line("refused", timeout=300)
        time.sleep(20)  # it records an Event for each refused workload
        before = cpu_seconds(pid)
        for _ in range(IDLE_SECONDS // SCRAPE_SECONDS):
            copy.get("/metrics")
            time.sleep(SCRAPE_SECONDS)
        print(f"idle: {(cpu_seconds(pid) - before) / IDLE_SECONDS:.1%} of a core", flush=True)

        before, started, second = cpu_seconds(pid), time.monotonic(), 0
        for part in range(1, PARTS + 1):
            sizes = []
            while time.monotonic() < started + minutes * 60 * part / PARTS:
                cause_events(plane, second := second + 1, EVENTS_A_SECOND)
                sizes.append(mebibytes(pid))
                if second % SCRAPE_SECONDS == 0:
                    copy.get("/metrics")
                time.sleep(1)
            print(f"until minute {minutes * part / PARTS:g}: {min(sizes):.0f} to {max(sizes):.0f} MiB", flush=True)
        print(f"under churn: {(cpu_seconds(pid) - before) / (minutes * 60):.1%} of a core")
        print(f"peak: {mebibytes(pid, 'VmHWM'):.0f} MiB; last cycle: {copy.metric('last_cycle_seconds'):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder), bare=True) as plane:
        clusters.load(plane.admin, NODES)
        measure(plane, minutes)


if __name__ == "__main__":
    main()
