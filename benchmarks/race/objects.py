"""The nodes, namespaces, Jobs and rules of a race."""

from typing import Any

from benchmarks.race.jobs import GPUS_PER_NODE, Job, Scenario
from benchmarks.race.races import Load, Race, Runner
from tests import builders

Object = dict[str, Any]

GPU = "nvidia.com/gpu"
POOL = "gpu"
NODE_LABELS = {"pool": POOL}
CPUS_PER_NODE = 96
GATE = "kubectl-pool/queue"
LOCAL_QUEUE = "main"


def cluster(scenario: Scenario) -> list[Object]:
    allocatable = {"cpu": str(CPUS_PER_NODE), "memory": "1Ti", GPU: str(GPUS_PER_NODE)}
    nodes = [builders.node(f"gpu-{index}", NODE_LABELS, allocatable) for index in range(scenario.nodes)]
    return nodes + [builders.obj("Namespace", team) for team in scenario.teams]


def rules(scenario: Scenario) -> list[Object]:
    pool = builders.pool(POOL, pods=[{"namespaces": scenario.teams}], queue={"resources": [GPU]})
    share = {"pool": POOL, "guaranteed": {GPU: scenario.team_guarantee}, "limit": {GPU: scenario.team_limit}}
    teams = (builders.rule("Team", team, pods=[{"namespaces": [team]}], shares=[share]) for team in scenario.teams)
    return [pool, *teams]


def manifest(job: Job, race: Race) -> Object:
    """The Job is already gated or suspended as its runner needs, so no runner is slowed by a webhook or a policy."""
    requests = {GPU: str(job.gpus_per_pod)}
    if race.load is Load.BURST_CPU:
        requests["cpu"] = "1"
    spec = {"completionMode": "Indexed", "completions": job.pods}
    workload = builders.workload("Job", job.name, job.pods, namespace=job.team, requests=requests, spec=spec)
    pod_spec = builders.template(workload)["spec"]
    if race.load is not Load.MIXED_NO_DEADLINES:
        pod_spec["activeDeadlineSeconds"] = job.deadline
    if race.runner is Runner.ADMIT:
        pod_spec["schedulingGates"] = [{"name": GATE}]
    if race.runner is Runner.KUEUE:
        workload["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": LOCAL_QUEUE}
        workload["spec"]["suspend"] = True
    return workload
