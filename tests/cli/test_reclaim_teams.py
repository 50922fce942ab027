"""Plans to reclaim where teams have guarantees and limits."""

import pytest

from tests.builders import pool
from tests.teams import POOLS, cluster_of, gpu_pod, team


@pytest.fixture
def plan(plugin):
    def run(teams, nodes, *pods, flags=()):
        """Returns, for each waiting pod in the order of the plan, the names of its victims or else its code."""
        plugin.rules(*POOLS, pool("c", borrowFrom=[]), *teams)
        items = plugin.json("reclaim", "a", *plugin.saved(*cluster_of(nodes, *pods)), *flags, code=None).items
        return [(item["name"], item["code"] or " ".join(item["victims"])) for item in items]

    return run


def test_victims_are_over_limit_then_guests_then_own_surplus_and_never_guaranteed(plan):
    teams = team("x", 99), team("y", 8, 24)
    residents = [
        gpu_pod("y/guaranteed", "a0", 8, priority=9),
        gpu_pod("y/surplus", "a1", 8, priority=1),
        gpu_pod("z/guest", "a2", 8, home="b"),
        *(gpu_pod(f"y/over-{index}", "a3", 4, gang="g", priority=-1) for index in range(2)),
        gpu_pod("y/surplus-2", "a4", 8),
    ]
    waiting = [gpu_pod(f"x/w{index}", None, 8) for index in range(5)]
    assert [each for _, each in plan(teams, 5, *residents, *waiting, flags=["--max-evictions=9"])] == [
        *("y/over-1 y/over-0", "z/guest", "y/surplus-2", "y/surplus", "NoRoom")
    ]


@pytest.mark.parametrize(
    ("home", "guaranteed", "expected"),
    [("a", 8, ["y/p"]), ("b", 8, ["y/p"]), (None, 8, ["y/p"]), ("c", 8, []), ("a", 7, ["NoRoom"]), ("b", 7, [])],
)
def test_only_a_pod_that_would_be_guaranteed_evicts_an_own_pod(plan, home, guaranteed, expected):
    found = plan([team("x", guaranteed), team("y", 1)], 1, gpu_pod("y/p", "a0", 8), gpu_pod("x/w", None, 8, home=home))
    assert [each for _, each in found] == expected


def test_a_teams_own_surplus_and_own_pods_with_no_share_stay(plan):
    assert plan([team("x", 4)], 2, gpu_pod("x/p", "a0", 8), gpu_pod("y/q", "a1", 8), gpu_pod("x/w", None, 4)) == [
        ("w", "NoRoom")
    ]


def test_a_guaranteed_guest_and_its_gang_stay(plan):
    waiting = gpu_pod("x/w", None, 8)
    assert plan([team("y", 8)], 1, gpu_pod("y/p", "a0", 8, home="b"), waiting) == [("w", "Guaranteed")]
    elsewhere = team("y", shares=[{"pool": "b", "guaranteed": {"cpu": 1}}])
    gang = gpu_pod("y/p", "a0", 8, home="b", gang="g"), gpu_pod("y/q", "b0", 0, home="b", gang="g")
    assert plan([elsewhere], 1, *gang, waiting) == [("w", "Guaranteed")]


def test_guarantees_are_served_first_and_planned_pods_count_toward_the_limit(plan):
    waiting = [*(gpu_pod(f"x/x{index}", None, 2, priority=9) for index in range(3)), gpu_pod("y/y", None, 2)]
    assert plan([team("x", 2, 4), team("y", 2)], 1, *waiting) == [
        ("x0", ""),
        ("y", ""),
        ("x1", ""),
        ("x2", "OverLimit"),
    ]


@pytest.mark.parametrize("flags", [[], ["--allow=partial"]])
def test_a_gang_is_guaranteed_only_as_a_whole(plan, flags):
    pods = gpu_pod("y/p", "a0", 8), *(gpu_pod(f"x/w{index}", None, 4, gang="g") for index in range(2))
    assert plan([team("x", 4), team("y", 0)], 1, *pods, flags=flags) == [("w0", "NoRoom"), ("w1", "NoRoom")]
    assert plan([team("x", 8), team("y", 0)], 1, *pods, flags=flags) == [("w0", "y/p"), ("w1", "")]


def test_nothing_is_evicted_on_an_unknown_share(plan):
    def maybe(namespace):
        return team("t", 8, 8, pods=[{"namespaces": [namespace], "namespaceSelector": {"matchLabels": {"a": "b"}}}])

    pods = gpu_pod("y/p", "a0", 8, home="b"), gpu_pod("x/w", None, 8)
    assert [plan([maybe(each)], 1, *pods) for each in "xyz"] == [[("w", "UnknownShare")]] * 2 + [[("w", "y/p")]]


def test_a_surplus_pod_does_not_take_the_guarantee_from_a_pod_of_the_same_plan(plan):
    pods = gpu_pod("x/bound", "a0", 2), gpu_pod("x/guest", None, 2, home="b"), gpu_pod("x/own", None, 4, priority=9)
    assert plan([team("x", 4)], 1, *pods) == [("guest", ""), ("own", "WouldTakeGuarantee")]
