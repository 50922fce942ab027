"""Plans to pin and unpin, from saved clusters."""

import json

import pytest

from tests.builders import node, obj, pod, pool, rule, workload
from tests.plugin import EXAMPLE

NODES = [node("a1", {"pool": "a"}), node("b1", {"pool": "b"})]


def policy(name, target, **matcher):
    return rule("PinPolicy", name, pods=[matcher or {"all": True}], target={"pool": target})


def test_the_examples_plan(plugin):
    result = plugin.json("pin", "-A", *EXAMPLE)
    assert result.json["dryRun"]
    assert result.by_name("restarts") == {"asr": 1, "finetune": 0, "trainer": 2, "web": 2}
    assert result.by_name("changes")["web"] == ["require accelerator!=a100,node-group=general"]


@pytest.mark.parametrize(
    ("rules", "fields", "reason"),
    [
        ([policy("p", "a"), policy("q", "b")], {}, "conflict on it"),
        ([policy("p", "a"), policy("q", "b", services=["web"])], {}, 'can\'t tell whether PinPolicy "q"'),
        ([policy("p", "c"), pool("c", nodes={"all": True})], {}, 'lost node a1 to "a" in a tie'),
        ([policy("p", "a")], {"nodeName": "b1"}, "sets nodeName"),
    ],
)
def test_refusals_give_their_reason(plugin, rules, fields, reason):
    plugin.rules(pool("a"), pool("b"), *rules)
    [item] = plugin.json("pin", *plugin.saved(*NODES, workload("Deployment", "web", 0, **fields)), code=1).items
    assert item["outcome"] == "Refused"
    assert reason in item["reason"]


def test_policies_that_agree_do_not_conflict_and_unread_pods_are_not_zero(plugin):
    plugin.rules(pool("a"), policy("p", "a"), policy("q", "a"))
    [item] = plugin.json("pin", *plugin.saved(*NODES, workload("Deployment", "web"))).items
    assert (item["outcome"], item["restarts"], item["unknown"]) == ("Pinned", None, ["restarts"])


@pytest.mark.parametrize(
    ("strategy", "restarts"), [({}, 3), ({"type": "OnDelete"}, 0), ({"rollingUpdate": {"partition": 2}}, 1)]
)
def test_restarts_follow_the_update_strategy(plugin, strategy, restarts):
    db = workload("StatefulSet", "db", 3, spec={"updateStrategy": strategy})
    saved = plugin.saved(*NODES, db, *(pod(f"db-{i}", "b1", owner=db) for i in range(3)))
    assert plugin.json("pin", "sts/db", "--to-node", "a1", *saved).column("restarts") == [restarts]


def test_a_replica_set_is_never_pinned_past_an_owner_that_was_not_read(plugin):
    child = workload("ReplicaSet", "web-1")
    child["metadata"] = obj("ReplicaSet", "web-1", namespace="default", owner=workload("Deployment", "web"))["metadata"]
    result = plugin.json("pin", "rs/web-1", "--to-node", "a1", *plugin.saved(*NODES, child), code=1)
    assert "deployment/web, which could not be read" in result.items[0]["reason"]


@pytest.mark.parametrize(
    ("record", "reason"),
    [('{"version": 3}', "upgrade"), ('{"version": 2}', "damaged"), ("{", "damaged"), ('{"version": 1}', "damaged")],
)
@pytest.mark.parametrize("command", [["unpin"], ["pin", "--to-node", "a1"]])
def test_a_record_that_we_cannot_read_is_left_alone(plugin, command, record, reason):
    web = workload("Deployment", "web")
    web["metadata"]["annotations"] = {"kubectl-pool/pin": record}
    assert reason in plugin.json(*command, "deploy/web", *plugin.saved(*NODES, web), code=1).items[0]["reason"]


def planned(plugin, *objects, args=("deploy/web", "--to-pool", "b"), code=0):
    empty = [("v1", "Pod"), ("v1", "LimitRange"), ("apps/v1", "ReplicaSet")]
    return plugin.json("pin", *args, *plugin.saved(*NODES, *objects, empty=empty), code=code)


@pytest.mark.parametrize(
    ("metadata", "fields", "warning"),
    [
        ({}, {"spec": {"paused": True}}, "it is paused"),
        ({"owner": obj("Cluster", "db", api_version="example.com/v1")}, {}, "its operator may undo this"),
        ({"annotations": {"argocd.argoproj.io/tracking-id": "x"}}, {}, "Argo CD manages it"),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "x"}}, {}, "Flux manages it"),
        (
            {"labels": {"app.kubernetes.io/managed-by": "Helm"}},
            {},
            "Helm manages it, and may undo this; set the affinity in the chart's values",
        ),
        ({}, {"labels": {"pool": "a"}}, "it would be Trespassing"),
        ({}, {"schedulerName": "volcano"}, "can't tell whether it fits"),
    ],
)
def test_what_will_surprise_is_warned_of(plugin, metadata, fields, warning):
    plugin.rules(pool("a"), pool("b", lendTo=[]))
    web = workload("Deployment", "web", **fields)
    web["metadata"] = obj("Deployment", "web", namespace="default", **metadata)["metadata"]
    result = planned(plugin, web)
    [only] = result.items[0]["warnings"]
    assert warning in only
    assert warning in result.err


def test_a_pool_with_no_nodes_is_refused_unless_forced_or_only_preferred(plugin):
    plugin.rules(pool("grows"))
    web, args = workload("Deployment", "web", 0), ("deploy/web", "--to-pool", "grows")
    assert 'pool "grows" has no nodes' in planned(plugin, web, args=args, code=1).items[0]["reason"]
    assert "forced" in planned(plugin, web, args=(*args, "--force")).err
    assert "no effect" in planned(plugin, web, args=(*args, "--mode", "preferred")).err


def test_a_pin_that_needs_the_room_that_another_frees_goes_after_it(plugin):
    comer, goer = (workload("StatefulSet", name, requests={"cpu": "6"}) for name in ("comer", "goer"))
    plugin.rules(
        pool("a"), pool("b"), policy("in", "b", workloads=["sts/comer"]), policy("out", "a", workloads=["sts/goer"])
    )
    result = planned(plugin, comer, goer, pod("goer-0", "b1", owner=goer, requests={"cpu": "6"}), args=())
    assert list(result.by_name("outcome").items()) == [("goer", "Pinned"), ("comer", "Pinned")]


def test_a_cron_job_is_refused_only_if_it_could_never_run(plugin):
    plugin.rules(pool("b"))
    filler, args = pod("filler", "b1", requests={"cpu": "8"}), ("cj/nightly", "--to-pool", "b")
    assert (
        "if it ran now" in planned(plugin, filler, workload("CronJob", "nightly", requests={"cpu": "8"}), args=args).err
    )
    planned(plugin, workload("CronJob", "nightly", requests={"cpu": "9"}), args=args, code=1)


@pytest.mark.parametrize(("surge", "code"), [(0, 0), (1, 1)])
def test_a_daemon_set_that_surges_needs_room_beside_its_old_pod(plugin, surge, code):
    agent = workload(
        "DaemonSet", "agent", requests={"cpu": "5"}, spec={"updateStrategy": {"rollingUpdate": {"maxSurge": surge}}}
    )
    old = pod("agent-1", "b1", owner=agent, requests={"cpu": "5"})
    assert ("maxSurge" in planned(plugin, agent, old, args=("ds/agent", "--here"), code=code).out) == bool(surge)


def test_here_narrows_a_wider_pin_and_keeps_its_tolerations(plugin):
    flags = ("--to-node", "a1", "--to-node", "t", "--toleration", "gpu")
    db = plugin("pin", "-f", "-", *flags, stdin=json.dumps(workload("StatefulSet", "db")).encode()).json
    tainted = node("t", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    [item] = planned(plugin, tainted, db, pod("db-0", "t", owner=db), args=("sts/db", "--here")).items
    assert item["changes"] == ["require node=t in place of node=a1 or node=t"]
