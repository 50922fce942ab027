"""`reclaim` when the server fails or stalls, and when the run is killed."""

import json
import signal
import threading

import pytest

from tests.e2e.reclaiming import HOLD, RECLAIM, await_line, finished, held_nodes, two_nodes_and_a_gang
from tests.plugin import killed_at_the_end

RELEASE = ("/pods/owner?",)


def is_to(request, *parts):
    return request.is_write and any(part in request.path for part in parts)


@pytest.mark.parametrize("has_landed", [False, True])
@pytest.mark.parametrize("part", ["/nodes/", "/eviction", "/pods/owner?"])
def test_a_500_wastes_no_eviction(scene, cluster, plugin, proxy, part, has_landed):
    scene.guests(2, "4")
    scene.owner()
    faults = [500, 503]

    def fail(request):
        if is_to(request, part) and faults:
            return (not has_landed or request.forward()) and request.reply(faults.pop())
        return None

    proxy.intercept = fail
    [item] = plugin(*RECLAIM, *proxy.flags).items
    assert (item["outcome"], len(item["victims"]), scene.hold(), len(faults) < 2) == ("Placed", 2, None, True)
    cluster.await_on("owner", 1, ["a1"])


@pytest.mark.parametrize(("timeout", "code"), [("1m", None), ("1s", "ServerUnavailable")])
def test_an_outage_is_waited_out_until_the_timeout(scene, plugin, proxy, timeout, code):
    scene.guests(1, "8")
    scene.owner()
    failures = [503] * 5
    proxy.intercept = lambda request: is_to(request, *RELEASE) and failures and request.reply(failures.pop())
    [item] = plugin(*RECLAIM, *proxy.flags, f"--timeout={timeout}", code=int(bool(code))).items
    assert (item["code"], len(item["victims"]), scene.hold()) == (code, 1, None)


@pytest.mark.parametrize(("stalls", "signals", "is_left"), [("all", 2, True), ("all", 1, True), ("one", 1, False)])
def test_a_signal_ends_a_run_whose_server_has_stalled(scene, plugin, proxy, stalls, signals, is_left):
    scene.guests(1, "8")
    scene.owner()
    has_stalled, is_over = threading.Event(), threading.Event()

    def stall(request):
        if is_to(request, "/eviction") or (stalls == "all" and has_stalled.is_set()):
            has_stalled.set()
            return is_over.wait(60)
        return None

    proxy.intercept = stall
    with killed_at_the_end(plugin.start(*RECLAIM, *proxy.flags)) as process:
        assert has_stalled.wait(60)
        process.send_signal(signal.SIGINT)
        await_line(process, "stopping")
        if signals == 2:
            process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 130
        assert ("still held: a1" in process.stderr.read().decode(), bool(scene.hold())) == (is_left, is_left)
    is_over.set()


@pytest.mark.parametrize("writes", range(1, 9))
def test_a_kill_after_any_write_leaves_nothing_that_a_rerun_does_not_mend(cluster, plugin, proxy, writes):
    """The run holds two nodes, evicts two pods, releases two members and releases the nodes."""
    two_nodes_and_a_gang(cluster, plugin)
    made = []

    def kill(request):
        if request.is_write and "/events" not in request.path:
            made.append(answer := request.forward())
            if len(made) == writes:
                process.kill()
            return request.reply(*answer)
        return None

    proxy.intercept = kill
    with plugin.start(*RECLAIM, *proxy.flags) as process:
        assert process.wait(60) == -signal.SIGKILL
    for each in cluster.admin.list("Node"):
        if hold := each["metadata"].get("annotations", {}).get(HOLD):
            expired = json.dumps(json.loads(hold) | {"expires": "2026-01-01T00:00:00Z"})
            cluster.admin.patch(each, metadata={"annotations": {HOLD: expired}})
    plugin(*RECLAIM)
    cluster.await_on("train", 2, ["a1", "a2"])
    assert held_nodes(cluster) == []


def test_an_eviction_that_got_no_answer_is_reported_as_perhaps_made(scene, plugin, proxy):
    scene.guests(1, "8")
    scene.owner()
    proxy.intercept = lambda request: is_to(request, "/eviction") and request.reply(504)
    result = plugin(*RECLAIM, *proxy.flags, "--timeout=1s", code=1)
    [item] = result.items
    assert (item["code"], scene.hold()) == ("ServerUnavailable", None)
    [victim] = item["victims"]
    assert f"may have evicted {victim} from a1: no answer came" in result.err


def test_a_member_that_cannot_be_handed_over_does_not_keep_the_others_back(cluster, plugin, proxy):
    two_nodes_and_a_gang(cluster, plugin)
    proxy.intercept = lambda request: is_to(request, "/pods/train-0") and request.reply(422, {"message": "not it"})
    refused, placed = sorted(plugin(*RECLAIM, *proxy.flags, code=1).items, key=lambda item: item["name"])
    assert (refused["outcome"], placed["outcome"], held_nodes(cluster)) == ("Failed", "Placed", [])
    assert "2 evictions had been made and 1 of the 2 waiting pods of its gang had been placed" in refused["reason"]


def test_a_signal_between_two_members_leaves_no_gang_half_placed(cluster, plugin, proxy):
    two_nodes_and_a_gang(cluster, plugin)
    is_handing_over, is_stopping = threading.Event(), threading.Event()

    def delay_the_first(request):
        if is_to(request, "/pods/train-"):
            is_handing_over.set()
            is_stopping.wait(60)

    proxy.intercept = delay_the_first
    with killed_at_the_end(plugin.start(*RECLAIM, *proxy.flags)) as process:
        assert is_handing_over.wait(60)
        process.send_signal(signal.SIGINT)
        await_line(process, "stopping")
        is_stopping.set()
        code, items = finished(process)
    assert (code, [item["outcome"] for item in items], held_nodes(cluster)) == (130, ["Placed"] * 2, [])
    cluster.await_on("train", 2, ["a1", "a2"])
