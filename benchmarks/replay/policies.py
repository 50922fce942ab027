"""The two policies that are compared: the queue's own decisions, and plain first-come order."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.race import objects
from benchmarks.race.jobs import GPUS_PER_NODE, Job, Scenario
from benchmarks.race.objects import GATE, GPU, POOL, Object
from kubectl_pool.core import kinds
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.queue.planner import QueuePlanner
from kubectl_pool.model.snapshot import Listing, Snapshot
from kubectl_pool.operations.resident.queue_memory import QueueMemory
from kubectl_pool.rulefile.loading import load_rules
from tests import builders

START = datetime(2025, 1, 1, tzinfo=UTC)


def _time(seconds: float) -> str:
    return f"{START + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


class Admit:
    """It plans as `admit --watch` does, on objects in memory. A pod is bound as soon as it is admitted."""

    def __init__(self, scenario: Scenario, *, declares_deadlines: bool) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self._rules = load_rules([builders.write_documents(Path(folder, "rules.json"), objects.rules(scenario))])
        self._nodes = Listing([each for each in objects.cluster(scenario) if each["kind"] == "Node"], None)
        self._declares_deadlines, self._memory = declares_deadlines, QueueMemory(POOL, START)
        self._pods: dict[str, Object] = {}
        self._jobs: dict[str, Job] = {}

    def submit(self, job: Job) -> None:
        fields: Object = {"schedulingGates": [{"name": GATE}], "requests": {GPU: str(job.gpus_per_pod)}}
        fields |= {"activeDeadlineSeconds": job.deadline} if self._declares_deadlines else {}
        fields |= {"annotations": {"kubectl-pool/gang": job.name}} if job.pods > 1 else {}
        for name in _pod_names(job):
            self._pods[name], self._jobs[name] = builders.pod(name, namespace=job.team, **fields), job
            self._pods[name]["metadata"]["creationTimestamp"] = _time(job.arrival)

    def end(self, job: Job) -> None:
        for name in _pod_names(job):
            del self._pods[name], self._jobs[name]

    def start(self, now: float) -> Iterator[Job]:
        self._memory.advance(time := START + timedelta(seconds=now))
        listings = {kinds.NODE: self._nodes, kinds.POD: Listing(list(self._pods.values()), None)}
        snapshot = Snapshot(listings, now=time, queues={POOL: self._memory.state})
        planner = QueuePlanner(ClusterView(self._rules, snapshot), [POOL])
        planner.settle()
        self._memory.note(planner.queues[POOL], self._rules.queues[POOL], time)
        for admissions in planner.admissions(POOL):
            for pod, _, node, _ in admissions:
                spec = {key: value for key, value in pod["spec"].items() if key != "schedulingGates"}
                bound = {"spec": spec | {"nodeName": node}, "status": {"phase": "Running", "startTime": _time(now)}}
                self._pods[name := pod["metadata"]["name"]] = {**pod, **bound}
            yield self._jobs[name]


class FirstCome:
    """The oldest job that its team's limit allows goes next, on the fullest nodes that hold it. None passes it."""

    def __init__(self, scenario: Scenario) -> None:
        self._free, self._limit, self._held = [GPUS_PER_NODE] * scenario.nodes, scenario.team_limit, Counter[str]()
        self._waiting: list[Job] = []
        self._nodes: dict[Job, list[int]] = {}

    def submit(self, job: Job) -> None:
        self._waiting.append(job)

    def end(self, job: Job) -> None:
        self._take(job, self._nodes.pop(job), -1)

    def start(self, now: float) -> Iterator[Job]:
        for job in (each for each in self._waiting.copy() if self._held[each.team] + each.gpus <= self._limit):
            fitting = sorted((free, node) for node, free in enumerate(self._free) if free >= job.gpus_per_pod)
            if len(fitting) < job.pods:
                return
            self._nodes[job] = [node for _, node in fitting[: job.pods]]
            self._take(job, self._nodes[job], 1)
            self._waiting.remove(job)
            yield job

    def _take(self, job: Job, nodes: list[int], sign: int) -> None:
        self._held[job.team] += sign * job.gpus
        for node in nodes:
            self._free[node] -= sign * job.gpus_per_pod


def _pod_names(job: Job) -> list[str]:
    return [f"{job.name}-{index}" for index in range(job.pods)]
