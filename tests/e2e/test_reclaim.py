"""`reclaim` against the real scheduler, controllers and Eviction API."""

import json
import signal
import threading

import pytest

from tests.builders import node, obj, pod, workload
from tests.e2e.admin import eventually
from tests.e2e.cluster import is_unschedulable
from tests.e2e.kubelets import LINGER
from tests.e2e.reclaiming import HOLD, RECLAIM, await_line, finished, held_nodes, verdict
from tests.plugin import ROOT, killed_at_the_end


def test_the_owner_gets_its_node_when_victims_exit_at_different_times(scene, cluster, plugin, proxy):
    scene.guests(2, "4", linger=True)
    owner = scene.owner()
    with killed_at_the_end(plugin.start(*RECLAIM, *proxy.flags, *cluster.user_with("reader", "reclaimer"))) as process:
        first, second = scene.terminating(2)
        eventually(lambda: sum(map(is_unschedulable, cluster.pods("guest"))) == 2)
        await_line(process, "waiting for")
        cluster.admin.delete(first)
        # The scheduler does not retry a pod that a taint kept out merely because another pod has gone.
        # So a new pod of a replacement's size makes it judge the room that is now free.
        latecomer = cluster.create(pod("latecomer", labels={"pool": "b"}, requests={"cpu": "4"}))
        assert "untolerated taint" in eventually(lambda: verdict(cluster.admin.get(latecomer)))
        cluster.admin.delete(latecomer)
        eventually(lambda: sum("untolerated taint" in verdict(each) for each in cluster.pods("guest")) == 2)
        assert scene.hold()["pods"] == [f"{cluster.namespace}/owner"]
        cluster.admin.delete(second)
        code, [item] = finished(process)
    assert (code, item["outcome"], item["node"], len(item["victims"])) == (0, "Placed", "a1", 2)
    assert not scene.hold()
    cluster.await_on("owner", 1, ["a1"])
    # Removing the taint makes the scheduler try both replacements again, and now it finds the node full.
    refused = cluster.await_pods("guest", 2, lambda each: "Insufficient cpu" in verdict(each))
    assert not any(each["status"].get("nominatedNodeName") for each in refused)
    assert cluster.admin.get(owner)["spec"]["nodeName"] == "a1"
    cluster.await_pods("guest", 2, is_unschedulable)
    events = cluster.admin.list("Event", fieldSelector="source=kubectl-pool")
    touched = {each["involvedObject"]["uid"] for each in events}
    assert touched >= {*scene.first_guests, owner["metadata"]["uid"], scene.node["metadata"]["uid"]}


def test_a_budget_of_one_with_three_candidates(scene, cluster, plugin):
    scene.guests(3, "2500m")
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "guest"}}}
    budget = cluster.create(obj("PodDisruptionBudget", "one", spec=spec))
    eventually(lambda: cluster.admin.get(budget)["status"]["disruptionsAllowed"] == 1)
    for name in ("first", "second"):
        scene.owner(name, "2500m")
    assert plugin(*RECLAIM, code=1).by_name("outcome") == {"first": "Placed", "second": "Refused"}
    cluster.await_on("first", 1, ["a1"])
    assert scene.guests_left() == 2


def test_a_higher_priority_guest_is_evicted_only_once_it_has_somewhere_to_go(scene, cluster, plugin):
    cluster.create(obj("PriorityClass", "urgent", value=100))
    scene.guests(1, "8", priorityClassName="urgent")
    owner = cluster.create(
        pod("owner", labels={"app": "owner", "pool": "a"}, requests={"cpu": "8"}, nodeSelector={"pool": "a"})
    )
    assert "give its workload another PriorityClass" in plugin(*RECLAIM, code=1).items[0]["reason"]
    assert scene.guests_left() == 1

    cluster.create(node("b1", {"pool": "b"}))
    assert plugin(*RECLAIM).items[0]["replacements"][0]["node"] == "b1"
    cluster.await_on("guest", 1, ["b1"])
    assert cluster.admin.get(owner)["spec"]["nodeName"] == "a1"


@pytest.mark.parametrize(
    ("how", "code", "reason"),
    [
        (signal.SIGINT, 130, "interrupted"),
        (signal.SIGTERM, 130, "interrupted"),
        ("timeout", 1, "timed out"),
        ("gone", 1, "pod is gone"),
    ],
)
def test_the_hold_is_released_however_the_run_ends(scene, cluster, plugin, how, code, reason):
    scene.guests(1, "8", linger=True)
    owner = scene.owner()
    with plugin.start(*RECLAIM, "--timeout", "1s" if how == "timeout" else "1m") as process:
        scene.terminating(1)
        if how == "gone":
            cluster.admin.delete(owner)
        elif how != "timeout":
            process.send_signal(how)
        exit_code, [item] = finished(process)
    assert (exit_code, item["outcome"], len(item["victims"])) == (code, "Failed", 1)
    assert reason in item["reason"]
    assert item["code"] == {"timeout": "Timeout", "gone": "Deleted"}.get(how, "Interrupted")
    assert not scene.hold()


def test_after_a_kill_the_hold_expires_and_is_reported_and_cleared(scene, cluster, plugin, proxy):
    scene.guests(1, "8", linger=True)
    scene.owner()
    with plugin.start(*RECLAIM) as process:
        [victim] = scene.terminating(1)
        first = scene.hold()["expires"]
        eventually(lambda: scene.hold()["expires"] > first)
        process.kill()
    hold = scene.hold()
    assert f"pid {process.pid}" in hold["holder"]
    assert "another run" in plugin(*RECLAIM, code=1).items[0]["reason"]
    assert "ExpiredHold" not in plugin.json("check").column("code")

    cluster.admin.patch(
        scene.node, metadata={"annotations": {HOLD: json.dumps(hold | {"expires": "2026-01-01T00:00:00Z"})}}
    )
    assert f"{hold['holder']} expired at 2026-01-01T00:00:00Z" in plugin("check", code=1).out
    cluster.admin.delete(victim)
    [item] = plugin(*RECLAIM, *proxy.flags).items
    assert (item["outcome"], item["victims"]) == ("Placed", [])
    patches = [json.loads(each.body) for each in proxy.seen if each.is_write and "/nodes/" in each.path]
    assert [bool(patch["metadata"]["annotations"][HOLD]) for patch in patches] == [True, False]
    assert not scene.hold()


@pytest.mark.parametrize("watch_lags", [True, False])
@pytest.mark.parametrize("sees_the_same", [True, False])
def test_two_runs_at_once_evict_once(scene, cluster, plugin, proxy, sees_the_same, watch_lags):
    """The second has made its plan, perhaps for another node, by the time that the first takes its hold.

    Its watch of the nodes may not have shown that hold yet, as when it may not watch and lists them now and then.
    """
    scene.guests(2, "4", linger=True)
    other = cluster.create(
        node("a2", {"pool": "a"}), pod("bare", "a2", requests={"cpu": "8"}, annotations={LINGER: ""})
    )
    scene.owner()
    runs, has_ended = [], threading.Event()

    def let_the_first_overtake(request):
        if watch_lags and request.is_watch and "/nodes" in request.path:
            has_ended.wait(60)
        elif request.is_write and "dryRun" not in request.path and not runs:
            runs.append(plugin.start(*RECLAIM))
            scene.terminating(2)

    proxy.intercept = let_the_first_overtake
    try:
        [late] = plugin(*RECLAIM, *proxy.flags, *([] if sees_the_same else ["--allow", "bare"]), code=1).items
    finally:
        has_ended.set()
    assert (late["node"], late["outcome"], late["victims"]) == ("a1" if sees_the_same else "a2", "Failed", [])
    assert ("another run" in late["reason"], late["code"]) == (True, "HeldByAnotherRun")
    assert "deletionTimestamp" not in cluster.admin.get(other)["metadata"]
    for victim in scene.terminating(2):
        cluster.admin.delete(victim)
    assert finished(runs[0])[0] == 0
    assert not scene.hold()


def test_a_run_that_has_made_room_uses_it_though_another_holds_a_node_for_the_pod_by_then(scene, cluster, plugin):
    scene.guests(1, "8", linger=True)
    scene.owner()
    with killed_at_the_end(plugin.start(*RECLAIM)) as process:
        [victim] = scene.terminating(1)
        theirs = node("a2", {"pool": "a"}, taints=[{"key": HOLD, "effect": "NoSchedule"}])
        theirs["metadata"]["annotations"] = {HOLD: json.dumps(scene.hold() | {"run": "another"})}
        cluster.create(theirs)
        cluster.admin.delete(victim)
        code, [item] = finished(process)
    assert (code, item["outcome"], item["node"]) == (0, "Placed", "a1")


@pytest.mark.parametrize("fault", ["refusal", "change"])
def test_a_step_that_fails_does_not_stop_the_next(scene, cluster, plugin, proxy, fault):
    scene.guests(2, "4")
    for name in ("first", "second"):
        scene.owner(name, "4")
    victim = plugin(*RECLAIM, "--dry-run=server").items[0]["victims"][0].partition("/")[2]
    assert scene.guests_left() == 2

    def intercept(request):
        if fault == "change" and request.is_write and "/nodes/" in request.path and scene.guests_left() == 2:
            cluster.kubectl("annotate", "--overwrite", "pod", victim, "karpenter.sh/do-not-disrupt=true")
        return (
            request.is_write
            and f"{victim}/eviction" in request.path
            and request.reply(429, {"message": "a budget says no"})
        )

    proxy.intercept = intercept
    first, second = plugin(*RECLAIM, *proxy.flags, code=1).items
    assert (first["outcome"], first["victims"], second["outcome"]) == ("Failed", [], "Placed")
    assert ("a budget says no" if fault == "refusal" else "has changed") in first["reason"]
    assert first["code"] == ("ServerRefused" if fault == "refusal" else "DoNotDisrupt")
    assert (scene.guests_left(), scene.hold()) == (1, None)


def test_nothing_is_evicted_with_a_role_that_may_not_patch_pods(scene, cluster, plugin):
    scene.guests(1, "8")
    scene.owner()
    released = (ROOT / "tests" / "compat" / "v1" / "rbac.yaml").read_text().replace("kubectl-pool-", "kubectl-pool-v1-")
    cluster.kubectl("apply", "-f", "-", stdin=released)
    result = plugin(*RECLAIM, *cluster.user_with("v1-reader", "v1-reclaimer"), code=1)
    assert (result.column("code"), result.json["partial"], scene.guests_left()) == (["ServerRefused"], [], 1)
    assert "let you patch pods" in result.items[0]["reason"]
    result = plugin(*RECLAIM, *cluster.user_with("v1-reader", "reclaimer"))
    assert (result.column("outcome"), result.json["partial"]) == (["Placed"], [])
    assert "which namespaces the admission policies exempt" in " ".join(result.json["warnings"])


def test_the_scheduler_has_the_last_word(scene, cluster, plugin, proxy):
    """A pod that tolerates the hold takes the room just before the owner is released."""
    scene.guests(1, "8")
    owner = scene.owner()

    def take_the_room(request):
        if request.is_write and request.path.partition("?")[0].endswith("/pods/owner"):
            cluster.create(pod("intruder", "a1", requests={"cpu": "8"}))
            eventually(
                lambda: cluster.admin.get(pod("intruder", namespace=cluster.namespace))["status"]["phase"] == "Running"
            )

    proxy.intercept = take_the_room
    [item] = plugin(*RECLAIM, *proxy.flags, "--timeout=3s", code=1).items
    assert (item["code"], "it says: " in item["reason"]) == ("NotScheduled", True)
    assert ("nodeName" in cluster.admin.get(owner)["spec"], scene.hold()) == (False, None)


def test_the_cluster_is_listed_once_and_a_node_is_held_only_for_its_own_step(scene, cluster, plugin, proxy):
    cluster.create(*(node(name, {"pool": "a"}) for name in ("a2", "a3")))
    cluster.create(workload("Deployment", "guest", 3, labels={"app": "guest", "pool": "b"}, requests={"cpu": "8"}))
    cluster.await_pods("guest", 3)
    for index in range(3):
        scene.owner(f"owner-{index}")
    held = []
    proxy.intercept = lambda request: (
        request.is_write and "/eviction" in request.path and held.append(held_nodes(cluster))
    )
    nodes = plugin(*RECLAIM, *proxy.flags).column("node")
    assert held == [[name] for name in nodes]
    lists = [each.path for each in proxy.seen if each.path.startswith("/api/v1/pods?") and not each.is_watch]
    assert sum("fieldSelector" not in path for path in lists) == 1


def test_replacements_do_not_take_the_free_room_that_a_later_step_counts_on(scene, cluster, plugin):
    scene.guests(2, "4")
    cluster.create(node("a2", {"pool": "a"}), workload("ReplicaSet", "half", requests={"cpu": "4"}))
    cluster.await_on("half", 1, ["a2"])
    for name, host in (("first", "a1"), ("second", "a2")):
        fields = {"labels": {"app": name, "pool": "a"}, "nodeSelector": {"kubernetes.io/hostname": host}}
        cluster.create(pod(name, requests={"cpu": "8"}, **fields))
        cluster.await_pods(name, 1, is_unschedulable)
    assert plugin(*RECLAIM).by_name("node") == {"first": "a1", "second": "a2"}
