"""Corners in which an answer must be sure or unknown, and which no server of the tested versions can show."""

import json

import pytest

from kubectl_pool.core import Selector, parse_quantity, pod_requests
from tests.builders import container, expression, node, pod, pool, required, term


def fits(plugin, *objects):
    return plugin.json("explain", "pod/p", *plugin.saved(*objects)).items[0]["nodes"][0]["fits"]


@pytest.mark.parametrize(
    ("operator", "own", "of_taint", "expected"),
    [
        *(("Gt", "900", "950", True), ("Gt", "950", "950", False), ("Lt", "0", "-1", True), ("Lt", "9", "10", False)),
        *(("Gt", "1", "02", False), ("Gt", "1", "high", False), ("Near", "950", "950", None)),
    ],
)
def test_tolerations_that_compare(plugin, operator, own, of_taint, expected):
    tainted = node("n", taints=[{"key": "sla", "value": of_taint, "effect": "NoSchedule"}])
    assert fits(plugin, tainted, pod("p", tolerations=[{"key": "sla", "operator": operator, "value": own}])) is expected


def test_a_term_that_the_scheduler_cannot_parse_matches_nothing(plugin):
    broken = term(expression("disk", "NotIn", "no label value"))
    assert fits(plugin, node("n"), pod("p", affinity=required(broken))) is False
    assert (
        fits(plugin, node("n"), pod("p", affinity=required(broken, term(expression("disk", "DoesNotExist"))))) is True
    )


def test_a_pod_level_resize_counts_the_larger_amount_unless_it_is_infeasible():
    resized = pod("p", "n", resources={"requests": {"cpu": "4"}})
    resized["status"] |= {"resources": {"requests": {"cpu": "6"}}, "allocatedResources": {"cpu": "5"}}
    assert pod_requests(resized) == {"cpu": 6000}
    resized["spec"]["resources"]["requests"]["cpu"] = "64"
    assert pod_requests(resized) == {"cpu": 64000}
    resized["status"]["conditions"] = [{"type": "PodResizePending", "reason": "Infeasible"}]
    assert pod_requests(resized) == {"cpu": 6000}


def test_a_resource_that_another_scheduler_counts_is_unknown(plugin):
    plugin.rules(pool("a"))
    fields = {"requests": {"nvidia.com/gpu": 1, "nvidia.com/gpumem": 3000}, "schedulerName": "hami"}
    objects = node("n", {"pool": "a"}, {"nvidia.com/gpu": 10}), pod("running", "n", **fields), pod("p", **fields)
    assert fits(plugin, *objects) is None
    assert fits(plugin, node("cpu-only"), *objects) is False
    memory = plugin.json("status", *plugin.saved(*objects)).items[0]["resources"]["nvidia.com/gpumem"]
    assert (memory["allocatable"], memory["unclaimed"], memory["free"]) == (None, 3000, None)


def test_only_binary_quantities_are_capped():
    assert (parse_quantity("16Ei"), parse_quantity("-16Ei")) == (2**63 - 1, 1 - 2**63)
    assert parse_quantity("100E") == 10**20


def test_equal_selectors_compare_equal():
    structured = Selector.from_structured({"matchLabels": {"b": "1"}, **term(expression("a", "In", "y", "x", "y"))})
    assert {structured} == {Selector.parse("a in (x,y),b=1,b==1")}
    assert structured != Selector.parse("a in (x),b=1")


@pytest.mark.parametrize(("version", "expected"), [("v1.33.4-eks-1", True), ("v1.34.0", False), ("", False)])
def test_the_scheduler_of_the_version_in_a_snapshot_is_followed(plugin, version, expected):
    sidecar = container("proxy", restartPolicy="Always", ports=[{"containerPort": 80, "hostPort": 80}])
    saved = plugin.saved(node("n"), pod("other", "n", initContainers=[sidecar]), pod("p", initContainers=[sidecar]))
    header, _, rest = plugin("snapshot", *saved).out.partition("\n")
    text = json.dumps(json.loads(header) | {"kubernetes": version}) + "\n" + rest
    [item] = plugin.json("explain", "pod/p", "--snapshot", "-", stdin=text.encode()).items
    assert item["nodes"][0]["fits"] is expected
