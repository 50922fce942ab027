"""A waiting gang on the real control plane is placed whole or not at all."""

import json

from tests.builders import pod
from tests.e2e.admin import eventually
from tests.e2e.reclaiming import HOLD, RECLAIM, await_line, finished, held_nodes, two_nodes_and_a_gang, verdict
from tests.plugin import killed_at_the_end


def terminating_guests(cluster, count):
    def found():
        pods = [each for each in cluster.pods("guest") if "deletionTimestamp" in each["metadata"]]
        return len(pods) == count and pods

    return eventually(found)


def test_no_member_is_released_until_all_fit(cluster, plugin, proxy):
    two_nodes_and_a_gang(cluster, plugin, linger=True)
    writes, early = [], []

    def note(request):
        if request.is_write and "/events" not in request.path:
            writes.append(
                kind := "evict" if "/eviction" in request.path else "node" if "/nodes/" in request.path else "pod"
            )
            early.extend(each for each in cluster.pods("guest") if kind == "pod" and each["spec"].get("nodeName"))

    proxy.intercept = note
    with killed_at_the_end(plugin.start(*RECLAIM, *proxy.flags, *cluster.user_with("reader", "reclaimer"))) as process:
        first, second = terminating_guests(cluster, 2)
        await_line(process, "waiting for")
        cluster.admin.delete(first)
        latecomer = cluster.create(pod("latecomer", requests={"cpu": "8"}))
        assert "untolerated taint" in eventually(lambda: verdict(cluster.admin.get(latecomer)))
        assert (held_nodes(cluster), HOLD in json.dumps([p["spec"] for p in cluster.pods("train")])) == (
            ["a1", "a2"],
            False,
        )
        cluster.admin.delete(second)
        code, items = finished(process)
    assert (code, {(item["outcome"], item["gang"]) for item in items}) == (0, {("Placed", "job/train")})
    assert (writes, early) == (["node"] * 2 + ["evict"] * 2 + ["pod"] * 2 + ["node"] * 2, [])
    cluster.await_on("train", 2, ["a1", "a2"])


def test_nothing_is_evicted_unless_every_node_is_held(cluster, plugin, proxy):
    two_nodes_and_a_gang(cluster, plugin)
    proxy.intercept = lambda r: r.is_write and "/nodes/a2" in r.path and r.reply(403, {"message": "not a2"})
    result = plugin(*RECLAIM, *proxy.flags, code=1)
    assert (result.column("outcome"), result.column("victims"), held_nodes(cluster)) == (["Failed"] * 2, [[], []], [])
    assert not any(each.is_write and "/eviction" in each.path for each in proxy.seen)


def test_a_failure_part_way_says_how_far_it_came_and_places_no_member(cluster, plugin, proxy):
    two_nodes_and_a_gang(cluster, plugin, linger=True)

    def refuse_the_second(request):
        evictions = [each for each in proxy.seen if each.is_write and "/eviction" in each.path]
        return evictions[1:] == [request] and request.reply(429, {"message": "a budget says no"})

    proxy.intercept = refuse_the_second
    result = plugin(*RECLAIM, *proxy.flags, code=1)
    assert (result.column("code"), sorted(map(len, result.column("victims")))) == (["ServerRefused"] * 2, [0, 1])
    assert "1 eviction had been made and 0 of the 2 waiting pods" in result.items[0]["reason"]
    assert (held_nodes(cluster), [each["spec"].get("nodeName") for each in cluster.pods("train")]) == ([], [None] * 2)
