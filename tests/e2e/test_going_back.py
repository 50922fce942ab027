"""In a pool with a queue, a victim goes back to the queue whole. These run on a real control plane."""

import json

import pytest

from tests.builders import obj
from tests.e2e.admin import eventually
from tests.e2e.kubelets import LINGER
from tests.e2e.queueing import ADMIT, is_gated
from tests.e2e.reclaiming import RECLAIM, await_line, held_nodes
from tests.plugin import killed_at_the_end

SUSPENDED = "kubectl-pool/suspended"
NO_FAILURE = {"backoffLimit": 0}


def assert_back_in_the_queue(teams, cluster, victim, pods):
    teams.await_gated(victim["metadata"]["name"], pods)
    now = cluster.admin.get(victim)
    assert not now["spec"]["suspend"] and SUSPENDED not in now["metadata"].get("annotations", {})
    assert not now["status"].get("failed") and "Failed" not in json.dumps(now["status"].get("conditions"))


@pytest.fixture
def full(teams, cluster, plugin):
    """Fills the pool with one job of blue, which has no guarantee, and has a pod of red wait. Returns that job."""

    def fill(**fields):
        teams.set_up(1, blue=(0, None))
        victim = teams.submit("blue", 2, 4, **{"spec": NO_FAILURE} | fields)
        plugin(*ADMIT)
        cluster.await_pods("blue", 2)
        teams.submit("red", 1, 1)
        return victim

    return fill


@pytest.mark.parametrize("is_gang", [True, False])
def test_a_job_that_allows_no_failure_gives_way_whole_and_has_none_counted(full, teams, cluster, plugin, is_gang):
    victim = full(is_gang=is_gang)
    flags = cluster.user_with("reader", "reclaimer", "admitter")
    plugin("reclaim", "a", "--dry-run=server", *flags)
    assert not any(map(is_gated, cluster.pods("blue")))
    [item] = plugin(*RECLAIM, *flags).items
    assert (item["outcome"], item["lost"][0]["pods"]) == ("Placed", 2)
    cluster.await_pods("red", 1)
    assert_back_in_the_queue(teams, cluster, victim, 2)
    assert not held_nodes(cluster)


def test_a_priority_class_does_not_beat_a_guarantee(full, teams, cluster, admitting):
    cluster.create(obj("PriorityClass", "vip", value=1000))
    victim = full(priorityClassName="vip")
    with admitting("--reclaim", "--grace-period=0"):
        cluster.await_pods("red", 1)
        assert_back_in_the_queue(teams, cluster, victim, 2)
        teams.await_told("blue", "NoRoom")
        teams.finish("red")
        cluster.await_pods("blue", 2)


def test_a_job_past_its_limit_gives_way(teams, cluster, plugin):
    teams.set_up(1, blue=(0, 4))
    victim = teams.submit("blue", 2, 4, spec=NO_FAILURE)
    plugin(*ADMIT, "--force", "job/blue")
    cluster.await_pods("blue", 2)
    teams.submit("red", 1, 8)
    plugin(*RECLAIM)
    cluster.await_pods("red", 1)
    assert_back_in_the_queue(teams, cluster, victim, 2)
    assert set(plugin.json(*ADMIT).column("code")) == {"OverLimit"}


@pytest.mark.parametrize("protection", ["budget", "mark", "Kueue"])
def test_budgets_marks_and_other_controllers_are_honoured(full, cluster, plugin, protection):
    victim = full(annotations={"karpenter.sh/do-not-disrupt": "true"} if protection == "mark" else {})
    if protection == "budget":
        spec = {"selector": {"matchLabels": {"app": "blue"}}, "minAvailable": 1}
        budget = cluster.create(obj("PodDisruptionBudget", "one", spec=spec))
        eventually(lambda: cluster.admin.get(budget)["status"].get("currentHealthy") == 2)
    if protection == "Kueue":
        cluster.admin.patch(victim, metadata={"labels": {"kueue.x-k8s.io/queue-name": "main"}})
    assert plugin(*RECLAIM, code=1).column("outcome") == ["Refused"]
    assert not cluster.admin.get(victim)["spec"]["suspend"] and cluster.await_pods("blue", 2)


@pytest.mark.parametrize("flags", [(), ("--force", "--all")])
def test_a_run_that_is_killed_after_suspending_leaves_no_job_suspended(full, teams, cluster, plugin, flags):
    victim = full(annotations={LINGER: ""})
    with killed_at_the_end(plugin.start(*RECLAIM)) as process:
        await_line(process, "by suspending job/blue")
    assert cluster.admin.get(victim)["spec"]["suspend"]
    assert "resumes it once its pods have gone" in plugin.json("explain", "job/blue").items[0]["verdict"]
    for each in cluster.await_pods("blue", 2, lambda pod: "deletionTimestamp" in pod["metadata"]):
        cluster.admin.delete(each)
    eventually(lambda: not cluster.pods("blue"))
    assert "resumed job/blue" in plugin(*ADMIT, *flags).err
    assert not (flags and held_nodes(cluster))
    assert len(cluster.await_pods("blue", 2, lambda _: True)) == 2 and not cluster.admin.get(victim)["status"].get(
        "failed"
    )


def test_a_job_that_its_owner_has_suspended_stays_so(full, cluster, plugin):
    victim = full()
    cluster.admin.patch(victim, spec={"suspend": True})
    eventually(lambda: not cluster.pods("blue"))
    plugin(*ADMIT)
    assert cluster.await_pods("red", 1) and cluster.admin.get(victim)["spec"]["suspend"]


def test_a_gang_whose_replacement_has_no_room_goes_back_whole(teams, cluster, admitting):
    teams.set_up(2, blue=(16, None))
    victim = teams.submit("blue", 2, 8)
    with admitting("--reclaim", "--grace-period=0"):
        lost, _ = cluster.await_pods("blue", 2)
        cluster.kubectl("cordon", lost["spec"]["nodeName"])
        cluster.admin.delete(lost)
        teams.await_gated("blue", 2)
        eventually(lambda: not cluster.admin.get(victim)["spec"]["suspend"])
        cluster.kubectl("uncordon", lost["spec"]["nodeName"])
        cluster.await_pods("blue", 2)
