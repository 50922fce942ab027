"""Each pin that is refused really would strand a pod, and those that pass really do roll out."""

import pytest

from tests.builders import REQUIRED, container, expression, node, obj, pod, term, workload
from tests.e2e.cluster import is_unschedulable

NO_GAP = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
APART = {
    "podAntiAffinity": {
        REQUIRED: [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}]
    }
}
PORT = [container(ports=[{"containerPort": 80, "hostPort": 80}])]
SIZE = {"storage": "1Gi"}
VOLUME = [
    obj(
        "PersistentVolume",
        "in-z1",
        spec={
            "capacity": SIZE,
            "accessModes": ["ReadWriteOnce"],
            "csi": {"driver": "disks.example.com", "volumeHandle": "1"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term(expression("zone", "In", "z1"))]}},
        },
    ),
    obj(
        "PersistentVolumeClaim",
        "data-web-0",
        spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": SIZE}, "volumeName": "in-z1"},
    ),
]
CLAIMS = {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": VOLUME[1]["spec"]}]}
CASES = {
    "no such node": ([], {}, ["--to-node", "b9"], 'there is no node "b9"'),
    "own selector": (
        [],
        {"nodeSelector": {"pool": "a"}},
        ["--to-pool", "b"],
        "clash with the target: its nodeSelector needs pool=a",
    ),
    "taint": (
        [node("t", taints=[{"key": "team", "value": "x", "effect": "NoSchedule"}])],
        {},
        ["--to-node", "t"],
        "add --toleration team=x:NoSchedule",
    ),
    "volume": (
        VOLUME,
        {"kind": "StatefulSet", "spec": CLAIMS},
        ["--to-node", "b2"],
        "data-web-0 can be reached only from zone=z1",
    ),
    "room": (
        [],
        {"replicas": 3, "requests": {"cpu": "5"}},
        ["--to-pool", "b"],
        "only 2 of its 3 pods would fit: needs 5 cpu",
    ),
    "host port": (
        [],
        {"containers": PORT, "spec": NO_GAP},
        ["--here"],
        "deadlock while old pods still run: needs host port 80/TCP",
    ),
    "anti-affinity": (
        [],
        {"affinity": APART, "spec": NO_GAP},
        ["--here"],
        "deadlock while old pods still run: its anti-affinity",
    ),
    "surge": ([], {"requests": {"cpu": "5"}, "spec": NO_GAP}, ["--here"], "raise its maxUnavailable from 0 to 1"),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_refused_and_when_forced_the_scheduler_leaves_a_pod_pending(pools, cluster, plugin, case):
    others, fields, target, reason = CASES[case]
    web = cluster.create(*others, workload(**{"kind": "Deployment", "name": "web", **fields}))
    cluster.await_pods("web", web["spec"]["replicas"])
    pin = ("pin", f"{web['kind']}/web", *target, "--yes")
    [item] = plugin.json(*pin, code=1).items
    assert item["outcome"] == "Refused"
    assert reason in item["reason"]
    assert cluster.admin.get(web)["metadata"]["generation"] == 1

    [item] = plugin.json(*pin, "--force", "--wait", "--timeout", "3s", code=1).items
    assert (item["outcome"], item["rollout"]) == ("Pinned", "Stalled")
    assert "is Unschedulable" in item["reason"]
    assert any(map(is_unschedulable, cluster.pods("web")))


@pytest.mark.parametrize(
    "fields",
    [
        {"containers": PORT, "spec": {"strategy": {"type": "Recreate"}}},
        {"affinity": APART, "replicas": 2, "spec": {"strategy": {"rollingUpdate": {"maxUnavailable": "50%"}}}},
        {"requests": {"cpu": "5"}, "replicas": 2, "kind": "StatefulSet"},
    ],
)
def test_what_the_old_pods_free_is_counted(pools, cluster, plugin, fields):
    web = cluster.create(workload(**{"kind": "Deployment", "name": "web", **fields}))
    nodes = {each["spec"]["nodeName"] for each in cluster.await_pods("web", web["spec"]["replicas"])}
    pin = ("pin", f"{web['kind']}/web", "--here", "--yes", "--wait")
    assert plugin.json(*pin).column("rollout") == ["Complete"]
    cluster.await_on("web", web["spec"]["replicas"], nodes)
    assert plugin.json(*pin).column("outcome") == ["Unchanged"]


def test_the_plan_shares_the_room(pools, cluster, plugin):
    cluster.create(*(pod(f"filler-{name}", name, requests={"cpu": "8"}) for name in ("b1", "b2")))
    cluster.create(*(workload("Deployment", name, requests={"cpu": "5"}) for name in ("one", "two")))
    cluster.await_pods("one", 1)
    cluster.await_pods("two", 1)
    cluster.admin.delete(obj("Pod", "filler-b1", namespace=cluster.namespace))
    result = plugin.json("pin", "deploy/one", "deploy/two", "--to-node", "b1", "--yes", code=1)
    assert result.by_name("outcome") == {"one": "Pinned", "two": "Refused"}
    cluster.await_on("one", 1, ["b1"])


def test_waiting_stops_at_the_first_stall_and_gives_a_command_that_undoes_it(pools, cluster, plugin):
    fine, stuck, last = (
        cluster.create(workload("Deployment", name, **fields))
        for name, fields in {"fine": {}, "stuck": {"nodeSelector": {"pool": "a"}}, "last": {}}.items()
    )
    cluster.await_pods("stuck", 1)
    names = ("deploy/fine", "deploy/stuck", "deploy/last")
    result = plugin.json("pin", *names, "--to-pool", "b", "--force", "--yes", "--wait", "--timeout", "8s", code=1)
    assert [(item["outcome"], item.get("rollout")) for item in result.items] == [
        ("Pinned", "Complete"),
        ("Pinned", "Stalled"),
        ("Skipped", None),
    ]
    assert "1 of 1 updated" in result.err
    assert [cluster.admin.get(each)["metadata"]["generation"] for each in (fine, last)] == [2, 1]

    plugin(*result.items[1]["reason"].rpartition("kubectl pool ")[2].split(), "--yes", "--wait")
    assert cluster.admin.get(stuck)["spec"] == stuck["spec"]
