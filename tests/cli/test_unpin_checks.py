"""`unpin` makes the checks of `pin`, on saved clusters and in manifests. tests/e2e has the scheduler confirm them."""

import json

import pytest

from tests.builders import node, obj, pool, workload

TAINT = {"key": "gpu", "effect": "NoSchedule"}
TAINTED = node("g1", {"pool": "g"}, taints=[TAINT])
EMPTY = [("v1", "Pod"), ("v1", "LimitRange"), ("apps/v1", "ReplicaSet")]


@pytest.fixture
def pinned(plugin):
    """Makes Deployments that tolerate the taint only by their pin."""
    plugin.rules(pool("g"))

    def make(name="web", **fields):
        text = json.dumps(workload("Deployment", name, **fields)).encode()
        return plugin("pin", "-f", "-", "--to-pool=g", "--toleration=gpu:NoSchedule", stdin=text).json

    return make


def test_a_manifest_is_checked_against_the_nodes_of_a_snapshot(plugin, pinned):
    text = json.dumps(pinned())
    unpin = ("unpin", "-f", "-", *plugin.saved(TAINTED))
    refused = plugin(*unpin, stdin=text.encode(), code=1)
    assert refused.out == text and "without the pin, no node can take its pods" in refused.err
    assert "tolerations" not in plugin(*unpin, "--force", stdin=text.encode()).out
    assert "tolerations" not in plugin("unpin", "-f", "-", stdin=text.encode()).out


def test_the_unpins_of_a_plan_share_the_room(plugin, pinned):
    both = (pinned(name, requests={"cpu": "5"}) for name in ("one", "two"))
    result = plugin.json("unpin", "--all", *plugin.saved(TAINTED, node("a1"), *both, empty=EMPTY), code=1)
    assert result.by_name("code") == {"one": None, "two": "NoRoom"}


def test_nodes_that_an_autoscaler_would_add_count(plugin, pinned):
    web = pinned()

    def codes(*objects, code=0):
        saved = plugin.saved(TAINTED, web, *objects, empty=EMPTY)
        return plugin.json("unpin", "deploy/web", *saved, code=code).column("code")

    assert codes(code=1) == ["UntoleratedTaint"]
    in_no_pool = {"template": {"metadata": {"labels": {"pool": "none"}}, "spec": {"requirements": []}}}
    assert codes(obj("NodePool", "any", api_version="karpenter.sh/v1", spec=in_no_pool)) == [None]
    plugin.rules(pool("g"), pool("a", newNodes={}))
    assert codes() == [None]


def test_rules_that_cannot_be_loaded_do_not_keep_a_pin_in(plugin, pinned):
    saved = plugin.saved(node("a1"), pinned(), empty=EMPTY)
    plugin.rules(pool("g", misspelt=1))
    result = plugin.json("unpin", "deploy/web", *saved)
    assert (result.column("outcome"), "no rule is used" in result.err) == (["Unpinned"], True)
