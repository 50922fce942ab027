"""Pinning and reclaiming with devices and new volumes, which the real scheduler allocates and binds."""

import json

import pytest

from tests.builders import expression, node, obj, pool, term, workload
from tests.devices import GPUS, attribute, claim_template, device, device_class, from_template, resource_slice, wanting
from tests.e2e.admin import eventually
from tests.e2e.cluster import is_unschedulable
from tests.e2e.control_plane import MINOR_VERSION, VERSION
from tests.e2e.reclaiming import held_nodes

needs_devices = pytest.mark.skipif(MINOR_VERSION < 34, reason="this server has no resource.k8s.io/v1")
EXTENDED = "example.com/gpu"


def app(name, home, replicas=1, **fields):
    return workload("Deployment", name, replicas, labels={"app": name, "pool": home}, **fields)


@pytest.fixture
def full_node(cluster, plugin):
    """Node a1, whose four GPUs are held by four guests. Only the last two are large."""
    plugin.rules(pool("a"), pool("b"))
    gpus = [device(f"gpu-{index}", large=index > 1) for index in range(4)]
    cluster.create(node("a1", {"pool": "a"}), device_class(extendedResourceName=EXTENDED), resource_slice("a1", gpus))
    cluster.create(claim_template("one"), claim_template("large", wanting(2, attribute("large"))))
    cluster.create(app("guest", "b", 4, **from_template("one")))
    cluster.await_on("guest", 4, ["a1"])


def holders(plugin):
    return [each["pods"] for each in plugin.json("explain", "node/a1").items[0]["devices"]]


@needs_devices
def test_reclaim_frees_the_right_devices_and_the_scheduler_allocates_them(cluster, plugin, full_node):
    cluster.create(app("train", "a", **from_template("large")))
    [waiting] = cluster.await_pods("train", 1, is_unschedulable)
    before, gpus = holders(plugin), plugin.json("status", "a").items[0]["resources"][EXTENDED]
    assert (gpus["allocatable"], gpus["lent"], gpus["waiting"]) == (4, 4, 2)

    [item] = plugin.json("reclaim", "a", "--yes", *cluster.user_with("reader", "reclaimer")).items
    assert (item["outcome"], sorted(item["victims"])) == ("Placed", sorted(before[2] + before[3]))
    assert holders(plugin) == [*before[:2], *[[f"{cluster.namespace}/{waiting['metadata']['name']}"]] * 2]
    assert held_nodes(cluster) == []


@needs_devices
def test_reclaim_serves_an_extended_resource_that_a_class_backs(cluster, plugin, full_node):
    cluster.create(app("train", "a", requests={EXTENDED: "3"}))
    cluster.await_pods("train", 1, is_unschedulable)
    assert len(plugin.json("reclaim", "a", "--yes").items[0]["victims"]) == 3
    cluster.await_on("train", 1, ["a1"])
    gpus = plugin.json("status", "a").items[0]["resources"][EXTENDED]
    assert (gpus["own"], gpus["lent"], gpus["free"]) == (3, 1, 0)


@needs_devices
def test_pin_moves_a_workload_only_to_where_its_devices_are(cluster, plugin, pools):
    cluster.create(device_class(), resource_slice("b1", 4), claim_template("two", wanting(2)))
    cluster.create(app("train", "a", 2, **from_template("two")))
    cluster.await_on("train", 2, ["b1"])
    command = "pin", "deploy/train", "--to-pool=a", "--yes"
    assert f"needs 2 {GPUS}" in plugin.json(*command, code=1).items[0]["reason"]
    cluster.create(resource_slice("a1", 3))
    assert "only 1 of its 2 pods would fit" in plugin.json(*command, code=1).items[0]["reason"]
    cluster.create(resource_slice("a2", 2))
    plugin(*command, "--wait")
    cluster.await_on("train", 2, ["a1", "a2"])


def test_reclaim_hands_over_a_pod_whose_volume_is_still_to_be_bound(cluster, plugin, scene):
    scene.guests(2, "4")
    size, name = {"storage": "1Gi"}, cluster.namespace
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": name}
    reach = {"required": {"nodeSelectorTerms": [term(expression("kubernetes.io/hostname", "In", "a1"))]}}
    cluster.create(
        obj("StorageClass", name, provisioner="kubernetes.io/no-provisioner", volumeBindingMode="WaitForFirstConsumer"),
        obj("PersistentVolumeClaim", "data", spec=spec | {"resources": {"requests": size}}),
        app("db", "a", requests={"cpu": "4"}, volumes=[{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]),
    )
    cluster.await_pods("db", 1, is_unschedulable)
    assert "needs a free volume" in plugin.json("reclaim", "a", "--yes", code=1).items[0]["reason"]
    volume = cluster.create(
        obj("PersistentVolume", name, spec=spec | {"capacity": size, "local": {"path": "/d"}, "nodeAffinity": reach})
    )
    eventually(lambda: cluster.admin.get(volume)["status"]["phase"] == "Available")
    assert plugin.json("reclaim", "a", "--yes").column("outcome") == ["Placed"]
    assert cluster.admin.get(volume)["spec"]["claimRef"]["name"] == "data"


def test_a_snapshot_has_the_servers_version(plugin):
    assert json.loads(plugin("snapshot").out.partition("\n")[0])["kubernetes"].startswith(f"v{VERSION}")
