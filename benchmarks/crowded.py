"""Has `admit --watch` make a thousand admissions while pods with no gate compete for the same nodes' cpu.

A pod that was admitted to a node which the scheduler then finds full is stranded. The exit code is 1 if any was.
"""

import argparse
import random
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from tests.builders import pod
from tests.e2e.admin import eventually
from tests.e2e.cluster import Cluster, is_unschedulable
from tests.e2e.control_plane import ControlPlane
from tests.e2e.queueing import is_running
from tests.e2e.resident import Copy
from tests.plugin import Plugin
from tests.queues import gpu_nodes, queued_pool, waiting
from tests.teams import GPU

NODES, GATED_AT_ONCE, UNGATED_AT_ONCE = 8, 30, 6


class Crowd:
    """Keeps both kinds of pod coming, and deletes each soon after it has run. A node has room for one or two."""

    def __init__(self, cluster: Cluster, admissions: int) -> None:
        self._cluster, self._left, self._numbers, self._dice = cluster, admissions, count(), random.Random(1)
        self.ran = {"gated": 0, "ungated": 0}
        self.stranded: set[str] = set()

    def step(self) -> bool:
        """Returns whether all the gated pods have run."""
        gated, ungated = self._cluster.pods("gated"), self._cluster.pods("ungated")
        self.stranded |= {each["metadata"]["name"] for each in gated if _lacks_room(each)}
        for each in (*gated, *ungated):
            if is_running(each) and self._dice.random() < 0.5:
                self.ran[each["metadata"]["labels"]["app"]] += 1
                self._cluster.admin.delete(each)
        for _ in range(min(GATED_AT_ONCE - len(gated), self._left)):
            self._left -= 1
            fields = {"labels": {"app": "gated", "pool": "a"}, "requests": {GPU: 1, "cpu": 4}}
            self._cluster.create(waiting(f"gated-{next(self._numbers)}", 1, **fields))
        for _ in range(UNGATED_AT_ONCE - len(ungated)):
            self._cluster.create(pod(f"ungated-{next(self._numbers)}", labels={"app": "ungated"}, requests={"cpu": 5}))
        return not (self._left or gated or self.ran["gated"] == 0)


def _lacks_room(admitted: dict[str, dict[str, object]]) -> bool:
    return is_unschedulable(admitted) and "Insufficient" in str(admitted["status"])


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crowded", description=__doc__)
    parser.add_argument("--admissions", type=int, default=1000)
    admissions = parser.parse_args().admissions
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder)) as plane:
        cluster = Cluster(plane, Path(folder))
        plugin, crowd = Plugin(Path(folder), KUBECONFIG=str(cluster.kubeconfig)), Crowd(cluster, admissions)
        plugin.rules(queued_pool())
        cluster.create(*gpu_nodes(NODES))
        started = time.monotonic()
        try:
            with Copy(plugin, "admit", "--watch", "--yes") as copy:
                eventually(crowd.step, timeout=60 + admissions)
        finally:
            cluster.close()
    print(f"pods that ran in {time.monotonic() - started:.0f} s: {crowd.ran}")
    print(f"admissions called off since the room was taken: {len(copy.said('has taken its room'))}")
    print(f"stranded: {len(crowd.stranded)}")
    return int(bool(crowd.stranded))


if __name__ == "__main__":
    sys.exit(main())
