"""`admit`, run once, and the ways out of a queue, on a real control plane."""

import json
from datetime import datetime, timedelta

import pytest

from tests.builders import expression, node, pod, pool, required, term
from tests.devices import GPUS, claim_template, device_class, from_template, resource_slice, wanting
from tests.e2e.admin import eventually
from tests.e2e.enforcing import MUTATE, enforcing, needs_mutating_policies
from tests.e2e.queueing import ADMIT, is_gated, is_running, told
from tests.e2e.reclaiming import held_nodes
from tests.plugin import ROOT
from tests.queues import GATED, OF_A, gpu_nodes, queued_pool, waiting
from tests.teams import GPU

MINUTE = timedelta(minutes=1)


@pytest.mark.unforked
def test_two_gangs_that_each_need_the_pool_take_turns(teams, cluster, plugin):
    teams.set_up(2)
    teams.submit("red", 2, 8)
    teams.submit("blue", 2, 8)
    for flag in ("--dry-run", "--dry-run=server"):
        assert plugin.json("admit", flag).column("outcome") == ["Admitted"] * 2 + ["Waiting"] * 2
    assert all(map(is_gated, cluster.pods())) and not held_nodes(cluster)

    result = plugin.json(*ADMIT)
    first, second = (result.items[index]["gang"].removeprefix("job/") for index in (0, 2))
    pods = cluster.await_pods(first, 2)
    assert {each["metadata"]["name"]: each["spec"]["nodeName"] for each in pods}.items() <= result.by_name(
        "node"
    ).items()
    assert teams.await_told(second, "NoRoom").startswith('Position 1 in the queue of pool "a": it needs 16')
    assert not held_nodes(cluster)

    teams.finish(first)
    plugin(*ADMIT)
    assert not any(map(told, cluster.await_pods(second, 2)))
    assert "No pod is behind the gate" in plugin(*ADMIT).err


@needs_mutating_policies
def test_under_the_policies_the_documented_roles_are_enough_and_the_limit_holds(teams, cluster, plugin):
    teams.set_up(2, red=(4, 6))
    admitter, reader = cluster.user_with("reader", "admitter"), cluster.user_with("reader", "reclaimer")
    own = {"affinity": required(term(expression("pool", "Exists")), term(expression("zone", "Exists")))}
    with enforcing(cluster, plugin, *MUTATE, "--action=deny"):
        teams.submit("red", 5, 2, is_gang=False, schedulingGates=[], **own)
        refused = plugin.json(*ADMIT, *reader, code=1)
        assert refused.column("code") == ["ServerRefused"] * 3 + ["OverLimit"] * 2
        result = plugin.json(*ADMIT, *admitter)
        assert (result.json["partial"], result.json["warnings"]) == ([], [])
        eventually(lambda: sum(map(is_running, cluster.pods())) == 3)
        assert teams.gpus_of("red") == 6


def test_devices_of_resource_claims_are_admitted_to_where_the_scheduler_finds_them(cluster, plugin):
    plugin.rules(pool("a", queue={"resources": [GPUS]}))
    cluster.create(node("a0", OF_A), node("a1", OF_A), device_class(), resource_slice("a0", 2), resource_slice("a1", 3))
    for name, count in (("p", 3), ("q", 2), ("r", 1)):
        cluster.create(
            claim_template(name, wanting(count)), waiting(name, 0, labels=OF_A | {"app": name}, **from_template(name))
        )
    eventually(lambda: all(each["status"].get("resourceClaimStatuses") for each in cluster.pods()))
    assert plugin.json(*ADMIT).by_name("node") == {"p": "a1", "q": "a0", "r": None}
    assert cluster.await_on("p", 1, ["a1"]) and cluster.await_on("q", 1, ["a0"])


def test_a_pod_that_is_let_go_to_a_pool_with_no_queue_stays_off_the_queued_one(cluster, plugin):
    plugin.rules(queued_pool(), pool("b"))
    cluster.create(
        *gpu_nodes(1), node("b0", {"pool": "b"}, {GPU: 2}), waiting("p", 2, labels={"app": "p", "pool": "b"})
    )
    assert plugin.json(*ADMIT).column("pool") == [None]
    cluster.await_on("p", 1, ["b0"])


def test_a_pod_that_takes_the_room_before_the_hold_leaves_the_job_gated(teams, cluster, plugin, proxy):
    teams.set_up(1)
    teams.submit("red", 1, 1, requests={GPU: 1, "cpu": 6})

    def take_the_room(exchange):
        if exchange.is_write and "/nodes/" in exchange.path and len(cluster.pods()) == 1:
            cluster.create(pod("other", "a0", requests={"cpu": 6}))

    proxy.intercept = take_the_room
    [item] = plugin.json(*ADMIT, *proxy.flags, code=1).items
    assert (item["code"], item["reason"]) == ("ChangedSincePlan", "another pod has taken its room on a0")
    assert teams.await_gated("red", 1) and not held_nodes(cluster)


def test_a_run_that_fails_between_two_pods_of_a_gang_is_finished_by_the_next(teams, cluster, plugin, proxy):
    teams.set_up(2)
    teams.submit("red", 2, 8)
    writes = []

    def refuse_the_second(exchange):
        if exchange.is_write and b"schedulingGates" in exchange.body:
            writes.append(exchange)
            return len(writes) > 1 and exchange.reply(403, {"kind": "Status", "message": "no"})
        return False

    proxy.intercept = refuse_the_second
    plugin(*ADMIT, *proxy.flags, code=1)
    assert sorted(map(is_gated, cluster.pods("red"))) == [False, True]
    teams.submit("blue", 1, 8)
    assert [item["outcome"] for item in plugin.json(*ADMIT).items if item["gang"]] == ["Admitted"]
    assert cluster.await_pods("red", 2) and teams.await_gated("blue", 1)


def test_a_user_with_rights_in_one_namespace_learns_the_position_the_cause_and_the_start(teams, cluster, plugin):
    teams.set_up(1)
    teams.submit("red", 1, 8, activeDeadlineSeconds=3600)
    plugin(*ADMIT)
    teams.submit("blue", 1, 8)
    user = cluster.user_with(namespaced=["reader"])
    plugin(*ADMIT)
    [whole] = plugin.json("queue").items
    for has_rules in (True, False):
        [item] = plugin.json("queue", *user).items
        assert (item["name"], item["position"], item["cause"]) == ("job/blue", 1, "NoRoom")
        assert abs(datetime.fromisoformat(item["startsBy"]) - datetime.fromisoformat(whole["startsBy"])) < MINUTE
        [item] = plugin.json("explain", "job/blue", *user).items
        assert item["cause"] == "Queued" and "position 1 in the queue of pool a" in item["verdict"]
        assert "it starts by" in item["verdict"]
        if has_rules:
            (plugin.folder / "rules").rename(plugin.folder / "elsewhere")


def test_explain_says_when_nothing_is_admitting(teams, cluster, plugin, admitting):
    teams.set_up(1)
    teams.submit("red", 1, 9)
    explain = "explain", "job/red", f"--state-namespace={cluster.namespace}"
    assert "nothing is admitting" in plugin(*explain).out.replace("\n", " ")
    with admitting() as copy:
        eventually(lambda: "nothing is admitting" not in plugin.json(*explain).out)
        copy.stop()
    assert "nothing is admitting" in plugin.json(*explain).out


def test_removing_the_queue_lets_its_pods_go(teams, cluster, plugin):
    teams.set_up(1)
    teams.submit("red", 2, 8)
    plugin(*ADMIT)
    teams.rules(pool("a"))
    assert plugin.json(*ADMIT).column("outcome") == ["Admitted"] * 2
    assert not any(is_gated(each) or told(each) for each in cluster.pods())


def test_force_needs_no_rules_and_leaves_the_gates_of_others(teams, cluster, plugin):
    teams.set_up(1)
    teams.submit("red", 2, 8)
    teams.submit("blue", 1, 1, schedulingGates=[{"name": "other"}, *GATED["schedulingGates"]])
    (plugin.folder / "rules" / "rules.json").write_text("{")
    assert len(plugin.json(*ADMIT, "--force", "job/red").items) == 2
    assert not any(map(is_gated, cluster.pods("red"))) and len(cluster.pods("blue")[0]["spec"]["schedulingGates"]) == 2
    plugin(*ADMIT, "--force", "--all")
    assert cluster.pods("blue")[0]["spec"]["schedulingGates"] == [{"name": "other"}]


@needs_mutating_policies
def test_the_documented_way_to_turn_it_all_off_leaves_no_pod_gated(teams, cluster, plugin, no_policies_left):
    teams.set_up(1)
    plugin("enforce", "--apply", "--yes", "--mutate", "--action=deny")
    teams.submit("red", 3, 8, schedulingGates=[])
    teams.await_gated("red", 3)
    ungated = pod("p", namespace=cluster.namespace, requests={GPU: 1})
    page = (ROOT / "docs" / "enforcing.md").read_text()
    delete, release = (line.split()[1:] for line in page.split("```sh\n")[1].splitlines()[:2])
    cluster.kubectl(*delete, check=False)
    eventually(lambda: not is_gated(cluster.admin.create(ungated, dryRun="All")))
    plugin(*release[1:], "--yes")
    assert "kubectl-pool/queue" not in json.dumps([each["spec"] for each in cluster.pods()])
