"""Has two copies of `reclaim --watch` serve two pools while they are killed and stalled, and their rules changed.

Each copy talks to the real API server through a proxy of its own, from whose record the run is judged. It exits 1 if a
promise was broken.
"""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from tests.builders import node, pod, pool, template, workload
from tests.e2e.admin import eventually
from tests.e2e.cluster import Cluster
from tests.e2e.control_plane import ControlPlane
from tests.e2e.kubelets import LINGER, repeating
from tests.e2e.proxy import proxied
from tests.e2e.reclaiming import HOLD, held_nodes
from tests.e2e.resident import Copy
from tests.plugin import Plugin

POOLS, NODES, GUESTS_OF_A_NODE = "ab", 2, 2
GRACE_SECONDS, OWNER_SECONDS = 6, 3


class Record:
    """What the copies have written, as their proxies saw it."""

    def __init__(self) -> None:
        self.leaders: dict[str, tuple[int, float]] = {}
        """For each pool, the copy that last wrote its Lease, and when."""
        self.writes_of_non_leaders: list[str] = []
        self.evicted_for: dict[str, str] = {}
        self.cut_off = [threading.Event(), threading.Event()]
        self._held_for: dict[str, str] = {}

    def intercept(self, copy: int, request: Any) -> bool:
        if self.cut_off[copy].is_set():  # the request is never answered
            eventually(lambda: not self.cut_off[copy].is_set())
            return True
        if not request.is_write or "reviews" in request.path:
            return False
        body, name = json.loads(request.body), request.path.partition("?")[0].removesuffix("/eviction").split("/")[-1]
        if any(each in request.path for each in ("/nodes/", "/pods/")) and self.leaders[name[0]][0] != copy:
            self.writes_of_non_leaders.append(request.path)
        if "/nodes/" in request.path and (hold := body["metadata"]["annotations"][HOLD]):
            self._held_for |= {
                each.partition("/")[2]: json.loads(hold)["pods"][0] for each in json.loads(hold)["victims"]
            }
        status, *answer = request.forward()
        if status < 300 and "/eviction" in request.path:
            self.evicted_for[name] = self._held_for[name]
        if status < 300 and "/leases" in request.path:
            self.leaders[body["metadata"]["name"][-1]] = copy, time.monotonic()
        return bool(request.reply(status, *answer))


class Churn:
    """Keeps a pod that needs a whole node waiting in each pool, and lets each victim take some seconds to go."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._numbers, self._placed = cluster, count(), dict[str, float]()
        self.is_on = True
        for name in POOLS:
            cluster.create(*(node(f"{name}{index}", {"pool": name}) for index in range(NODES)))
            fields = {"nodeSelector": {"pool": name}, "terminationGracePeriodSeconds": GRACE_SECONDS}
            guests = workload("Deployment", f"{name}-guest", NODES * GUESTS_OF_A_NODE, requests={"cpu": "4"}, **fields)
            template(guests)["metadata"]["annotations"] = {LINGER: ""}
            cluster.create(guests)
            cluster.await_pods(f"{name}-guest", NODES * GUESTS_OF_A_NODE)

    @property
    def served(self) -> int:
        return len(self._placed)

    def step(self) -> None:
        pods, now = self._cluster.pods(), time.monotonic()
        for each in pods:
            name, deadline = each["metadata"]["name"], each["metadata"].get("deletionTimestamp")
            is_done = (
                "owner" in name
                and "nodeName" in each["spec"]
                and now > self._placed.setdefault(name, now) + OWNER_SECONDS
            )
            if is_done or (deadline and datetime.fromisoformat(deadline) < datetime.now(UTC)):
                self._cluster.admin.delete(each)
        for name in POOLS if self.is_on else ():
            of_pool = [each for each in pods if each["metadata"]["name"].startswith(name)]
            if all("guest" in each["metadata"]["name"] and "nodeName" in each["spec"] for each in of_pool):
                self._cluster.create(
                    pod(f"{name}-owner-{next(self._numbers)}", labels={"pool": name}, requests={"cpu": "8"})
                )


class Trial:
    """The two copies, and the faults that can befall them."""

    def __init__(self, cluster: Cluster, stack: ExitStack, seed: int, cap: int) -> None:
        self._cluster, self._pick, self._cap, self.record = cluster, random.Random(seed), cap, Record()
        self._plugin, self._stack = Plugin(cluster.kubeconfig.parent, KUBECONFIG=str(cluster.kubeconfig)), stack
        self._proxies = [stack.enter_context(proxied(cluster.control_plane)) for _ in range(2)]
        for index, proxy in enumerate(self._proxies):
            proxy.intercept = partial(self.record.intercept, index)
        self._plugin.rules(*map(pool, POOLS))
        self.copies = [self._started(index) for index in range(2)]
        self.takeovers: dict[str, list[float]] = {"kill": [], "stop": []}
        self.faults = self.kill, self.stop, self.freeze, self.cut_off, self.stall_server, self.forbid, self.break_rules

    def inflict_one(self) -> str:
        """Each fault befalls the leader of a pool, so that it matters."""
        eventually(lambda: len(self.record.leaders) == len(POOLS))
        time.sleep(self._pick.uniform(1, 5))
        fault, name = self._pick.choice(self.faults), self._pick.choice(POOLS)
        fault(self.record.leaders[name][0], name)
        return fault.__name__

    def kill(self, index: int, name: str) -> None:
        self._replace(index, name, "kill")

    def stop(self, index: int, name: str) -> None:
        self._replace(index, name, "stop")

    def freeze(self, index: int, _: str) -> None:
        self._pause_process(self.copies[index].process.pid)

    def stall_server(self, *_: object) -> None:
        self._pause_process(self._cluster.control_plane.pids["kube-apiserver"])

    def cut_off(self, index: int, _: str) -> None:
        self.record.cut_off[index].set()
        time.sleep(self._pick.uniform(2, 20))
        self.record.cut_off[index].clear()

    def forbid(self, _: int, name: str) -> None:
        self._change_rules_for_a_while(name, reclaim="Never")

    def break_rules(self, _: int, name: str) -> None:
        self._change_rules_for_a_while(name, lendsTo=[])

    def _replace(self, index: int, name: str, how: str) -> None:
        self.copies[1 - index].await_line("reclaiming")
        started = time.monotonic()
        self.copies[index].process.send_signal(signal.SIGKILL if how == "kill" else signal.SIGTERM)
        eventually(lambda: self.record.leaders[name][0] != index)
        self.takeovers[how].append(self.record.leaders[name][1] - started)
        self.copies[index].process.wait()
        self.copies[index] = self._started(index)
        self.copies[index].await_line("reclaiming")

    def _pause_process(self, pid: int) -> None:
        os.kill(pid, signal.SIGSTOP)
        time.sleep(self._pick.uniform(2, 20))
        os.kill(pid, signal.SIGCONT)

    def _change_rules_for_a_while(self, name: str, **change: object) -> None:
        self._plugin.rules(*(pool(each, **(change if each == name else {})) for each in POOLS))
        time.sleep(self._pick.uniform(3, 8))
        self._plugin.rules(*map(pool, POOLS))

    def _started(self, index: int) -> Copy:
        flags = "--watch", "--yes", "--grace-period=0", f"--max-evictions-per-hour={self._cap}"
        return self._stack.enter_context(Copy(self._plugin, "reclaim", *POOLS, *flags, *self._proxies[index].flags))


def run(cluster: Cluster, seed: int, faults: int, cap: int) -> bool:
    """Prints what happened, and returns whether every promise was kept."""
    churn = Churn(cluster)
    with ExitStack() as stack:
        trial, kinds = Trial(cluster, stack, seed, cap), Counter[str]()
        stack.enter_context(repeating(churn.step, 0.5))
        for number in range(1, faults + 1):
            kinds[fault := trial.inflict_one()] += 1
            print(f"{number}: {fault}; {len(trial.record.evicted_for)} evictions so far", file=sys.stderr)
        churn.is_on = False
        with suppress(AssertionError):
            eventually(lambda: not held_nodes(cluster))
        record, left = trial.record, held_nodes(cluster)
    twice = [need for need, victims in Counter(record.evicted_for.values()).items() if victims > GUESTS_OF_A_NODE]
    print(
        f"faults: {dict(kinds)}\npods served: {churn.served}; evictions: {len(record.evicted_for)}, of a cap of {cap}"
    )
    print(f"evicted for twice: {twice}\nwrites by a copy that did not lead: {record.writes_of_non_leaders}")
    print(f"holds left: {left}")
    for how, seconds in trial.takeovers.items():
        print(f"longest takeover after a {how}: {max(seconds, default=0):.1f} s")
    return not (twice or record.writes_of_non_leaders or left or len(record.evicted_for) > cap)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--cap", type=int, default=120, help="choose it so that it is reached near the end")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder)) as plane:
        cluster = Cluster(plane, Path(folder))
        try:
            is_well = run(cluster, args.seed, args.faults, args.cap)
        finally:
            cluster.close()
    sys.exit(not is_well)


if __name__ == "__main__":
    main()
