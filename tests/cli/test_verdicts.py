"""The verdict that leads `explain`, its funnel, and the command that it suggests."""

import re
import shlex

import pytest

from kubectl_pool.model.explanation import VerdictCause
from tests.builders import REQUIRED, node, obj, pod, pool, workload
from tests.plugin import ROOT
from tests.teams import team

GPU, OF_A, OF_B = "nvidia.com/gpu", {"pool": "a"}, {"pool": "b"}
EMPTY = [("v1", kind) for kind in ("LimitRange", "PersistentVolumeClaim", "PersistentVolume", "Pod", "Service")]
EMPTY += [("scheduling.k8s.io/v1", "PriorityClass"), ("policy/v1", "PodDisruptionBudget")]
GUESTS = workload("ReplicaSet", "guests", labels=OF_B)
CLUSTER = [
    *(node(name, OF_A, {GPU: 8, "memory": "1Ti"}) for name in ("a1", "a2")),
    *(node(f"b{index}", OF_B) for index in range(4)),
    GUESTS,
    pod("own", "a1", labels=OF_A, requests={GPU: 8}),
    pod("guest", "a2", labels=OF_B, owner=GUESTS, requests={GPU: 6}),
]
QUOTA = obj(
    "ResourceQuota",
    "gpus",
    namespace="default",
    status={"hard": {f"requests.{GPU}": "14"}, "used": {f"requests.{GPU}": "14"}},
)
APART = {"podAntiAffinity": {REQUIRED: [{"topologyKey": "pool", "labelSelector": {"matchLabels": OF_A}}]}}


def job(labels=None, status=None, **fields):
    made = workload("Job", "p", **fields) | {"status": status or {}}
    made["metadata"]["labels"] = labels or {}
    return made


def holds(kind, message=""):
    return {"conditions": [{"type": kind, "status": "True", "message": message}]}


CASES = {
    "it fits": ([pod("p")], "Fits", "It fits 6 of 6 nodes.", None),
    "it runs": ([pod("p", "b1", labels=OF_B)], "Scheduled", "It runs on b1, in pool b", None),
    "it is starting": ([pod("p", "b1", phase="Pending")], "Scheduled", "has not started", "kubectl events --for pod/p"),
    "it has failed": ([pod("p", "b1", phase="Failed")], "Finished", "It has failed", None),
    "a job that is done": ([job(status=holds("Complete"))], "Finished", "It has completed", None),
    "suspended": ([job(spec={"suspend": True})], "Suspended", "It is suspended", '\'{"spec":{"suspend":false}}\''),
    "queued in Kueue": (
        [job({"kueue.x-k8s.io/queue-name": "q"}, spec={"suspend": True})],
        "Suspended",
        'from the queue "q"',
        "get workloads.kueue.x-k8s.io",
    ),
    "gated": ([pod("p", schedulingGates=[{"name": "x/y"}], requests={GPU: 99})], "Gated", "are removed: x/y", None),
    "over quota": (
        [job(requests={GPU: 1}), QUOTA],
        "QuotaExceeded",
        "has 0 of requests.nvidia",
        "describe resourcequota/gpus",
    ),
    "a class that is missing": ([job(priorityClassName="x")], "AdmissionRefused", 'PriorityClass "x" does not', None),
    "refused by a webhook": (
        [workload("Deployment", "p") | {"status": holds("ReplicaFailure", "denied by policy")}],
        "AdmissionRefused",
        "denied by policy",
        None,
    ),
    "an empty pool": (
        [pod("p", labels={"pool": "c"}, nodeSelector={"pool": "c"})],
        "PoolEmpty",
        "its pool, c, has no",
        None,
    ),
    "a missing claim": (
        [pod("p", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "typo"}}])],
        "MissingClaim",
        "its claim typo does not exist",
        None,
    ),
    "no such label": ([pod("p", nodeSelector={"x": "y"})], "NoMatchingNode", "0 of 6 nodes match", None),
    "too large": ([pod("p", requests={GPU: 9})], "NoRoom", "even if empty; it needs 9 nvidia.com/gpu", None),
    "room that is lent": (
        [pod("p", labels=OF_A, requests={GPU: 8, "memory": "900Gi"})],
        "NoRoom",
        "It waits: 2 of 6 nodes match; both lack nvidia.com/gpu; 6 are lent to b.",
        "kubectl pool reclaim a --for pod/p -n default --dry-run",
    ),
    "room that only its own pods hold": (
        [pod("p", labels=OF_A, requests={GPU: 8}, nodeSelector={"kubernetes.io/hostname": "a1"})],
        "NoRoom",
        "1 of 6 nodes matches; that one lacks nvidia.com/gpu.",
        "kubectl pool usage --pool a",
    ),
    "other pods": ([pod("p", nodeSelector=OF_A, affinity=APART)], "OtherPods", "ruled out by its anti-affinity", None),
    "a cordon": (
        [pod("p", nodeSelector={"x": "y"}), node("x", {"x": "y"}, unschedulable=True)],
        "NodesUnavailable",
        "that one is cordoned",
        "kubectl pool nodes",
    ),
    "another scheduler": ([pod("p", schedulerName="volcano")], "Unknown", "its scheduler, volcano, has", None),
}


@pytest.fixture
def explain(plugin):
    plugin.rules(pool("a"), pool("b"), pool("c"))

    def run(subject, *objects, flags=("-o", "json")):
        name = f"{subject['kind']}/{subject['metadata']['name']}"
        return plugin("explain", name, *plugin.saved(*CLUSTER, subject, *objects, empty=EMPTY), *flags)

    return run


@pytest.mark.parametrize(("objects", "cause", "words", "command"), CASES.values(), ids=CASES)
def test_the_cause_the_verdict_and_the_next_command(explain, objects, cause, words, command):
    [item] = explain(*objects).items
    assert (item["cause"], item["nextCommand"] is None) == (cause, command is None)
    assert words in item["verdict"] and (command or "") in (item["nextCommand"] or "")
    text = explain(*objects, flags=()).out
    assert " ".join(text.partition("\n\n")[0].split()) == item["verdict"]
    assert len(text.splitlines()) <= 25


def test_the_docs_list_every_cause():
    documented = re.findall(r"^\| `([A-Z]\w+)` \|", (ROOT / "docs" / "explain.md").read_text(), re.M)
    assert documented == list(VerdictCause)


def test_each_node_is_under_one_reason_and_figures_are_about_nodes_that_could_take_it(explain):
    [item] = explain(pod("p", labels=OF_A, requests={GPU: 8, "memory": "900Gi"})).items
    assert item["funnel"] == [
        {"reason": f"needs 8 {GPU}; the most free is 2, on a2; 6 are lent to b", "nodes": ["a1", "a2"], "match": True},
        {"reason": f"needs 8 {GPU}; these nodes have none", "nodes": ["b0", "b1", "b2", "b3"], "match": False},
    ]
    assert [each["reason"] for each in item["obstacles"] if "memory" in each["reason"]] == ["needs 900Gi memory"]


def test_a_workload_s_verdict_is_about_the_pod_that_has_waited_longest(explain):
    owner = workload("Job", "j", 2, labels=OF_A)
    pods = [pod(name, labels=OF_A, owner=owner, requests={GPU: 8}) for name in ("new", "old")]
    for each, year in zip(pods, (2021, 2020), strict=True):
        each["metadata"]["creationTimestamp"] = f"{year}-01-01T00:00:00Z"
        each["status"]["conditions"] = [
            {"type": "PodScheduled", "status": "False", "message": f"no\x1b room in {year}"}
        ]
    [item] = explain(owner, *pods).items
    assert item["verdict"].startswith("2 of its pods wait: 2 of 6 nodes match")
    assert (item["waiting"]["pod"], item["waiting"]["seconds"] > 10**8) == ("old", True)
    assert re.search(
        r"old has waited for \d+d.*\nScheduler: +no\\x1b room in 2020", explain(owner, *pods, flags=()).out
    )


def test_the_next_command_works_as_it_is_printed(plugin, explain):
    text = explain(pod("p", labels=OF_A, requests={GPU: 8}), flags=()).out
    words = shlex.split(text.partition("Next:")[2].replace("\\\n", ""))
    assert plugin.json(*words[2:]).column("victims") == [["default/guest"]]


@pytest.mark.parametrize("rules", [[pool("a", reclaim="Never")], [pool("a"), team("default", limit=8)]])
def test_reclaim_is_not_suggested_where_it_would_refuse(plugin, explain, rules):
    plugin.rules(*rules, pool("b"))
    assert "reclaim" not in explain(pod("p", labels=OF_A, requests={GPU: 8})).items[0]["nextCommand"]


def test_a_node_has_a_verdict_too(explain):
    [item] = explain(node("x", OF_A, unschedulable=True)).items
    assert (item["cause"], item["verdict"]) == ("Cordoned", "It is in pool a, and it is cordoned.")
