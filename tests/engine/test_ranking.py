import random

import pytest

from kubectl_pool.engine.pools.ranking import rank
from tests.builders import cluster_view, container, node, pod, pool, rule


def ranked(tmp_path, keys, pods):
    rules = [pool("p", order="o"), rule("PodOrder", "o", by=keys)]
    truth = cluster_view(tmp_path, rules, [node("n", {"pool": "p"}), *pods])
    [queue] = rank(truth, map(truth.member, pods), lambda _: None)
    return [member.pod["metadata"]["name"] for member in queue.members], truth.warnings.messages()


def noted(values):
    """Pods a, b, c… with these values of the annotation v."""
    return [pod(name, "n", annotations={"v": v} if v else {}) for name, v in zip("abcdef", values, strict=False)]


@pytest.mark.parametrize(
    ("key", "values", "expected", "warnings"),
    [
        ({"annotation": "v"}, [None, "x10", "x9", "x-"], "dcba", 0),
        ({"annotation": "v", "direction": "Descending"}, [None, "x9", "x10"], "cba", 0),
        ({"annotation": "v", "values": ["gold", "silver"]}, ["tin", None, "silver", "gold"], "dcab", 0),
        ({"expression": "to_number(metadata.annotations.v)", "type": "Number"}, [None, "10", "9.5"], "cba", 0),
        ({"expression": "metadata.annotations.v", "type": "Quantity"}, ["1K", "1Gi", "1G", "bad"], "cbad", 1),
        ({"expression": "metadata.annotations.v", "type": "Number", "direction": "Descending"}, ["1", "2"], "ab", 1),
        (
            {"expression": "metadata.annotations.v", "type": "Time"},
            ["2026-01-01", "2026-01-01T09:00:00Z", "2026-01-01T10:00:00+02:00"],
            "cba",
            1,
        ),
        (
            {"expression": "length(metadata.annotations.v)", "type": "Number", "direction": "Descending"},
            [None, "x", "xx"],
            "cba",
            1,
        ),
    ],
)
def test_what_is_absent_or_fails_is_last_in_either_direction(tmp_path, key, values, expected, warnings):
    names, messages = ranked(tmp_path, [key], noted(values))
    assert ("".join(names), len(messages)) == (expected, warnings)


def test_builtins_and_requests(tmp_path):
    pods = [
        pod("a", "n", priority=-1),
        pod("b", "n", requests={"cpu": "1500m"}, labels={"pool": "p"}),
        pod(
            "c",
            "n",
            priority=5,
            containers=[container(resources={k: {"cpu": "1", "memory": "1"} for k in ("requests", "limits")})],
        ),
    ]
    pods[1]["metadata"]["creationTimestamp"] = "2026-01-02T00:00:00Z"
    pods[2]["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
    for key, expected in [
        ({"builtin": "OwnPool"}, "bac"),
        ({"builtin": "Priority"}, "cba"),
        ({"builtin": "Priority", "direction": "Ascending"}, "abc"),
        ({"builtin": "QoS"}, "cba"),
        ({"builtin": "Age"}, "cba"),
        ({"builtin": "Age", "direction": "Ascending"}, "bca"),
        ({"request": "cpu"}, "acb"),
    ]:
        assert "".join(ranked(tmp_path, [key], pods)[0]) == expected, key


@pytest.mark.parametrize("seed", range(20))
def test_input_order_never_changes_a_ranking(tmp_path, seed):
    dice = random.Random(seed)
    pods = [
        pod(
            f"web-{zeros}{i}",
            "n",
            priority=dice.randrange(2),
            labels={"pool": dice.choice("pq"), "t": dice.choice("12")},
        )
        for i in range(12)
        for zeros in ("", "0")
    ]
    keys = dice.sample([{"builtin": "OwnPool"}, {"builtin": "Priority"}, {"builtin": "Age"}, {"label": "t"}], 2)
    assert ranked(tmp_path, keys, dice.sample(pods, len(pods))) == ranked(tmp_path, keys, pods)
