"""A large, realistic cluster. Each object depends only on its index and on the number of nodes."""

import hashlib
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from tests.builders import node, obj, pool, rule

Json = dict[str, Any]
POOLS, NAMESPACES, REPLICAS = 8, 150, 10
PRIORITIES = {"batch": 100, "standard": 1_000, "high": 10_000}
CLAIM = "example.com/pool"
GPU, GPU_POOL = "nvidia.com/gpu", POOLS - 1
WAITING_FOR_GPUS = 100
PINNED_WORKLOADS = 1000


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def surroundings() -> Iterator[Json]:
    yield from (obj("Namespace", f"team-{index}") for index in range(NAMESPACES))
    yield from (obj("PriorityClass", name, value=value) for name, value in PRIORITIES.items())


def big_node(index: int) -> Json:
    labels = {"pool": f"p{index % POOLS}", "topology.kubernetes.io/zone": "abc"[index % 3], "kubernetes.io/os": "linux"}
    room = {"cpu": "63500m", "memory": "255467520Ki", "ephemeral-storage": "500Gi"}
    made = node(f"node-{index}", labels, room | ({GPU: "8"} if index % POOLS == GPU_POOL else {}))
    images = [f"registry.example.com/app-{n}@sha256:{digest(n)}" for n in range(20)]
    made["status"]["images"] = [{"names": [image], "sizeBytes": 10**8} for image in images]
    return made


def deployment(app: int, nodes: int) -> Json:
    """The first few are batch work that has borrowed every GPU, two to a pod."""
    dice, name = random.Random(app), f"app-{app}"
    requests = {"cpu": dice.choice(["100m", "250m", "1", "2"]), "memory": dice.choice(["256Mi", "1Gi", "4Gi"])}
    requests |= {GPU: "2"} if _borrows_gpus(app, nodes) else {}
    main = {
        "name": "main",
        "image": f"registry.example.com/{name}:1.{app % 30}.0",
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [{"name": f"SETTING_{n}", "value": digest(app, n)[:16]} for n in range(dice.randint(2, 8))],
        "resources": {"requests": requests, "limits": requests},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app", "readOnly": True}],
    }
    proxy = {"name": "proxy", "image": "registry.example.com/proxy:2", "resources": {"requests": {"cpu": "50m"}}}
    spec = {
        "containers": [main, proxy] if dice.random() < 0.3 else [main],
        "priorityClassName": "batch" if GPU in requests else dice.choice(list(PRIORITIES)),
        "volumes": [{"name": "config", "configMap": {"name": name}}],
    }
    pinned = GPU not in requests and app >= nodes * 3 - PINNED_WORKLOADS
    labels = {"app": name, "tier": dice.choice(["web", "batch", "db"]), "pinned": str(pinned).lower()}
    home = f"p{0 if GPU in requests else app % POOLS}"
    template = {
        "metadata": {"labels": labels, "annotations": {CLAIM: home, "prometheus.io/scrape": "true"}},
        "spec": spec,
    }
    body = {"replicas": REPLICAS, "selector": {"matchLabels": {"app": name}}, "template": template}
    return obj("Deployment", name, namespace=f"team-{app % NAMESPACES}", spec=body)


def replica_set(owner: Json) -> Json:
    metadata = owner["metadata"]
    name = f"{metadata['name']}-{digest(metadata['name'])[:10]}"
    return obj("ReplicaSet", name, namespace=metadata["namespace"], owner=owner, spec=owner["spec"])


def replicas(app: int, owner: Json, nodes: int) -> Iterator[Json]:
    """A tenth of them run in another pool than their own. The last workloads wait for GPUs."""
    template = owner["spec"]["template"]
    for index in range(app * REPLICAS, (app + 1) * REPLICAS):
        name, dice = f"{owner['metadata']['name']}-{digest(index)[:5]}", random.Random(index)
        made = obj("Pod", name, namespace=owner["metadata"]["namespace"], owner=owner, **template["metadata"])
        if index >= nodes * 30 - WAITING_FOR_GPUS:
            yield _waiting(made, template["spec"])
            continue
        if _borrows_gpus(app, nodes):
            host = _nodes_of(GPU_POOL, nodes)[index // 4 % len(_nodes_of(GPU_POOL, nodes))]
        else:
            host = dice.choice(_nodes_of(dice.randrange(POOLS) if dice.random() < 0.1 else app % POOLS, nodes))
        spec = template["spec"] | {
            "nodeName": f"node-{host}",
            "priority": PRIORITIES[template["spec"]["priorityClassName"]],
        }
        yield made | {"spec": spec, "status": _running(index, host, spec, dice)}


def rules(pools: int, *, lend: bool = True) -> Iterator[Json]:
    """An annotation matcher for each pool, one JMESPath order key, and a PinPolicy for each pool that has nodes."""
    restarts = {"expression": "sum(status.containerStatuses[].restartCount || `[]`)", "type": "Number"}
    yield rule("PodOrder", "o", by=[{"builtin": "OwnPool"}, {"builtin": "Priority"}, restarts])
    for index in range(pools):
        closed = {} if lend or index else {"lendTo": []}
        yield pool(f"p{index}", pods=[{"annotations": {CLAIM: f"p{index}"}}], order="o", **closed)
    for index in range(POOLS):
        matcher = {"home": f"p{index}", "labelSelector": {"matchLabels": {"pinned": "true"}}}
        yield rule("PinPolicy", f"p{index}", pods=[matcher], target={"pool": f"p{index}"})


def teams(count: int) -> Iterator[Json]:
    """A team for each namespace, with a share of the GPU pool and of one other."""
    amounts = {"guaranteed": {"cpu": "0.5%", "memory": "8Gi"}, "limit": {"cpu": "5%"}}
    for index in range(count):
        shares = [{"pool": f"p{index % GPU_POOL}", **amounts}, {"pool": f"p{GPU_POOL}", "guaranteed": {GPU: 4}}]
        yield rule("Team", f"t{index}", pods=[{"namespaces": [f"team-{index}"]}], shares=shares)


def _nodes_of(pool_index: int, nodes: int) -> range:
    return range(pool_index, nodes, POOLS)


def _borrows_gpus(app: int, nodes: int) -> bool:
    return app * REPLICAS < 4 * len(_nodes_of(GPU_POOL, nodes))


def _waiting(made: Json, spec: Json) -> Json:
    made["metadata"]["annotations"] = {CLAIM: f"p{GPU_POOL}"}
    main = spec["containers"][0] | {"resources": {"requests": {GPU: "4"}, "limits": {GPU: "4"}}}
    asking = {"containers": [main], "priorityClassName": "high", "priority": PRIORITIES["high"]}
    return made | {"spec": spec | asking, "status": {"phase": "Pending"}}


def _running(index: int, host: int, spec: Json, dice: random.Random) -> Json:
    since = f"{datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=dice.randrange(30 * 86_400)):%Y-%m-%dT%H:%M:%SZ}"
    host_ip, pod_ip = (
        f"10.0.{host // 256}.{host % 256}",
        f"10.{128 + index // 65536}.{index // 256 % 256}.{index % 256}",
    )
    stages = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    return {
        "phase": "Running",
        "startTime": since,
        "hostIP": host_ip,
        "hostIPs": [{"ip": host_ip}],
        "podIP": pod_ip,
        "podIPs": [{"ip": pod_ip}],
        "conditions": [{"type": stage, "status": "True", "lastTransitionTime": since} for stage in stages],
        "containerStatuses": [
            {
                "name": each["name"],
                "image": each["image"],
                "imageID": f"{each['image']}@sha256:{digest(each['image'])}",
                "containerID": f"containerd://{digest(index, each['name'])}",
                "ready": True,
                "started": True,
                "restartCount": dice.choice([0, 0, 0, 1, 7]),
                "state": {"running": {"startedAt": since}},
                "resources": each["resources"],
            }
            for each in spec["containers"]
        ],
    }
