"""`admit --watch` on a real control plane."""

import json
from collections import Counter

from tests.builders import pod, pool
from tests.e2e.admin import eventually
from tests.e2e.kubelets import repeating
from tests.e2e.queueing import ADMIT, is_gated, is_running, told
from tests.e2e.reclaiming import held_nodes
from tests.e2e.resident import state_object, stored_state
from tests.queues import queued_pool, waiting
from tests.teams import GPU


def test_a_sweep_does_not_starve_a_large_job(teams, cluster, admitting):
    teams.set_up(1, red=(0, None), blue=(0, None))
    with admitting("--listen=127.0.0.1:0") as copy:
        teams.submit("red-1", 1, 4)
        cluster.await_pods("red-1", 1)
        teams.submit("blue", 1, 8)
        assert teams.await_told("blue", "NoRoom").endswith("room is reserved for it")
        teams.submit("red-2", 1, 1)
        teams.await_told("red-2", "BehindReservation")
        eventually(lambda: copy.metric("queued_jobs", cause="BehindReservation") == 1)
        teams.finish("red-1")
        cluster.await_pods("blue", 1, lambda pod: is_running(pod) and not told(pod))
        teams.finish("blue")
        cluster.await_pods("red-2", 1)
        eventually(lambda: copy.metric("admissions_total") == 3 and not held_nodes(cluster))


def test_a_job_that_is_deleted_or_scaled_frees_its_reservation(teams, cluster, admitting):
    teams.set_up(1)
    with admitting():
        teams.submit("red-1", 1, 4)
        cluster.await_pods("red-1", 1)
        for small, change in (("red-2", "delete"), ("red-3", "scale")):
            large = teams.submit(f"blue-{change}", 1, 8)
            teams.await_told(f"blue-{change}", "NoRoom")
            teams.submit(small, 1, 1)
            teams.await_told(small, "BehindReservation")
            cluster.admin.delete(large) if change == "delete" else cluster.admin.patch(large, spec={"parallelism": 0})
            cluster.await_pods(small, 1)


def test_a_reservation_with_no_known_start_lapses(teams, cluster, admitting):
    teams.set_up(1, maxReservation="3s")
    with admitting():
        teams.submit("red-1", 1, 4)
        cluster.await_pods("red-1", 1)
        teams.submit("blue", 1, 8)
        teams.await_told("blue", "NoRoom")
        teams.submit("red-2", 1, 1)
        assert cluster.await_pods("red-2", 1) and teams.await_gated("blue", 1)


def test_past_use_outlasts_the_process_and_decides_the_turn(teams, cluster, plugin, admitting):
    teams.set_up(1, halfLife="10m")
    with admitting() as copy:
        teams.submit("red-1", 1, 8)
        cluster.await_pods("red-1", 1)
        teams.submit("red-2", 1, 8)
        teams.await_told("red-2", "NoRoom")
        copy.stop()
    state = stored_state(cluster)
    assert state["queues"]["a"]["use"]["red"][GPU] > 0
    state["queues"]["a"]["reservations"] = {}
    cluster.admin.patch(state_object(cluster.namespace), data={"state.json": json.dumps(state)})
    teams.submit("blue", 1, 8)
    teams.finish("red-1")
    assert plugin.json("queue", f"--state-namespace={cluster.namespace}").column("team") == ["blue", "red"]
    with admitting():
        assert cluster.await_pods("blue", 1) and teams.await_gated("red-2", 1)


def test_a_leader_that_is_killed_between_two_pods_of_a_gang_leaves_the_job_to_the_next(
    teams, cluster, admitting, proxy
):
    teams.set_up(3, red=(16, 16))
    teams.submit("red-1", 2, 8)
    teams.submit("red-2", 1, 8)
    writes = []

    def swallow_all_but_the_first(exchange):
        if exchange.is_write and b"schedulingGates" in exchange.body:
            writes.append(exchange)
            return len(writes) > 1
        return False

    proxy.intercept = swallow_all_but_the_first
    with admitting(*proxy.flags) as first:
        eventually(lambda: len(writes) > 1)
        first.kill()
    assert sorted(map(is_gated, cluster.pods("red-1"))) == [False, True]
    with admitting():
        cluster.await_pods("red-1", 2)
        teams.await_told("red-2", "OverLimit")
        eventually(lambda: not held_nodes(cluster))


def test_it_takes_up_a_raised_limit_and_a_removed_queue(teams, cluster, admitting):
    teams.set_up(2, red=(4, 4))
    teams.submit("red", 1, 8)
    teams.submit("blue", 3, 8)
    with admitting():
        teams.await_told("red", "OverLimit")
        teams.rules(queued_pool(), red=(4, 8))
        cluster.await_pods("red", 1)
        teams.rules(pool("a"))
        cluster.await_pods("blue", 3, lambda pod: not is_gated(pod))


def test_amid_pods_with_no_gate_none_is_left_pending_on_its_node(teams, cluster, admitting):
    """benchmarks/crowded.py makes a thousand such admissions."""
    teams.set_up(2)
    counts = Counter()

    def churn():
        for each in cluster.pods():
            if is_running(each):
                counts[each["metadata"]["name"][0]] += 1
                cluster.admin.delete(each)
        if len(cluster.pods("cpu")) < 3:
            counts["made"] += 1
            cluster.create(pod(f"c{counts['made']}", labels={"app": "cpu"}, requests={"cpu": 5}))

    cluster.create(*(waiting(f"g{index}", 1, requests={GPU: 1, "cpu": 4}) for index in range(12)))
    stranded = set()

    def all_have_run():
        ours = [each for each in cluster.pods() if each["metadata"]["name"][0] == "g"]
        stranded.update(each["metadata"]["name"] for each in ours if "Insufficient" in str(each["status"]))
        return not ours

    with admitting(), repeating(churn, 0.2):
        eventually(all_have_run, 120)
    assert not stranded and counts["c"]


def test_a_job_that_its_limit_holds_back_keeps_its_reservation_beside_another(teams, cluster, plugin, admitting):
    teams.set_up(2, red=(1, 8))
    for name, gpus in (("red-1", 5), ("blue-1", 4)):
        teams.submit(name, 1, gpus)
        plugin(*ADMIT)
    with admitting():
        for name, gpus, cause in (
            ("red-2", 8, "OverLimit"),
            ("blue-2", 8, "NoRoom"),
            ("red-3", 1, "BehindReservation"),
        ):
            teams.submit(name, 1, gpus)
            teams.await_told(name, cause)
        eventually(lambda: len(stored_state(cluster)["queues"]["a"]["reservations"]) == 2)
        assert "two at once" in plugin(*ADMIT, f"--state-namespace={cluster.namespace}", code=2).err
