"""A cluster that is hard to plan for, and Lists of manifests. They are written as files, so no server is needed.

Most workloads repel their own replicas and spread over zones. Most pools are too small for them, so that most pins are
simulated to the end, refused, and tried again.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.clusters import write_snapshot
from benchmarks.objects import GPU, Json
from tests.builders import REQUIRED, node, obj, pod, pool, rule, workload, write_documents

POOLS, PODS_PER_NODE, REPLICAS = 50, 27, 10
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"


def write_cluster(path: Path, nodes: int, namespaces: int) -> None:
    by_kind: dict[str, list[Json]] = {}
    for each in _objects(nodes, namespaces):
        by_kind.setdefault(each["kind"], []).append(each)
    write_snapshot(path, lambda kind: iter(by_kind.get(kind.kind, ())))


def write_rules(path: Path) -> None:
    names = ["gpu", *(f"p{index}" for index in range(1, POOLS))]
    pinned = {"labelSelector": {"matchLabels": {"pinned": "true"}}}
    policies = (rule("PinPolicy", name, pods=[{"home": name, **pinned}], target={"pool": name}) for name in names)
    write_documents(path, [*map(pool, names), *policies])


def write_list(path: Path, items: int) -> None:
    deployments = [workload("Deployment", f"app-{index}", labels={"app": f"app-{index}"}) for index in range(items)]
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": deployments})
    path.write_text(yaml.safe_dump(json.loads(text)))  # through JSON, so that equal values get no anchors


def _objects(nodes: int, namespaces: int) -> Iterator[Json]:
    """A fifth of the nodes have GPUs, and the workloads on all the others are to be pinned."""
    dice, gpu_nodes = random.Random(1), nodes // 5
    for index in range(nodes):
        name = "gpu" if index < gpu_nodes else f"p{1 + index % (POOLS - 1)}"
        room = {"cpu": "64", "memory": "512Gi"} | ({GPU: "8"} if name == "gpu" else {})
        yield node(f"n{index}", {"pool": name, ZONE: "abc"[index % 3]}, room)
    yield from (obj("Namespace", f"ns{index}") for index in range(namespaces))

    slots: list[str | None] = [
        *[f"n{index}" for index in range(gpu_nodes, nodes)] * PODS_PER_NODE,
        *[f"n{index}" for index in range(gpu_nodes)] * PODS_PER_NODE,
        *[None] * (3 * nodes),
    ]
    for app, first in enumerate(range(0, len(slots), REPLICAS)):
        is_pinned = first < (nodes - gpu_nodes) * PODS_PER_NODE
        labels = {"app": f"app{app}", "pool": f"p{dice.randrange(1, POOLS)}", "pinned": str(is_pinned).lower()}
        fields = {"namespace": f"ns{app % namespaces}", "labels": labels, "requests": {"cpu": "1100m", "memory": "1Gi"}}
        constraints = _constraints(f"app{app}") if dice.random() < 0.8 else {}
        deployment = workload("Deployment", f"app{app}", REPLICAS, **fields, **constraints)
        owner = obj(
            "ReplicaSet", f"app{app}-1", namespace=fields["namespace"], owner=deployment, spec=deployment["spec"]
        )
        yield from (deployment, owner)
        for index, host in enumerate(slots[first : first + REPLICAS]):
            yield pod(f"app{app}-{index}", host, owner=owner, **fields, **constraints)


def _constraints(app: str) -> Json:
    own = {"labelSelector": {"matchLabels": {"app": app}}}
    return {
        "affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOST, **own}]}},
        "topologySpreadConstraints": [{"maxSkew": 3, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", **own}],
    }
