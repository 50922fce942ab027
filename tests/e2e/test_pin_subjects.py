"""Pods themselves, DaemonSets and custom workloads."""

import pytest

from tests.builders import expression, obj, pod, pool, required, rule, template, term, workload
from tests.e2e.cluster import is_unschedulable

GATED = {"schedulingGates": [{"name": "example.com/wait"}], "labels": {"app": "p"}}
ZONES = required(term(expression("zone", "In", "z2")), term(expression("zone", "In", "z9")))


@pytest.mark.parametrize(
    ("fields", "target", "lands_on"),
    [
        ({}, ["--to-node", "b1", "--to-node", "b2"], ["b1", "b2"]),
        ({"affinity": ZONES}, ["--to-pool", "b", "--toleration", "spot"], ["b2"]),
        ({"affinity": ZONES}, ["--to-node", "a1", "--to-node", "b2"], ["b2"]),
    ],
)
def test_a_gated_pod_is_narrowed_within_the_append_only_rule(pools, cluster, plugin, fields, target, lands_on):
    gated = cluster.create(pod("p", **GATED, **fields))
    pin = ("pin", "pod/p", "--pod-only", *target, "--yes")
    result = plugin.json(*pin)
    assert result.column("outcome") == ["Pinned"]
    assert "can't be undone" in result.err
    assert plugin.json(*pin).column("outcome") == ["Unchanged"]
    cluster.admin.patch(gated, spec={"schedulingGates": None})
    cluster.await_on("p", 1, lands_on)


def test_a_pending_pod_is_bound_only_where_it_fits(pools, cluster, plugin):
    for name in ("b1", "b2"):
        cluster.admin.patch(obj("Node", name), spec={"taints": [{"key": "team", "effect": "NoSchedule"}]})
    cluster.create(pod("filler", "b1", requests={"cpu": "7"}))
    cluster.create(pod("p", labels={"app": "p"}, requests={"cpu": "2"}, nodeSelector={"pool": "b"}))
    cluster.await_pods("p", 1, is_unschedulable)
    pin = ("pin", "pod/p", "--pod-only", "--yes")
    assert "--toleration team:NoSchedule" in plugin(*pin, "--to-pool", "b", "--force", code=1).out

    [item] = plugin.json(*pin, "--to-pool", "b", "--toleration", "team").items
    assert (item["outcome"], item["node"]) == ("Pinned", "b2")
    cluster.await_on("p", 1, ["b2"])
    assert "a pod can't move" in plugin(*pin, "--to-pool", "a", code=1).out


def test_a_named_daemon_set_leaves_the_other_nodes(pools, cluster, plugin):
    cluster.create(workload("DaemonSet", "agent"))
    cluster.await_pods("agent", 4)
    result = plugin("pin", "ds/agent", "--to-pool", "a", "--yes", "--wait")
    assert "its 2 pods outside the target" in result.err
    cluster.await_on("agent", 2, ["a1", "a2"])


@pytest.mark.parametrize(
    ("kind", "group"),
    [
        ("CloneSet", "apps.kruise.io"),
        ("StatefulSet", "apps.kruise.io"),
        ("Rollout", "argoproj.io"),
        ("Herd", "example.com"),
    ],
)
def test_a_custom_workload_is_pinned_by_policy_and_keeps_fields_that_we_do_not_know(
    pools, cluster, plugin, kind, group
):
    cluster.define(kind, group)
    spec = workload("Deployment", "app", future={"field": [1]})["spec"]
    custom = cluster.create(obj(kind, "app", api_version=f"{group}/v1", spec=spec))
    cluster.create(pod("app-0", "a1", owner=custom))
    plugin.rules(pool("b"), rule("PinPolicy", "all", pods=[{"all": True}], target={"pool": "b"}))
    [item] = plugin.json("pin", "--yes").items
    assert (item["kind"], item["outcome"], item["restarts"]) == (kind, "Pinned", 1)
    assert template(cluster.admin.get(custom))["spec"]["affinity"] == required(term(expression("pool", "In", "b")))
    plugin("unpin", "pod/app-0", "--yes")
    assert cluster.admin.get(custom)["spec"] == spec


def test_a_rollout_with_a_workload_ref_is_pinned_where_its_template_is(pools, cluster, plugin):
    cluster.define("Rollout", "argoproj.io")
    web = cluster.create(workload("Deployment", "web", 0, requests={"cpu": "5"}))
    spec = {"replicas": 2, "workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
    rollout = cluster.create(obj("Rollout", "front", api_version="argoproj.io/v1", spec=spec))
    cluster.create(pod("front-1", "a1", owner=rollout))
    assert "only 1 of its 2 pods" in plugin("pin", "rollout/front", "--to-node", "b1", "--yes", code=1).out

    [item] = plugin.json("pin", "pod/front-1", "--to-pool", "b", "--yes").items
    assert (item["kind"], item["name"], item["restarts"]) == ("Deployment", "web", 1)
    assert "affinity" in template(cluster.admin.get(web))["spec"]
    assert plugin.json("explain", "rollout/front").items[0]["pin"]["target"] == "pool/b"
