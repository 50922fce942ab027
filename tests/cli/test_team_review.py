"""What `validate`, `check` and `diff` say of teams."""

import pytest

from tests.builders import pool, write_documents
from tests.teams import GPU, POOLS, cluster_of, gpu_pod, team

CLOSED = pool("a", lendTo=[], precedence=1, pods=[{"namespaces": ["ml-*"]}]), pool("b", pods=[{"all": True}])
IN_THE_RULES = {
    "all of the pool": ([*POOLS, team("x", "50%"), team("y", "50%", "50%")], []),
    "more than all": ([*POOLS, team("x", "60%"), team("y", "50%")], ["GuaranteesExceedPool"]),
    "quantities": ([*POOLS, team("x", {"memory": "1Gi"}, {"memory": "1G"})], ["GuaranteeAboveLimit"]),
    "percentages": ([*POOLS, team("x", "50%", "40%")], ["GuaranteeAboveLimit"]),
    "a quantity and a percentage": ([*POOLS, team("x", 99, "1%")], []),
    "a home that may not borrow": ([*CLOSED, team("x", 1, pods=[{"home": "b"}])], ["ShareForbidden"]),
    "a namespace of that home": ([*CLOSED, team("x", 1)], ["ShareForbidden"]),
    "a namespace of the pool": ([*CLOSED, team("ml-x", 1)], []),
    "pods that may have no home": ([CLOSED[0], team("x", 1)], []),
}


@pytest.mark.parametrize(("rules", "codes"), IN_THE_RULES.values(), ids=IN_THE_RULES)
def test_validate(plugin, rules, codes):
    plugin.rules(*rules)
    assert plugin.json("validate", "--fail-on=never").column("code") == codes


ONE = gpu_pod("x/p", "a0", 2)
ELSEWHERE = gpu_pod("x/q", None, 1, home="b", nodeSelector={"pool": "b"})
IN_THE_CLUSTER = {
    "nothing": ([team("x", 8, 8)], [ONE], []),
    "guarantees": ([team("x", 5), team("y", "50%")], [ONE, gpu_pod("y/q", "a0", 1)], ["GuaranteesExceedPool"]),
    "above the limit": ([team("x", 5, "50%")], [ONE], ["GuaranteeAboveLimit"]),
    "a resource": ([team("x", {"nvidia.com/gpus": 1})], [ONE], ["ResourceNotInPool"]),
    "over the limit": ([team("x", None, 1)], [ONE], ["TeamOverLimit"]),
    "below the guarantee": ([team("x", 3)], [ONE, gpu_pod("x/q", None, 1, home=None)], ["TeamBelowGuarantee"]),
    "waiting above it": ([team("x", 3)], [ONE, gpu_pod("x/q", None, 2)], []),
    "waiting for other nodes": ([team("x", 3)], [ONE, ELSEWHERE], []),
    "own pods of no team": ([team("x", 4)], [ONE, gpu_pod("y/q", "a0", 5)], ["GuaranteeImpossible"]),
    "guests of no team": ([team("x", 4)], [ONE, gpu_pod("y/q", "a0", 5, home="b")], []),
    "lending": ([team("x", 4)], [gpu_pod("x/p", "b0", 0, home="c")], ["ShareForbidden"]),
    "a matcher": ([team("typo", 4)], [ONE], ["UnusedMatcher"]),
    "a tie": ([team("x", 4), team("y", 4, pods=[{"all": True}])], [ONE], ["PrecedenceTie"]),
}


@pytest.mark.parametrize(("teams", "pods", "codes"), IN_THE_CLUSTER.values(), ids=IN_THE_CLUSTER)
def test_check(plugin, teams, pods, codes):
    def found(*rules):
        plugin.rules(*POOLS, pool("c", borrowFrom=["b"]), *rules)
        return plugin.json("check", "--fail-on=never", *saved).items

    kinds = [
        *(("apps/v1", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet")),
        ("v1", "ReplicationController"),
    ]
    saved = plugin.saved(*cluster_of(1, *pods), empty=[*kinds, ("batch/v1", "Job"), ("batch/v1", "CronJob")])
    without = found()
    added = [item for item in found(*teams) if item not in without]
    assert [item["code"] for item in added] == codes
    assert all(item["line"] for item in added)


def test_diff_shows_whose_amounts_change_and_which_pods_become_evictable(plugin):
    write_documents(plugin.folder / "old.json", [*POOLS, team("x", 4)])
    plugin.rules(*POOLS, team("x", "25%"), team("y", None, 1))
    flags = "diff", "--against=old.json", *plugin.saved(*cluster_of(1, ONE, gpu_pod("x/q", "a0", 2)))
    items = plugin.json(*flags, code=1).items
    assert [(item["name"], item["field"], item["before"], item["after"], item.get("pool")) for item in items] == [
        ("x", "shares", [f"pool a guaranteed {GPU}=4"], [f"pool a guaranteed {GPU}=25%"], None),
        ("y", "exists", False, True, None),
        ("a", "firstToEvict", None, "x/q", None),
        ("x", f"guaranteed.{GPU}", 4, 2, "a"),
        ("y", f"limit.{GPU}", None, 1, "a"),
        ("q", "share", "Guaranteed", "Surplus", None),
        ("q", "evictable", False, True, None),
    ]
    assert "changes the guarantees or limits of 2 teams" in (text := plugin(*flags, code=1).out)
    assert "lets reclaim evict 1 more pod" in text
