"""`status` and `nodes`."""

import random
from decimal import Decimal

import msgspec
import pytest

from tests.builders import node, pod, pool, workload
from tests.plugin import EXAMPLE

PARTS = ("own", "lent", "unclaimed", "system", "free")
GPU = "nvidia.com/gpu"


def exact_items(result):
    return msgspec.json.Decoder(float_hook=Decimal).decode(result.out)["items"]


def test_the_examples_gpus(plugin):
    [gpu] = plugin.json("status", "gpu", *EXAMPLE).items
    expected = {
        "allocatable": 16,
        "own": 9,
        "lent": 4,
        "unclaimed": 0,
        "system": 0,
        "free": 3,
        "borrowed": 0,
        "waiting": 4,
    }
    assert gpu["resources"][GPU] == expected | {"cordoned": 0, "notReady": 0}
    held = {"cpu": 16, "memory": 64 * 2**30, GPU: 4}
    assert gpu["loans"] == [{"borrower": "batch", "trespassing": False, "pods": 2, "resources": held}]


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_add_up_to_allocatable_and_the_pools_to_the_cluster(plugin, seed):
    dice, daemons = random.Random(seed), workload("DaemonSet", "d")
    nodes = [node(f"n{i}", {"pool": dice.choice("abcx")}, {"cpu": "3900m", GPU: dice.choice("04")}) for i in range(12)]
    asked = [(dice.randrange(1, 999), dice.choice([None, *range(12)]), dice.random() < 0.1) for _ in range(150)]
    pods = [
        pod(
            f"p{index}",
            None if host is None else f"n{host}",
            labels={"pool": dice.choice("abcx")},
            owner=daemons if host is not None and dice.random() < 0.1 else None,
            requests={"cpu": f"{cpu}m", GPU: dice.choice("0001")},
            phase="Failed" if finished else "Running",
        )
        for index, (cpu, host, finished) in enumerate(asked)
    ]
    plugin.rules(pool("a", lendTo=[]), pool("b"), pool("c"))
    saved = plugin.saved(*nodes, *pods)
    by_pool, by_node = exact_items(plugin.json("status", *saved)), exact_items(plugin.json("nodes", *saved))

    def total(items, field, resource="cpu"):
        return sum(item["resources"].get(resource, {}).get(field, 0) for item in items)

    for item in by_pool + by_node:
        assert all(usage["allocatable"] == sum(usage[part] for part in PARTS) for usage in item["resources"].values())
    for resource in ("cpu", GPU, "pods"):
        assert all(total(by_pool, part, resource) == total(by_node, part, resource) for part in PARTS)
        assert total(by_pool, "lent", resource) == total(by_pool, "borrowed", resource) > 0
    used, waiting = (sum(cpu for cpu, host, done in asked if not done and (host is None) == w) for w in (False, True))
    assert (total(by_pool, "free") * 1000, total(by_pool, "waiting") * 1000) == (12 * 3900 - used, waiting)
    assert [item["pool"] for item in by_pool] == ["a", "b", "c", None]


def test_cordoned_and_not_ready_capacity_is_told_apart(plugin):
    nodes = [
        node("ok", {"pool": "a"}),
        node("cordoned", {"pool": "a"}, unschedulable=True),
        node("down", {"pool": "a"}),
    ]
    nodes[2]["status"]["conditions"][0]["status"] = "Unknown"
    plugin.rules(pool("a"))
    agent = pod("agent", "ok", owner=workload("DaemonSet", "d"))
    saved = plugin.saved(*nodes, agent, pod("p", "cordoned", requests={"cpu": "3"}))
    [item] = plugin.json("status", *saved).items
    assert [item["resources"]["cpu"][name] for name in ("free", "cordoned", "notReady")] == [21, 5, 8]
    assert (item["nodes"], item["cordonedNodes"], item["notReadyNodes"]) == (3, 1, 1)
    assert plugin.json("nodes", "--idle", *saved).by_name("ready") == {"down": False, "ok": True}
    assert plugin.json("nodes", "-l", "kubernetes.io/hostname=cordoned", "--pool", "a", *saved).column("cordoned") == [
        True
    ]


def test_a_pod_of_unknown_home_makes_unknown_only_what_it_could_change(plugin):
    plugin.rules(pool("a", pods=[{"services": ["web"]}]), pool("b"))
    saved = plugin.saved(node("a1", {"pool": "a"}), node("b1", {"pool": "b"}), pod("p", "a1", requests={"cpu": "1"}))
    a, b = (item["resources"] for item in plugin.json("status", *saved).items)
    assert [a["cpu"][part] for part in PARTS] == [None, None, None, 0, 7]
    assert (a["memory"]["own"], b["cpu"]["own"], b["cpu"]["borrowed"]) == (0, 0, None)
