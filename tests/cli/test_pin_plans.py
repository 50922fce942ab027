"""Plans to pin and unpin, from saved clusters."""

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
    ("record", "reason"), [('{"version": 2}', "upgrade"), ("{", "damaged"), ('{"version": 1}', "damaged")]
)
@pytest.mark.parametrize("command", [["unpin"], ["pin", "--to-node", "a1"]])
def test_a_record_that_we_cannot_read_is_left_alone(plugin, command, record, reason):
    web = workload("Deployment", "web")
    web["metadata"]["annotations"] = {"kubectl-pool/pin": record}
    assert reason in plugin.json(*command, "deploy/web", *plugin.saved(*NODES, web), code=1).items[0]["reason"]
