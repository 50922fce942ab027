"""Builders for the tests of teams. A team's pods are those of the namespace of its name."""

from tests.builders import node, obj, pod, pool, rule, workload

GPU = "nvidia.com/gpu"
POOLS = pool("a"), pool("b")


def team(name, guaranteed=None, limit=None, **spec):
    amounts = {"guaranteed": guaranteed, "limit": limit}
    share = {key: each if isinstance(each, dict) else {GPU: each} for key, each in amounts.items() if each is not None}
    return rule("Team", name, **{"pods": [{"namespaces": [name]}], "shares": [{"pool": "a", **share}], **spec})


def owner(namespace):
    return workload("ReplicaSet", "replicas", namespace=namespace)


def gpu_pod(name, host, gpus, *, home="a", gang=None, **fields):
    """`name` is NAMESPACE/NAME."""
    namespace, _, name = name.partition("/")
    defaults = {
        "labels": {"pool": home} if home else {},
        "annotations": {"kubectl-pool/gang": gang} if gang else {},
        "requests": {GPU: gpus} if gpus else {"cpu": "1"},
        "owner": owner(namespace),
        "preemptionPolicy": "Never",
    }
    return pod(name, host, namespace=namespace, **defaults | fields)


def cluster_of(nodes, *pods):
    """Nodes a0, a1… of 8 GPUs in pool a, node b0 in pool b, and the pods with their owners."""
    return [
        *(node(f"a{index}", {"pool": "a"}, {GPU: 8}) for index in range(nodes)),
        node("b0", {"pool": "b"}),
        *map(owner, sorted({each["metadata"]["namespace"] for each in pods})),
        obj("PodDisruptionBudget", "none", namespace="other"),
        *pods,
    ]
