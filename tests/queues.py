"""Builders for the tests of queues. Pool a has the queue, and a team's pods are those of the namespace of its name."""

from datetime import UTC, datetime, timedelta

from tests.builders import node, obj, pod, pool, workload
from tests.teams import GPU

GATED = {"schedulingGates": [{"name": "kubectl-pool/queue"}]}
OF_A = {"pool": "a"}


def queued_pool(name="a", *, spec=None, **queue):
    return pool(name, queue={"resources": [GPU], **queue}, **spec or {})


def gpu_nodes(count, pool="a", **labels):
    """Nodes a0, a1… of 8 GPUs. Each further label has a value for each node."""
    return [
        node(f"{pool}{index}", {"pool": pool, **{key: values[index] for key, values in labels.items()}}, {GPU: 8})
        for index in range(count)
    ]


def ago(seconds):
    return f"{datetime.now(UTC) - timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def waiting(name, gpus, seconds=0, **fields):
    """A pod that has been behind the gate for so many seconds. `name` is NAMESPACE/NAME, or only a name."""
    namespace, _, name = name.rpartition("/")
    defaults = {"namespace": namespace or "default", "labels": OF_A, "requests": {GPU: gpus} if gpus else {"cpu": 1}}
    made = pod(name, **defaults | GATED | fields)
    made["metadata"]["creationTimestamp"] = ago(seconds)
    return made


def running(name, host, gpus, ends_in=None, **fields):
    made = waiting(name, gpus, 1000, **fields, **{"activeDeadlineSeconds": 1000 + ends_in} if ends_in else {})
    del made["spec"]["schedulingGates"]
    made["spec"]["nodeName"], made["status"] = host, {"phase": "Running", "startTime": ago(1000)}
    return made


def job(name, pods, gpus, *, is_gang=True, spec=None, **fields):
    """A Job whose template has the gate."""
    namespace, _, name = name.rpartition("/")
    spec = {"completions": pods, **({"completionMode": "Indexed"} if is_gang else {}), **(spec or {})}
    defaults = {"namespace": namespace or "default", "labels": OF_A | {"app": name}, "requests": {GPU: gpus}}
    return workload("Job", name, pods, spec=spec, **defaults | GATED | fields)


def gang(name, pods, gpus, seconds=0, *, present=None, **fields):
    """A Job and its waiting pods."""
    owner = job(name, pods, gpus)
    count = pods if present is None else present
    return [owner, *(waiting(f"{name}-{index}", gpus, seconds, owner=owner, **fields) for index in range(count))]


NO_BUDGETS = obj("PodDisruptionBudget", "none", namespace="other")
