"""What `reclaim --watch` does for the pods that wait."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.builders import node, obj, pod, pool, template, workload
from tests.e2e.admin import eventually
from tests.e2e.cluster import is_unschedulable
from tests.e2e.enforcing import enforcing
from tests.e2e.kubelets import LINGER
from tests.e2e.reclaiming import held_nodes
from tests.e2e.resident import Copy, state_object
from tests.plugin import ROOT
from tests.teams import team

NO_GRACE = "--grace-period=0"


def logged_at(line):
    return datetime.fromisoformat(line.split()[0])


def test_it_waits_for_the_grace_period_keeps_to_its_cap_and_logs_each_act_once(scene, cluster, watching):
    scene.guests(2, "4")
    with watching("c", "a", "--grace-period=3s", "--max-evictions-per-hour=1") as copy:
        copy.await_line('now the leader of pool "a"')
        created = datetime.fromisoformat(scene.owner("first", "4")["metadata"]["creationTimestamp"])
        assert (logged_at(copy.await_line("evicted")) - created).total_seconds() >= 3
        copy.await_line(f"placed {cluster.namespace}/first on a1")

        scene.owner("second", "4")
        assert "1 of the 1 for an hour" in copy.await_line(f"refused {cluster.namespace}/second: EvictionLimit")
        scene.owner("third", "9")
        copy.await_line("NoRoom")
        assert copy.stop() == 130
    assert [len(copy.said(each)) for each in ("evicted", "placed", "EvictionLimit")] == [1, 1, 1]
    assert (scene.guests_left(), scene.hold()) == (1, None)


def test_it_leaves_alone_what_has_failed_even_after_a_restart_and_goes_on_with_the_rest(
    scene, cluster, watching, proxy
):
    scene.guests(2, "4")
    scene.owner("first", "4")
    proxy.intercept = lambda r: r.is_write and "/eviction" in r.path and r.reply(429, {"message": "a budget says no"})
    with watching("a", NO_GRACE, *proxy.flags) as copy:
        assert "ServerRefused" in copy.await_line("failed")
        copy.await_line("pod/first alone for 60 s")
        copy.stop()
    scene.owner("second", "4")
    with watching("a", NO_GRACE) as copy:
        assert f"{cluster.namespace}/second" in copy.await_line("placed")
    assert "nodeName" not in cluster.pods("first")[0]["spec"]


def slow_guest(cluster, name, node_name, cpu):
    """Its pod takes an hour to go, and its replacement can go nowhere else."""
    selector = {"kubernetes.io/hostname": node_name}
    guest = workload(
        "Deployment", name, labels={"app": name, "pool": "b"}, requests={"cpu": cpu}, nodeSelector=selector
    )
    template(guest)["spec"]["terminationGracePeriodSeconds"] = 3600
    template(guest)["metadata"]["annotations"] = {LINGER: ""}
    cluster.create(guest)
    return cluster.await_on(name, 1, [node_name])[0]


def test_a_slow_victim_holds_up_no_other_node_and_no_pod_that_fits_beside_its_successor(scene, cluster, watching):
    slow_guest(cluster, "slow", "a1", "5")
    cluster.create(node("c1", {"pool": "c"}))
    quick = workload("Deployment", "quick", labels={"app": "quick"}, requests={"cpu": "8"}, nodeSelector={"pool": "c"})
    cluster.create(quick)
    cluster.await_on("quick", 1, ["c1"])
    scene.owner("large", "6")
    with watching("a", "c", NO_GRACE) as copy:
        copy.await_line("evicted")
        cluster.create(pod("other", labels={"app": "other", "pool": "c"}, requests={"cpu": "8"}))
        cluster.await_on("other", 1, ["c1"])

        # Three cores are free now, but only two will be once the large pod is there.
        for name, cpu in (("too-large", "3"), ("small", "2")):
            cluster.create(pod(name, labels={"app": name}, requests={"cpu": cpu}))
        cluster.await_on("small", 1, ["a1"])
        assert scene.hold()["pods"] == [f"{cluster.namespace}/large"]
        cluster.admin.delete(next(each for each in cluster.pods("slow") if "nodeName" in each["spec"]))
        cluster.await_on("large", 1, ["a1"])
        eventually(lambda: not held_nodes(cluster))
    assert (len(copy.said("evicted")), "nodeName" in cluster.pods("too-large")[0]["spec"]) == (2, False)


def test_a_pod_does_not_wait_for_its_victim_once_other_room_has_come_free(scene, cluster, watching):
    slow_guest(cluster, "slow", "a1", "4")
    own = cluster.create(pod("own", labels={"app": "own", "pool": "a"}, requests={"cpu": "4"}))
    cluster.await_on("own", 1, ["a1"])
    scene.owner("next", "4")
    with watching("a", NO_GRACE) as copy:
        copy.await_line("evicted")
        cluster.admin.delete(own)
        cluster.await_on("next", 1, ["a1"])
        eventually(lambda: not held_nodes(cluster))


def test_a_victim_that_outstays_its_deadline_fails_the_step(scene, cluster, watching):
    scene.guests(1, "8", linger=True, terminationGracePeriodSeconds=1)
    scene.owner()
    with watching("a", NO_GRACE, "--timeout=1s") as copy:
        assert "Timeout: timed out waiting for" in copy.await_line("failed")
        eventually(lambda: not scene.hold())


def test_the_cap_is_kept_for_the_job_that_is_first_in_any_pool(scene, cluster, watching):
    scene.guests(4, "2")
    cluster.create(node("c1", {"pool": "c"}))
    cluster.create(
        workload("Deployment", "far", labels={"app": "far"}, requests={"cpu": "8"}, nodeSelector={"pool": "c"})
    )
    cluster.await_on("far", 1, ["c1"])
    with watching("a", "c", NO_GRACE, "--max-evictions-per-hour=3") as copy:
        scene.owner("early", "2")
        copy.await_line("placed")
        large = scene.owner("large", "6")
        assert "--max-evictions-per-hour" in copy.await_line(
            "/large: EvictionLimit: it needs 3 evictions, and 1 of the 3"
        )
        scene.owner("small", "2")
        cluster.create(pod("far-owner", labels={"pool": "c"}, requests={"cpu": "8"}))
        for name in ("small", "far-owner"):
            assert f"kept for {cluster.namespace}/pod/large" in copy.await_line(f"/{name}: EvictionLimit")
        assert len(copy.said("evicted")) == 1

        cluster.admin.delete(large)
        copy.await_line("placed", count=3)


def test_the_job_that_is_first_is_served_once_the_hour_has_freed_enough_evictions(scene, cluster, watching):
    scene.guests(4, "2")
    scene.owner("large", "6")
    ago = datetime.now(UTC) - timedelta(minutes=59, seconds=52)
    earlier = {"pool": "a", "namespace": "x", "name": "x", "uid": "x", "time": ago.isoformat()}
    state = json.dumps({"version": 1, "evictions": [earlier]})
    cluster.create(state_object(cluster.namespace) | {"data": {"state.json": state}})
    with watching("a", NO_GRACE, "--max-evictions-per-hour=3") as copy:
        assert logged_at(copy.await_line("evicted")) >= ago.replace(microsecond=0) + timedelta(hours=1)
        cluster.await_on("large", 1, ["a1"])


def test_it_follows_its_rules_as_a_mounted_config_map_swaps_them(scene, cluster, plugin, watching):
    mounted, versions = plugin.folder / "mounted", iter(range(9))

    def mount(text):
        (folder := mounted / f"..{next(versions)}").mkdir(parents=True)
        (folder / "rules.yaml").write_text(text)
        (mounted / "..new").symlink_to(folder.name)
        (mounted / "..new").replace(mounted / "..data")

    scene.guests(2, "4")
    mount(json.dumps(pool("a")))
    (mounted / "rules.yaml").symlink_to("..data/rules.yaml")
    with watching("a", NO_GRACE, "--rules=mounted", "--listen=127.0.0.1:0") as copy:
        copy.await_line("now the leader")
        mount(json.dumps(pool("a", reclaim="Never")))
        copy.await_line("took up the changed rules", timeout=10)
        scene.owner("first", "4")
        copy.await_line("/first: ReclaimNever")
        mount(json.dumps(pool("a")))
        copy.await_line("placed")

        mount(json.dumps(pool("a", lendsTo=[])))
        assert "lendsTo" in copy.await_line("evicting nothing until the rules load again")
        scene.owner("second", "4")
        copy.await_line("/second: EvictionsSuspended")
        assert (scene.guests_left(), copy.get("/readyz").status, copy.get("/healthz").status) == (1, 503, 200)
        mount(json.dumps(pool("b")))
        copy.await_line('the rules no longer have a pool "a"')
        mount(json.dumps(pool("a")))
        cluster.await_on("second", 1, ["a1"])


def test_a_victims_owner_learns_what_happened_with_rights_in_one_namespace(scene, cluster, plugin, watching):
    theirs = cluster.new_namespace()
    plugin.rules(pool("a"), team("vision", pods=[{"namespaces": [theirs]}], shares=[]))
    cluster.create(workload("Job", "x", labels={"app": "x"}, requests={"cpu": "8"}))
    [victim] = cluster.await_on("x", 1, ["a1"])
    cluster.create(pod("secret-project", namespace=theirs, labels={"pool": "a"}, requests={"cpu": "8"}))
    cluster.create(workload("Deployment", "huge", 2, labels={"app": "huge", "pool": "a"}, requests={"cpu": "9"}))
    cluster.await_pods("huge", 2, is_unschedulable)
    with watching("a", NO_GRACE) as copy:
        copy.await_line("placed")
    user = cluster.user_with(namespaced=["reader"])
    [event] = plugin.json("explain", "job/x", *user).items[0]["reclaimed"]
    assert event["message"].startswith(
        f'Evicted pod {victim["metadata"]["name"]} from a1 to make room for a pod of team "vision" in pool "a"'
    )
    assert f"Reclaimed:  {event['time']}: Evicted pod" in plugin("explain", "job/x", *user).out
    refusals = cluster.admin.list("Event", cluster.namespace, fieldSelector="reason=ReclaimRefused")
    assert sorted((each["involvedObject"]["kind"], "NoRoom" in each["message"]) for each in refusals) == [
        ("Deployment", True),
        ("ReplicaSet", True),
    ]


def test_the_listener_serves_probes_and_metrics_and_nothing_else(scene, watching):
    scene.guests(2, "4")
    scene.owner("first", "4")
    scene.owner("huge", "9")
    with watching("a", NO_GRACE, "--listen=127.0.0.1:0") as copy:
        copy.await_line("placed")
        eventually(lambda: copy.metric("own", pool="a", resource="cpu") == 4)
        assert [copy.metric(name, pool="a") for name in ("leader", "evictions_total", "waiting_pods")] == [1, 1, 1]
        assert (copy.metric("refusals_total", code="NoRoom"), copy.metric("evictions_left")) == (1, 29)
        assert 0 < copy.metric("longest_wait_seconds", pool="a") < 600 and copy.metric("cycle_seconds_total") > 0
        paths = "/healthz", "/readyz", "/", "/metrics/x", "/rules"
        assert [copy.get(path).status for path in paths] == [200, 200, 404, 404, 404]
        assert copy.get("/metrics", "POST").status == 501


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["a", "--watch"], "needs --yes"),
        (["a", "b", "--yes"], "name one pool"),
        (["a", "--grace-period=1s", "--listen=:1"], "--grace-period and --listen need --watch"),
        (["a", "--watch", "--yes", "--dry-run"], "does not go with --dry-run"),
        (["a", "--watch", "--yes", "--listen=8080"], "is not ADDRESS:PORT"),
    ],
)
def test_flags_that_do_not_go_together(scene, plugin, flags, message):
    assert message in plugin("reclaim", *flags, code=2).err


def test_the_kustomization_runs_under_any_rules_and_its_account_may_do_all_that_its_command_does(cluster, plugin):
    plugin.rules(pool("a", pods=[{"namespaces": ["*"]}], borrowFrom=[]))
    with enforcing(cluster, plugin, "--action=deny"):
        assert cluster.kubectl("apply", "-k", ROOT / "deploy").stderr == ""
        # So they pass the restricted standard too.
        made, _ = eventually(lambda: len(pods := cluster.admin.list("Pod", "kubectl-pool")) == 2 and pods)
    cluster.kubectl("delete", "deploy/reclaim", "-n", "kubectl-pool", "--cascade=foreground")
    rules = obj("ConfigMap", made["spec"]["volumes"][0]["configMap"]["name"], namespace="kubectl-pool")
    (plugin.folder / "mounted.yaml").write_text(cluster.admin.get(rules)["data"]["rules.yaml"])
    token = cluster.kubectl("create", "token", made["spec"]["serviceAccountName"], "-n", "kubectl-pool").stdout.strip()

    cluster.create(node("g1", {"pool": "gpu"}), workload("Deployment", "guest", requests={"cpu": "8"}))
    cluster.await_pods("guest", 1)
    cluster.create(pod("owner", labels={"app": "owner", "pool": "gpu"}, requests={"cpu": "8"}))
    [container] = made["spec"]["containers"]
    args = *container["args"], NO_GRACE, "--listen=127.0.0.1:0", "--token", token
    with Copy(plugin, *args, env={"KUBECTL_POOL_RULES": "mounted.yaml"}) as copy:
        copy.await_line("placed")
        eventually(lambda: not held_nodes(cluster))
        assert [
            copy.get(container[f"{each}Probe"]["httpGet"]["path"]).status for each in ("liveness", "readiness")
        ] == [200] * 2
        copy.stop()
    assert re.findall("warning.*|error.*", copy.log) == []
