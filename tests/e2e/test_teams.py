"""Two teams contend for one pool on the real control plane."""

from tests.builders import node, pool, workload
from tests.e2e.admin import eventually
from tests.e2e.cluster import is_unschedulable
from tests.e2e.reclaiming import RECLAIM, held_nodes
from tests.teams import GPU, team


def by_app(name, *amounts):
    return team(name, *amounts, pods=[{"labelSelector": {"matchLabels": {"app": name}}}])


def test_a_team_gets_its_guarantee_back_and_a_second_run_leaves_it(cluster, plugin):
    plugin.rules(pool("a"), by_app("vision", "50%", 12), by_app("speech", "50%"))
    role = cluster.user_with("reader", "reclaimer")
    vision = workload("Deployment", "vision", 4, labels={"app": "vision", "pool": "a"}, requests={GPU: "4"})
    cluster.create(*(node(name, {"pool": "a"}, {GPU: "8"}) for name in ("a1", "a2")), vision)
    cluster.await_on("vision", 4, ["a1", "a2"])
    indexed = {"completionMode": "Indexed", "completions": 2}
    cluster.create(workload("Job", "speech", 2, requests={GPU: "4"}, spec=indexed))
    cluster.await_pods("speech", 2, is_unschedulable)

    def shares():
        return plugin.json("list", "--team=vision", "--active", *role).by_name("share")

    before = shares()
    assert sorted(before.values()) == ["Guaranteed", "Guaranteed", "OverLimit", "Surplus"]
    assert {"TeamOverLimit", "TeamBelowGuarantee"} <= set(plugin.json("check", *role, code=1).column("code"))

    first = plugin(*RECLAIM, *role)
    victims = {name.partition("/")[2] for names in first.column("victims") for name in names}
    assert victims == {name for name, share in before.items() if share != "Guaranteed"}
    assert (first.column("outcome"), first.column("share")) == (["Placed"] * 2, ["Guaranteed"] * 2)
    assert (all(each["spec"].get("nodeName") for each in cluster.pods("speech")), held_nodes(cluster)) == (True, [])

    eventually(lambda: len(shares()) == 4)
    second = plugin(*RECLAIM, *role, code=1)
    assert (second.column("code"), second.column("victims")) == (["Guaranteed"] * 2, [[], []])
    usage = plugin.json("usage", "--resource", GPU, "--pool=a", *role).items
    assert {item["group"]: item["requests"][GPU] for item in usage} == {"speech": 8, "vision": 8}


def test_a_user_of_one_namespace_is_told_that_shares_are_unknown(cluster, plugin):
    plugin.rules(pool("a"), by_app("vision", 8))
    cluster.create(node("a1", {"pool": "a"}, {GPU: "8"}), workload("Deployment", "vision", requests={GPU: "4"}))
    cluster.await_pods("vision", 1)
    result = plugin.json("list", *cluster.user_with(namespaced=["reader"]))
    assert (result.column("team"), "share" in result.items[0]["unknown"]) == (["vision"], True)


def test_what_is_left_of_a_surplus_gang_is_still_evicted_by_the_next_step(cluster, plugin):
    plugin.rules(pool("a"), by_app("vision", "50%"), by_app("speech", 16))
    indexed = {"completionMode": "Indexed", "completions": 2}
    vision = workload("Job", "vision", 2, labels={"app": "vision", "pool": "a"}, requests={GPU: "8"}, spec=indexed)
    cluster.create(*(node(name, {"pool": "a"}, {GPU: "8"}) for name in ("a1", "a2")), vision)
    cluster.await_on("vision", 2, ["a1", "a2"])
    cluster.create(workload("Deployment", "speech", 2, requests={GPU: "8"}))
    cluster.await_pods("speech", 2, is_unschedulable)
    result = plugin(*RECLAIM)
    assert (result.column("outcome"), list(map(len, result.column("victims")))) == (["Placed"] * 2, [1, 1])
