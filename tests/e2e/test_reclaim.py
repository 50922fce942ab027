"""`reclaim` against the real scheduler, controllers and Eviction API."""

import json
import signal
from contextlib import contextmanager

import pytest

from tests.builders import node, obj, pod, pool, template, workload
from tests.documentation import blocks
from tests.e2e.admin import eventually
from tests.e2e.cluster import LINGER, is_unschedulable
from tests.plugin import ROOT

HOLD = "kubectl-pool/hold"
THEIRS = {"key": "theirs", "value": "x", "effect": "PreferNoSchedule"}
RECLAIM = ("reclaim", "a", "--yes", "-o", "json")


class Scene:
    """One node of 8 cores, filled by guests whose replacements have nowhere else to go."""

    def __init__(self, cluster, plugin):
        self.cluster = cluster
        self.node = cluster.create(node("a1", {"pool": "a"}, taints=[THEIRS]))
        plugin.rules(pool("a"), pool("b"))

    def guests(self, count, cpu, *, linger=False, **fields):
        guests = workload(
            "Deployment", "guest", count, labels={"app": "guest", "pool": "b"}, requests={"cpu": cpu}, **fields
        )
        template(guests)["metadata"]["annotations"] = {LINGER: ""} if linger else {}
        self.cluster.create(guests)
        self.first_guests = {each["metadata"]["uid"] for each in self.cluster.await_on("guest", count, ["a1"])}

    def owner(self, name="owner", cpu="8"):
        created = self.cluster.create(pod(name, labels={"app": name, "pool": "a"}, requests={"cpu": cpu}))
        self.cluster.await_pods(name, 1, is_unschedulable)
        return created

    def terminating(self, count):
        def found():
            pods = [each for each in self.cluster.pods("guest") if "deletionTimestamp" in each["metadata"]]
            return len(pods) == count and pods

        return eventually(found)

    def guests_left(self):
        pods = [each for each in self.cluster.pods("guest") if "deletionTimestamp" not in each["metadata"]]
        return len(self.first_guests & {each["metadata"]["uid"] for each in pods})

    def hold(self):
        current = self.cluster.admin.get(self.node)
        annotation = current["metadata"].get("annotations", {}).get(HOLD)
        assert current["spec"]["taints"] == [THEIRS, *([{"key": HOLD, "effect": "NoSchedule"}] if annotation else [])]
        return annotation and json.loads(annotation)


@pytest.fixture
def scene(cluster, plugin):
    return Scene(cluster, plugin)


def finished(process):
    out, _ = process.communicate(timeout=60)
    return process.returncode, json.loads(out)["items"]


@contextmanager
def killed_at_the_end(process):
    """Without this, a failed assertion would wait for the run's own timeout."""
    with process:
        try:
            yield process
        finally:
            process.kill()


def verdict(pod):
    """The scheduler's latest word on the pod: where it is bound, or why it is not. It is empty before the first try."""
    if node_name := pod["spec"].get("nodeName"):
        return f"bound to {node_name}"
    conditions = pod["status"].get("conditions", ())
    return next((each["message"] for each in conditions if each.get("reason") == "Unschedulable"), "")


def await_reaction(proxy):
    """The run's next list of pods shows it the present state. When it asks for another, it has acted on that one."""
    earlier = len(proxy.seen)
    eventually(lambda: sum("/pods?" in request.path for request in proxy.seen[earlier:]) >= 2)


def test_the_owner_gets_its_node_when_victims_exit_at_different_times(scene, cluster, plugin, proxy):
    scene.guests(2, "4", linger=True)
    owner = scene.owner()
    with killed_at_the_end(plugin.start(*RECLAIM, *proxy.flags, *cluster.user_with("reader", "reclaimer"))) as process:
        first, second = scene.terminating(2)
        eventually(lambda: sum(map(is_unschedulable, cluster.pods("guest"))) == 2)
        await_reaction(proxy)
        cluster.admin.delete(first)
        await_reaction(proxy)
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
    assert 'lower PriorityClass "urgent"' in plugin(*RECLAIM, code=1).items[0]["reason"]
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
    assert f"{hold['holder']} expired at 2026-01-01T00:00:00Z" in plugin("check").out
    cluster.admin.delete(victim)
    [item] = plugin(*RECLAIM, *proxy.flags).items
    assert (item["outcome"], item["victims"]) == ("Placed", [])
    patches = [json.loads(each.body) for each in proxy.seen if each.command == "PATCH"]
    assert [bool(patch["metadata"]["annotations"][HOLD]) for patch in patches] == [True, False]
    assert not scene.hold()


@pytest.mark.parametrize("sees_the_same", [True, False])
def test_two_runs_at_once_evict_once(scene, cluster, plugin, proxy, sees_the_same):
    """The second has made its plan, perhaps for another node, by the time that the first takes its hold."""
    scene.guests(2, "4", linger=True)
    other = cluster.create(
        node("a2", {"pool": "a"}), pod("bare", "a2", requests={"cpu": "8"}, annotations={LINGER: ""})
    )
    scene.owner()
    runs = []

    def let_the_first_overtake(request):
        if request.is_write and not runs:
            runs.append(plugin.start(*RECLAIM))
            scene.terminating(2)

    proxy.intercept = let_the_first_overtake
    [late] = plugin(*RECLAIM, *proxy.flags, *([] if sees_the_same else ["--allow", "bare"]), code=1).items
    assert (late["node"], late["outcome"], late["victims"]) == ("a1" if sees_the_same else "a2", "Failed", [])
    assert ("another run" in late["reason"], late["code"]) == (True, "HeldByAnotherRun")
    assert "deletionTimestamp" not in cluster.admin.get(other)["metadata"]
    for victim in scene.terminating(2):
        cluster.admin.delete(victim)
    assert finished(runs[0])[0] == 0
    assert not scene.hold()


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


def test_the_documented_cron_job_is_accepted_and_its_account_may_reclaim(scene, cluster, plugin):
    [manifest] = [block for block in blocks("yaml") if "kind: CronJob" in block]
    manifest = manifest.replace("namespace: kubectl-pool", f"namespace: {cluster.namespace}")
    cluster.kubectl("apply", "-f", ROOT / "docs" / "rbac.yaml", "-f", "-", stdin=manifest)
    cluster.kubectl("delete", "cronjob", "reclaim-gpu")
    scene.guests(1, "8")
    scene.owner()
    token = cluster.kubectl("create", "token", "reclaimer").stdout.strip()
    result = plugin(*RECLAIM, "--token", token)
    assert (result.column("outcome"), result.json["warnings"]) == (["Placed"], [])
