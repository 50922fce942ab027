"""Several copies of the process that stays running: who acts, and what outlasts a copy."""

import json
import random
import threading
import time
from base64 import b64decode
from datetime import UTC, datetime, timedelta

from kubectl_pool.cluster.connection import kubeconfig
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.state import StateStore
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.model.state import PoolDay
from tests.builders import node, pod, pool
from tests.e2e.admin import eventually
from tests.e2e.resident import Copy, state_object, stored_state
from tests.plugin import ROOT
from tests.teams import team

NO_GRACE, GPU = "--grace-period=0", "nvidia.com/gpu"


def test_the_cap_outlasts_restarts(scene, watching):
    scene.guests(4, "2")
    for run in range(3):
        scene.owner(f"owner-{run}", "2")
        with watching("a", NO_GRACE, "--max-evictions-per-hour=2") as copy:
            copy.await_line("placed" if run < 2 else "EvictionLimit")
            copy.stop()
    assert scene.guests_left() == 2


def test_each_next_leader_finishes_the_job_with_no_second_eviction(scene, cluster, watching):
    scene.guests(2, "4", linger=True)
    with watching("a", NO_GRACE) as first:
        first.await_line("now the leader")
        with watching("a", NO_GRACE) as second:
            second.await_line("standing by")
            scene.owner("owner", "4")
            [victim] = scene.terminating(1)
            first.stop()
            second.await_line("now the leader", timeout=5)  # a Lease that was not given up would last 15 s
            assert (len(first.said("left the holds on a1 to the next leader")), bool(scene.hold())) == (1, True)
            with watching("a", NO_GRACE) as third:
                third.await_line("standing by")
                second.kill()
                cluster.admin.delete(victim)
                third.await_line(f"placed {cluster.namespace}/owner")
                eventually(lambda: not scene.hold())
    assert [len(each.said("evicted")) for each in (first, second, third)] == [1, 0, 0]
    assert scene.guests_left() == 1


def test_a_copy_that_stops_with_no_successor_releases_its_holds(scene, watching):
    scene.guests(1, "8", linger=True)
    scene.owner()
    with watching("a", NO_GRACE) as copy:
        copy.await_line("evicted")
        assert (copy.stop(), scene.hold()) == (130, None)


def test_a_leader_whose_server_stalls_writes_nothing_once_another_may_lead(scene, cluster, watching, proxy):
    """It is stalled just before it evicts, with its checks done and the eviction counted."""
    scene.guests(2, "4")
    is_stalled, is_over, sent_late = threading.Event(), threading.Event(), []

    def intercept(request):
        if is_over.is_set():
            sent_late.extend([request.path] * request.is_write)
        elif is_stalled.is_set():
            is_over.wait(90)
        elif request.command == "PUT" and b'\\"uid' in request.body:
            is_stalled.set()

    proxy.intercept = intercept
    with watching("a", NO_GRACE, *proxy.flags) as stalled:
        stalled.await_line("now the leader")
        with watching("a", NO_GRACE) as other:
            other.await_line("standing by")
            scene.owner("owner", "4")
            other.await_line("now the leader")
            is_over.set()
            stalled.await_line("no longer the leader")
            other.await_line("placed")
    assert (sent_late, len(other.said("evicted")), scene.guests_left()) == ([], 1, 1)
    assert len(stored_state(cluster)["evictions"]) == 1


def test_nothing_is_evicted_while_the_state_cannot_be_read_or_written(scene, cluster, watching, proxy):
    scene.guests(1, "8")
    scene.owner()
    later = cluster.create(state_object(cluster.namespace) | {"data": {"state.json": '{"version": 99}'}})
    proxy.intercept = lambda r: r.is_write and "/configmaps" in r.path and r.reply(403, {"message": "over quota"})
    with watching("a", NO_GRACE, *proxy.flags) as copy:
        assert "is damaged, or is of a later release" in copy.await_line("evicting nothing")
        copy.await_line("/owner: EvictionsSuspended")
        assert cluster.admin.get(later)["data"] == later["data"]
        cluster.admin.delete(later)
        copy.await_line("evicting nothing, since the state can't be kept: over quota")
        assert (scene.guests_left(), scene.hold()) == (1, None)
        proxy.intercept = lambda _: False
        copy.await_line("placed")


def test_it_names_the_rights_that_it_lacks_and_the_namespace_that_it_may_not_create(scene, cluster, plugin):
    watch = "reclaim", "a", "--watch", "--yes"
    said = plugin(*watch, *cluster.user_with("reader", "reclaimer"), code=2).err
    assert 'namespace "kubectl-pool": get, create and update leases.coordination.k8s.io; create and update conf' in said

    absent = f"--state-namespace={cluster.namespace}-state"
    assert "does not exist" in plugin(*watch, absent, *cluster.user_with("reader", "reclaimer", "leader"), code=2).err
    with Copy(plugin, *watch, absent) as copy:
        copy.await_line("now the leader")


def test_any_name_of_a_pool_gets_a_lease(plugin, watching):
    plugin.rules(pool("A_100"), pool("a-100"))
    with watching("A_100", "a-100") as copy:
        copy.await_line("now the leader", count=2)


def test_usage_gives_the_hours_that_were_recorded_and_says_when_none_were(cluster, plugin, watching):
    plugin.rules(pool("a"), pool("b"), team("vision", pods=[{"namespaces": [cluster.namespace]}], shares=[]))
    cluster.create(node("a1", {"pool": "a"}, allocatable={GPU: "8"}), node("b1", {"pool": "b"}))
    train = cluster.create(pod("train", "a1", requests={GPU: "4"}))
    cluster.create(pod("web", "b1", requests={"cpu": "1"}))
    since = "usage", "--since=30d", f"--state-namespace={cluster.namespace}"
    assert "nothing has been recorded" in plugin(*since, code=2).err
    with watching("a") as copy:
        copy.await_line("now the leader")
        time.sleep(4)
        copy.stop()
    cluster.admin.delete(train)

    result = plugin.json(*since)
    of_a, of_b = result.items
    period = (datetime.fromisoformat(result.json["time"]) - datetime.fromisoformat(of_a["since"])).total_seconds()
    recorded = of_b["unrecordedSeconds"] - of_a["unrecordedSeconds"]
    assert 30 * 86400 <= period < 31 * 86400 and abs(of_b["unrecordedSeconds"] - period) < 30 and recorded >= 1
    assert (of_a["group"], of_a["requests"]) == ("vision", {}) and abs(of_a["hours"][GPU] * 3600 / 4 - recorded) <= 1
    assert (of_b["hours"], of_b["unknown"]) == (None, ["hours"])
    table = plugin(*since, "--resource", GPU)
    assert "HOURS" in table.out and 'nothing was recorded of pool "a" for' in table.err


def test_the_state_stays_small_with_200_teams_in_three_pools_and_keeps_over_a_month(cluster):
    live = LiveCluster(kubeconfig.connection_for(kubeconfig.Overrides(str(cluster.kubeconfig))))
    store, pick, today = StateStore(live, cluster.namespace), random.Random(1), datetime.now(UTC).date()
    teams = ["".join(pick.choices("abcdefghijklmnopqrstuvwxyz-", k=12)) for _ in range(200)]

    def record():
        hours = {
            name: {GPU: pick.uniform(0, 999), "cpu": pick.uniform(0, 9e3), "memory": pick.uniform(0, 1e14)}
            for name in teams
        }
        return PoolDay(86400, hours)

    days = {today - timedelta(days=age): {name: record() for name in "abc"} for age in range(90)}
    store.update(Writer(live), lambda _: None, days)
    stored = cluster.admin.get(state_object(cluster.namespace))
    assert (
        sum(len(b64decode(each)) for each in stored["binaryData"].values()) < 2**19
        and 31 < len(stored["binaryData"]) < 90
    )
    assert store.day(today).keys() == {"a", "b", "c"}


def test_the_released_state_is_read_whole_and_written_back_whole(cluster, plugin, watching):
    sample = json.loads((ROOT / "tests" / "compat" / "state-v1" / "configmap.json").read_text())
    state = json.loads(sample["data"]["state.json"])
    state["evictions"][0]["time"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    cluster.create(sample | {"data": {"state.json": json.dumps(state)}})
    plugin.rules(pool("a"), pool("b"), team("vision", shares=[]))
    with watching("b") as copy:
        copy.await_line("now the leader")
        copy.stop()
    assert state.items() <= stored_state(cluster).items()
    items = plugin.json("usage", "--since=2025-12-30", f"--state-namespace={cluster.namespace}", "--pool=a").items
    assert {(each["group"], "unknown" in each): each["hours"] for each in items} == {
        ("vision", False): {GPU: 96.5, "cpu": 480},
        (None, False): {"cpu": 24},
        (None, True): {"cpu": 1},
    }
