"""`pin` and `unpin` with the real controllers and scheduler."""

import os
import pty

import pytest

from tests.builders import (
    PREFERRED,
    REQUIRED,
    expression,
    name_term,
    node,
    pod,
    pool,
    required,
    rule,
    template,
    term,
    workload,
)
from tests.e2e.admin import eventually
from tests.plugin import ROOT

RECORD = "kubectl-pool/pin"


def replica_sets(pods):
    return {each["metadata"]["ownerReferences"][0]["uid"] for each in pods}


@pytest.mark.unforked
def test_the_example_rules_pin_and_the_scheduler_follows_and_unpin_returns_to_the_first_replica_set(cluster, plugin):
    cluster.namespace = cluster.new_namespace("ml")
    taint = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
    cluster.create(node("cpu-1", {"node-group": "general"}), node("gpu-1", {"accelerator": "a100"}, taints=[taint]))
    before = cluster.create(workload("Deployment", "asr", 2))
    first = replica_sets(cluster.await_on("asr", 2, ["cpu-1"]))
    flags = ("--rules", ROOT / "rules", "-n", cluster.namespace)
    assert plugin.json("list", *flags).column("standing") == ["Trespassing"] * 2

    [item] = plugin.json("pin", "--yes", *flags).items
    assert (item["outcome"], item["target"], item["restarts"]) == ("Pinned", "pool/gpu", 2)
    cluster.await_on("asr", 2, ["gpu-1"])
    ranked = plugin.json("sort", *flags)
    assert (ranked.column("standing"), ranked.column("rank")) == (["Own"] * 2, [1, 2])

    assert plugin.json("unpin", "deploy/asr", "--yes", *flags).column("outcome") == ["Unpinned"]
    assert replica_sets(cluster.await_on("asr", 2, ["cpu-1"])) == first
    after = cluster.admin.get(before)
    assert after["spec"] == before["spec"]
    assert RECORD not in after["metadata"]["annotations"]


@pytest.mark.parametrize(
    ("kind", "spec", "restarts"),
    [
        ("Deployment", {}, 1),
        ("StatefulSet", {}, 1),
        ("ReplicaSet", {}, 0),
        ("ReplicationController", {}, 0),
        ("CronJob", {}, 0),
        ("Job", {"suspend": True}, 0),
    ],
)
def test_each_kind_is_pinned_once_and_restored_exactly(pools, cluster, plugin, kind, spec, restarts):
    before = cluster.create(workload(kind, "app", spec=spec, affinity=required(term(expression("zone", "In", "z2")))))
    if "Job" not in kind:
        cluster.await_pods("app", 1)
    pin = ("pin", f"{kind}/app", "--to-pool", "b", "--toleration", "spot:NoSchedule", "--yes")
    [item] = plugin.json(*pin).items
    assert (item["kind"], item["outcome"], item["restarts"]) == (kind, "Pinned", restarts)
    both = term(expression("zone", "In", "z2"), expression("pool", "In", "b"))
    assert template(cluster.admin.get(before))["spec"]["affinity"] == required(both)

    again = plugin.json(*pin, "-v", "6")
    assert again.column("outcome") == ["Unchanged"]
    assert "GET" in again.err
    assert "PATCH" not in again.err

    plugin("unpin", f"{kind}/app", "--yes")
    assert cluster.admin.get(before)["spec"] == before["spec"]


def test_a_new_target_replaces_the_old_and_a_pod_stands_for_its_workload(pools, cluster, plugin):
    web = cluster.create(workload("Deployment", "web", 2))
    [first, _] = cluster.await_pods("web", 2)
    result = plugin.json("pin", f"pod/{first['metadata']['name']}", "--to-node", "b1", "--to-node", "a2", "--yes")
    assert (result.column("kind"), result.column("name")) == (["Deployment"], ["web"])
    assert template(cluster.admin.get(web))["spec"]["affinity"] == required(name_term("a2"), name_term("b1"))
    cluster.await_on("web", 2, ["a2", "b1"])

    plugin("pin", "deploy/web", "--to-node", "a1", "--yes")
    cluster.await_on("web", 2, ["a1"])
    assert [row.split()[-1] for row in plugin("list", "-o", "wide", "--no-headers").out.splitlines()] == ["a1", "a1"]

    plugin("pin", "deploy/web", "--to-pool", "b", "--mode", "Preferred", "--yes")
    preference = {"weight": 100, "preference": term(expression("pool", "In", "b"))}
    assert template(cluster.admin.get(web))["spec"]["affinity"] == {"nodeAffinity": {PREFERRED: [preference]}}
    cluster.await_on("web", 2, ["b1", "b2"])


def test_unpin_keeps_what_the_user_changed_meanwhile(pools, cluster, plugin):
    web = cluster.create(workload("Deployment", "web", 0))
    plugin("pin", "deploy/web", "--to-pool", "a", "--toleration", "ours", "--yes")
    spec = template(cluster.admin.get(web))["spec"]
    spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0]["matchExpressions"].append(
        expression("zone", "Exists")
    )
    spec["tolerations"].append({"key": "theirs", "operator": "Exists"})
    cluster.admin.patch(web, spec={"template": {"spec": spec}})
    assert plugin.json("pin", "deploy/web", "--to-pool", "a", "--toleration", "ours").column("outcome") == ["Unchanged"]

    plugin("unpin", "--all", "--yes")
    spec = template(cluster.admin.get(web))["spec"]
    assert spec["affinity"] == required(term(expression("zone", "Exists")))
    assert spec["tolerations"] == [{"key": "theirs", "operator": "Exists"}]


def test_a_broad_policy_skips_what_it_cannot_pin_and_naming_it_is_refused(pools, cluster, plugin):
    kinds = {"web": "Deployment", "agent": "DaemonSet", "once": "Job", "manual": "StatefulSet"}
    cluster.create(pod("bare"), *(workload(kind, name) for name, kind in kinds.items()))
    cluster.await_pods("once", 1)
    plugin("pin", "sts/manual", "--to-pool", "b", "--yes")
    plugin.rules(pool("a"), pool("b"), rule("PinPolicy", "all", pods=[{"all": True}], target={"pool": "a"}))
    outcomes = plugin.json("pin", "--yes").by_name("outcome")
    assert outcomes == {"web": "Pinned"} | dict.fromkeys(["agent", "once", "bare", "manual"], "Skipped")

    refused = plugin.json("pin", "job/once", "pod/bare", "deploy/web", "--to-pool", "b", "--yes", code=1)
    assert refused.by_name("outcome") == {"once": "Refused", "bare": "Refused", "web": "Pinned"}
    assert "spec.suspend" in refused.by_name("reason")["once"]


def test_orphans_are_the_pins_that_a_policy_made_and_none_asks_for(pools, cluster, plugin):
    cluster.create(*(workload("Deployment", name, 0) for name in ("kept", "orphan", "manual")))

    def policy(*names):
        matcher = {"workloads": [f"deploy/{name}" for name in names], "where": "!(spec.affinity)"}
        plugin.rules(pool("a"), rule("PinPolicy", "p", pods=[matcher], target={"pool": "a"}))

    policy("kept", "orphan")
    assert plugin.json("pin", "--yes").by_name("outcome") == {"kept": "Pinned", "orphan": "Pinned"}
    plugin("pin", "deploy/manual", "--to-pool", "a", "--yes")
    policy("kept")
    assert plugin.json("unpin", "--orphans", "--yes").by_name("outcome") == {"orphan": "Unpinned"}


@pytest.mark.parametrize(("flags", "code"), [([], 2), (["--dry-run"], 0), (["--dry-run=server", "--yes"], 0)])
def test_without_consent_nothing_is_written(pools, cluster, plugin, flags, code):
    web = cluster.create(workload("Deployment", "web", 0))
    result = plugin.json("pin", *flags, "deploy/web", "--to-pool", "a", code=code)
    assert (result.json["dryRun"], result.column("outcome")) == (True, ["Pinned"])
    assert 'context "test"' in result.err
    assert cluster.admin.get(web)["metadata"]["generation"] == 1


def answer(plugin, args, reply, meanwhile=lambda: None):
    """Runs with a terminal on stdin, and replies to the question once `meanwhile` is done."""
    keyboard, terminal = pty.openpty()
    with plugin.start(*args, stdin=terminal) as process:
        shown = b""
        while b"[y/N]" not in shown:
            shown += (more := os.read(process.stderr.fileno(), 4096))
            assert more, shown
        meanwhile()
        os.write(keyboard, reply)
        out, _ = process.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    return process.returncode, shown.decode(), out.decode()


@pytest.mark.parametrize(("reply", "code", "generation"), [(b"y\n", 0, 2), (b"\n", 1, 1)])
def test_on_a_terminal_it_shows_the_plan_and_asks(pools, cluster, plugin, reply, code, generation):
    web = cluster.create(workload("Deployment", "web", 0))
    exit_code, shown, _ = answer(plugin, ["pin", "deploy/web", "--to-pool", "a"], reply)
    assert exit_code == code
    assert "require pool=a" in shown
    assert 'context "test"' in shown
    assert cluster.admin.get(web)["metadata"]["generation"] == generation


def test_an_edit_made_while_we_ask_is_kept(pools, cluster, plugin):
    web = cluster.create(workload("Deployment", "web", 0))
    zone = expression("zone", "In", "z1")

    def edit():
        cluster.admin.patch(web, spec={"template": {"spec": {"affinity": required(term(zone))}}})

    assert answer(plugin, ["pin", "deploy/web", "--to-pool", "a"], b"y\n", edit)[0] == 0
    assert template(cluster.admin.get(web))["spec"]["affinity"] == required(term(zone, expression("pool", "In", "a")))


def test_a_workload_replaced_while_we_ask_is_not_touched(pools, cluster, plugin):
    web = cluster.create(workload("Deployment", "web", 0))

    def replace():
        cluster.admin.delete(web)
        eventually(lambda: not cluster.admin.list("Deployment", cluster.namespace))
        cluster.create(workload("Deployment", "web", 0))

    code, _, out = answer(plugin, ["pin", "deploy/web", "--to-pool", "a"], b"y\n", replace)
    assert code == 1
    assert "deleted after the plan" in out
    assert cluster.admin.get(web)["metadata"]["generation"] == 1
