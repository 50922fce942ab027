"""Each unpin that is refused really would strand a pod, and those that pass really do roll out."""

import pytest

from tests.builders import node, pod, pool, rule, workload
from tests.e2e.admin import eventually
from tests.e2e.cluster import is_unschedulable
from tests.e2e.enforcing import enforcing

RECREATE = {"strategy": {"type": "Recreate"}}
NO_GAP = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
TAINT = {"key": "gpu", "effect": "NoSchedule"}
POLICY = rule(
    "PinPolicy", "p", pods=[{"all": True}], target={"pool": "g"}, tolerations=[TAINT | {"operator": "Exists"}]
)


@pytest.fixture
def web(cluster, plugin, request):
    """A Deployment that runs on a tainted node only by its pin, which no PinPolicy asks for any more."""
    cluster.create(node("g1", {"pool": "g"}, taints=[TAINT]), node("a1", {"pool": "a"}))
    cluster.create(pod("filler", "a1", requests={"cpu": "8"}))
    fields = {"requests": {"cpu": "1"}, "spec": RECREATE, **getattr(request, "param", {})}
    created = cluster.create(workload("Deployment", "web", 2, **fields))
    plugin.rules(pool("g"), POLICY)
    plugin("pin", "deploy/web", "--yes")
    cluster.await_on("web", 2, ["g1"])
    plugin.rules(pool("g"))
    return created


@pytest.mark.parametrize(
    ("web", "code"), [({"nodeSelector": {"pool": "g"}}, "UntoleratedTaint"), ({}, "NoRoom")], indirect=["web"]
)
def test_it_is_refused_and_when_forced_no_pod_runs(cluster, plugin, web, code):
    for selection in (["deploy/web"], ["-A", "--all"], ["--orphans"]):
        [item] = plugin.json("unpin", *selection, "--yes", code=1).items
        assert (item["outcome"], item["code"]) == ("Refused", code)
        assert item["reason"].startswith("without the pin, ") and "--force unpins" in item["reason"]
        assert "target" not in item["reason"] and "--toleration" not in item["reason"]
    assert cluster.admin.get(web)["metadata"]["generation"] == 2

    [item] = plugin.json("unpin", "deploy/web", "--yes", "--force").items
    assert item["outcome"] == "Unpinned" and item["warnings"][0].startswith("forced: without the pin, ")
    cluster.await_pods("web", 2, is_unschedulable)


def test_it_passes_once_there_is_room_elsewhere(cluster, plugin, web):
    cluster.create(node("a2"))
    assert plugin.json("unpin", "deploy/web", "--yes", "--wait").column("rollout") == ["Complete"]
    cluster.await_on("web", 2, ["a2"])


def test_undoing_a_stalled_pin_needs_no_room_for_the_pods_that_never_left(cluster, plugin):
    cluster.create(node("a1"), workload("Deployment", "web", requests={"cpu": "5"}, spec=NO_GAP))
    [first] = cluster.await_pods("web", 1)
    plugin("pin", "deploy/web", "--here", "--force", "--yes")
    eventually(lambda: any(map(is_unschedulable, cluster.pods("web"))))
    assert plugin.json("unpin", "deploy/web", "--yes", "--wait").column("rollout") == ["Complete"]
    assert cluster.await_pods("web", 1)[0]["metadata"]["uid"] == first["metadata"]["uid"]


def test_a_policy_that_denies_pods_without_their_pin(pools, cluster, plugin):
    rules = pool("a"), pool("b", borrowFrom=[])
    plugin.rules(*rules)
    for name in "ab":
        cluster.create(workload("Deployment", name, labels={"app": name, "pool": name}, spec=RECREATE))
        plugin("pin", f"deploy/{name}", "--to-pool", name, "--yes", "--wait")
    with enforcing(cluster, plugin, "--action=deny"):
        plugin.rules(*rules, pool("c"))
        assert plugin.json("unpin", "--all", "--yes", code=1).column("code") == ["UnknownFit"] * 2
        plugin.rules(*rules)
        assert plugin.json("unpin", "--all", "--yes", code=1).by_name("code") == {"a": None, "b": "AdmissionConflict"}
        plugin("unpin", "deploy/b", "--yes", "--force")
        eventually(lambda: "FailedCreate" in cluster.kubectl("get", "replicasets", "-l", "app=b", "-o", "json").stdout)
        assert cluster.pods("b") == []
        cluster.await_pods("a", 1)
