"""Pins among other writers, and runs that are cut short."""

import json
import signal

import pytest

from tests.builders import expression, required, template, term, workload

NAMES = ("one", "two", "three")
PIN = ("pin", *(f"deploy/{name}" for name in NAMES), "--to-pool", "a", "--yes", "-o", "json")
ZONE = expression("zone", "In", "z1")


@pytest.fixture
def three(pools, cluster):
    created = [cluster.create(workload("Deployment", name, 0)) for name in NAMES]

    def pinned():
        current = [cluster.admin.get(each) for each in created]
        has_pin = ["affinity" in template(each)["spec"] for each in current]
        assert has_pin == ["kubectl-pool/pin" in each["metadata"].get("annotations", {}) for each in current]
        return has_pin

    return pinned


def manifest(**fields):
    web = workload("Deployment", "web", 0, affinity=required(term(ZONE)), **fields)
    return json.dumps(web | {"metadata": {"name": "web"}})


def test_every_patch_is_tried_as_a_dry_run_before_any_is_made_and_one_failure_holds_back_no_other(three, plugin, proxy):
    denial = {"message": "admission webhook denied the request"}
    proxy.intercept = lambda request: (
        request.command == "PATCH" and "/two" in request.path and request.reply(400, denial)
    )
    result = plugin(*PIN, *proxy.flags, code=1)
    assert result.column("outcome") == ["Pinned", "Failed", "Pinned"]
    assert denial["message"] in result.items[1]["reason"]
    assert result.column("code") == [None, "ServerRefused", None]
    patches = [request.is_write for request in proxy.seen if request.command == "PATCH"]
    assert patches == sorted(patches)
    assert three() == [True, False, True]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_after_an_interruption_the_report_says_what_was_done_and_a_second_run_finishes(three, plugin, proxy, how):
    def interrupt(request):
        if request.is_write and "/two" in request.path:
            process.send_signal(how)
            return how == signal.SIGKILL
        return False

    proxy.intercept = interrupt
    with plugin.start(*PIN, *proxy.flags) as process:
        out, err = process.communicate(timeout=60)
    assert b"pinned deployment/one" in err
    assert b"pinned deployment/three" not in err
    if how != signal.SIGKILL:
        assert process.returncode == 130
        assert [item["outcome"] for item in json.loads(out)["items"]] == ["Pinned", "Pinned", "Failed"]
        assert json.loads(out)["items"][2]["code"] == "Interrupted"
    assert three() == [True, how != signal.SIGKILL, False]
    assert plugin(*PIN).column("outcome")[::2] == ["Unchanged", "Pinned"]
    assert three() == [True] * 3


def test_a_workload_that_never_stops_changing_is_given_up_on(three, cluster, plugin, proxy):
    one = workload("Deployment", "one", namespace=cluster.namespace)

    def edit_first(request):
        if request.is_write and "/one" in request.path:
            cluster.admin.patch(one, metadata={"labels": {"edit": str(len(proxy.seen))}})

    proxy.intercept = edit_first
    item = plugin(*PIN, *proxy.flags, code=1).items[0]
    assert ("gave up after 5 attempts" in item["reason"], item["code"]) == (True, "ChangedSincePlan")
    assert three() == [False, True, True]


@pytest.mark.parametrize("arrives", [True, False])
def test_a_write_whose_answer_is_lost_is_repeated_only_if_it_did_not_happen(three, plugin, proxy, arrives):
    def writes():
        return [request for request in proxy.seen if request.is_write]

    def lose_the_first(request):
        return writes() == [request] and (not arrives or request.forward()[0] == 200)

    proxy.intercept = lose_the_first
    assert plugin(*PIN, *proxy.flags).column("outcome") == ["Pinned"] * 3
    assert (len(writes()), three()) == (3 if arrives else 4, [True] * 3)


def test_a_write_that_cannot_be_confirmed_is_not_reported_as_untouched(three, plugin, proxy):
    def go_dark_after_the_first_write(request):
        writes = [each for each in proxy.seen if each.is_write]
        return bool(writes) and (request is not writes[0] or request.forward()[0] == 200)

    proxy.intercept = go_dark_after_the_first_write
    [item] = plugin("pin", "deploy/one", *PIN[4:], *proxy.flags, code=1).items
    assert (item["outcome"], three()[0]) == ("Failed", True)
    assert item["reason"].startswith("may or may not have been changed")
    assert item["code"] == "AnswerLost"


def test_a_pin_erased_by_kubectl_apply_is_seen_and_restored(pools, cluster, plugin):
    cluster.kubectl("apply", "-f", "-", stdin=manifest())
    pin = ("pin", "deploy/web", "--to-pool", "a", "--yes")
    assert "applying its manifest erases the pin" in plugin(*pin).err
    assert plugin.json("explain", "deploy/web").items[0]["pin"]["inForce"] is True

    cluster.kubectl("apply", "-f", "-", stdin=manifest())
    assert plugin.json("explain", "deploy/web").items[0]["pin"]["inForce"] is False
    [item] = plugin.json(*pin).items
    assert (item["outcome"], "erased" in item["reason"]) == ("Pinned", True)
    [web] = cluster.admin.list("Deployment", cluster.namespace)
    assert template(web)["spec"]["affinity"] == required(term(ZONE, expression("pool", "In", "a")))


def test_after_unpin_a_server_side_apply_has_no_conflict(pools, cluster, plugin):
    def apply(**fields):
        return cluster.kubectl("apply", "--server-side", "-f", "-", stdin=manifest(**fields), check=False)

    apply()
    plugin("pin", "deploy/web", "--to-pool", "a", "--toleration", "ours", "--yes")
    assert "conflict" in apply().stderr
    plugin("unpin", "deploy/web", "--yes")
    changed = manifest(tolerations=[{"key": "theirs"}]).replace("z1", "z2")
    assert "serverside-applied" in cluster.kubectl("apply", "--server-side", "-f", "-", stdin=changed).stdout


def test_after_unpin_a_server_side_apply_can_remove_the_fields_that_it_had_set(pools, cluster, plugin):
    cluster.kubectl("apply", "--server-side", "-f", "-", stdin=manifest(tolerations=[{"key": "theirs"}]))
    for target in "ab":
        plugin("pin", "deploy/web", "--to-pool", target, "--toleration", "ours", "--yes")
    plugin("unpin", "deploy/web", "--yes")
    bare = workload("Deployment", "web", 0) | {"metadata": {"name": "web"}}
    cluster.kubectl("apply", "--server-side", "-f", "-", stdin=json.dumps(bare))
    [web] = cluster.admin.list("Deployment", cluster.namespace)
    assert not {"affinity", "tolerations"} & set(template(web)["spec"])
    assert not any("kubectl-pool" in key for key in web["metadata"].get("annotations", {}))


def test_a_pin_made_in_a_manifest_is_the_pin_that_the_cluster_route_makes(pools, cluster, plugin):
    pinned = plugin("pin", "-f", "-", "--to-pool", "a", stdin=manifest(tolerations=[]).encode()).out
    cluster.kubectl("apply", "-f", "-", stdin=pinned)
    assert plugin.json("pin", "deploy/web", "--to-pool", "a").column("outcome") == ["Unchanged"]
    plugin("unpin", "deploy/web", "--yes")
    assert template(cluster.admin.list("Deployment", cluster.namespace)[0])["spec"]["affinity"] == required(term(ZONE))
