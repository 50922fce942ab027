"""`pin --replace-selector` and `--from-pool`."""

import pytest
import yaml

from tests.builders import REQUIRED, node, pod, pool, workload

NONE_OF = [("v1", "LimitRange"), ("apps/v1", "ReplicaSet")]
NODES = [node(f"{name}1", {"pool": name, "disk": disk}) for name, disk in (("a", "ssd"), ("b", "ssd"), ("c", "hdd"))]
MANIFEST = b"""\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      nodeSelector:
        pool: "a"  # since the start
        disk: ssd
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: pool, operator: In, values: [a]}  # again
              - {key: spot, operator: DoesNotExist}
      containers: [{name: web, image: web}]
"""


@pytest.fixture(autouse=True)
def _rules(plugin):
    plugin.rules(pool("a", pods=[{"nodeSelector": {"pool": "a"}}]), pool("b"), pool("c"))


def pin(plugin, text, *flags, **options):
    return plugin("pin", "-f", "-", *flags, stdin=text, **options)


def demands(text):
    spec = yaml.safe_load(text)["spec"]["template"]["spec"]
    [term] = spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    return spec.get("nodeSelector"), {each["key"]: each.get("values") for each in term["matchExpressions"]}


def test_only_what_clashes_is_taken_out_and_unpin_restores_the_bytes(plugin):
    saved = plugin.saved(*NODES)
    assert "--replace-selector" in pin(plugin, MANIFEST, "--to-pool=b", *saved, code=1).err
    moved = pin(plugin, MANIFEST, "--to-pool=b", "--replace-selector", *saved)
    assert demands(moved.out) == ({"disk": "ssd"}, {"spot": None, "pool": ["b"]})
    assert 'pool "a" is the home of its pods only by the selector' in moved.err
    assert plugin("unpin", "-f", "-", stdin=moved.out.encode()).out.encode() == MANIFEST


def test_without_the_flag_no_more_is_taken_out_and_nothing_comes_back(plugin):
    saved = plugin.saved(*NODES)
    on_b = pin(plugin, MANIFEST, "--to-pool=b", "--replace-selector", *saved).out.encode()
    assert pin(plugin, on_b, "--to-pool=c", *saved, code=1).out.encode() == on_b
    on_c = pin(plugin, on_b, "--to-pool=c", "--replace-selector", *saved).out.encode()
    assert demands(on_c) == (None, {"spot": None, "pool": ["c"]})
    assert pin(plugin, on_c, "--to-pool=c").out.encode() == on_c
    assert plugin("unpin", "-f", "-", stdin=on_c).out.encode() == MANIFEST


def test_one_command_empties_a_pool_and_lists_what_stays(plugin):
    workloads = {
        "a1": [
            workload("StatefulSet", "db", nodeSelector={"pool": "a"}),
            workload("Job", "j"),
            workload("DaemonSet", "d"),
        ],
        "b1": [workload("StatefulSet", "elsewhere")],
    }
    objects = [pod("bare", "a1")]
    for host, owners in workloads.items():
        objects += [*owners, *(pod(f"{each['metadata']['name']}-0", host, owner=each) for each in owners)]
    saved = plugin.saved(*NODES, *objects, empty=NONE_OF)
    result = plugin.json("pin", "-A", "--from-pool=a", "--to-pool=c", "--replace-selector", *saved)
    assert result.by_name("code") == {"db": None, "j": "JobStarted", "d": "PerNode", "bare": "BarePod"}


def test_what_has_no_pods_but_selects_only_the_pool_is_moved_too(plugin):
    there = workload("CronJob", "nightly", nodeSelector={"pool": "a"})
    saved = plugin.saved(*NODES, there, workload("CronJob", "anywhere"), empty=[("v1", "Pod"), *NONE_OF])
    result = plugin.json("pin", "-A", "--from-pool=a", "--to-pool=c", "--replace-selector", *saved)
    assert result.by_name("outcome") == {"nightly": "Pinned"}


def test_unpin_does_not_go_back_to_nodes_that_are_gone(plugin):
    moved = yaml.safe_load(pin(plugin, MANIFEST, "--to-pool=b", "--replace-selector").out)
    unpin = "unpin", "deploy/web"
    assert plugin.json(*unpin, *plugin.saved(*NODES, moved)).column("outcome") == ["Unpinned"]
    without_a = plugin.saved(*NODES[1:], moved)
    assert plugin.json(*unpin, *without_a, code=1).column("code") == ["NoSuitableNode"]
    assert plugin.json(*unpin, *without_a, "--force").column("outcome") == ["Unpinned"]
