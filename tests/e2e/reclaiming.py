"""What the tests of `reclaim` share."""

import json
from unittest.mock import ANY

from tests.builders import node, pod, pool, template, workload
from tests.e2e.admin import eventually
from tests.e2e.cluster import is_unschedulable
from tests.e2e.kubelets import LINGER

HOLD = "kubectl-pool/hold"
THEIRS = {"key": "theirs", "value": "x", "effect": "PreferNoSchedule"}
RECLAIM = ("reclaim", "a", "--yes", "-o", "json")


class Scene:
    """One node of 8 cores, filled by guests whose replacements have nowhere else to go."""

    def __init__(self, cluster, plugin):
        self.cluster = cluster
        self.node = cluster.create(node("a1", {"pool": "a"}, taints=[THEIRS]))
        plugin.rules(pool("a"), pool("b"), pool("c"))

    def guests(self, count, cpu, *, linger=False, **fields):
        guests = workload(
            "Deployment", "guest", count, labels={"app": "guest", "pool": "b"}, requests={"cpu": cpu}, **fields
        )
        template(guests)["metadata"]["annotations"] = {LINGER: ""} if linger else {}
        self.cluster.create(guests)
        self.first_guests = {each["metadata"]["uid"] for each in self.cluster.await_on("guest", count, ["a1"])}

    def owner(self, name="owner", cpu="8"):
        created = self.cluster.create(pod(name, labels={"app": name, "pool": "a"}, requests={"cpu": cpu}))
        self.cluster.await_pods(name, 1, is_unschedulable)
        return created

    def terminating(self, count):
        def found():
            pods = [each for each in self.cluster.pods("guest") if "deletionTimestamp" in each["metadata"]]
            return len(pods) == count and pods

        return eventually(found)

    def guests_left(self):
        pods = [each for each in self.cluster.pods("guest") if "deletionTimestamp" not in each["metadata"]]
        return len(self.first_guests & {each["metadata"]["uid"] for each in pods})

    def hold(self):
        current = self.cluster.admin.get(self.node)
        annotation = current["metadata"].get("annotations", {}).get(HOLD)
        ours = [{"key": HOLD, "value": ANY, "effect": "NoSchedule"}] if annotation else []
        assert current["spec"]["taints"] == [THEIRS, *ours]
        return annotation and json.loads(annotation)


def finished(process):
    out, _ = process.communicate(timeout=60)
    return process.returncode, json.loads(out)["items"]


def verdict(pod):
    """The scheduler's latest word on the pod: where it is bound, or why it is not. It is empty before the first try."""
    if node_name := pod["spec"].get("nodeName"):
        return f"bound to {node_name}"
    conditions = pod["status"].get("conditions", ())
    return next((each["message"] for each in conditions if each.get("reason") == "Unschedulable"), "")


def held_nodes(cluster):
    nodes = cluster.admin.list("Node")
    return [each["metadata"]["name"] for each in nodes if any(t["key"] == HOLD for t in each["spec"].get("taints", ()))]


def await_line(process, text):
    """Reads the run's stderr up to the line that has the text."""
    lines = []
    while text not in "".join(lines[-1:]):
        lines.append(process.stderr.readline().decode())
        assert lines[-1], lines
    return lines[-1]


def two_nodes_and_a_gang(cluster, plugin, *, linger=False):
    """Two guests fill a node each, and the two pods of an Indexed Job wait for a node each."""
    plugin.rules(pool("a"), pool("b"))
    guests = workload("Deployment", "guest", 2, labels={"app": "guest", "pool": "b"}, requests={"cpu": "8"})
    template(guests)["metadata"]["annotations"] = {LINGER: ""} if linger else {}
    cluster.create(node("a1", {"pool": "a"}), node("a2", {"pool": "a"}), guests)
    cluster.await_pods("guest", 2)
    spec = {"completionMode": "Indexed", "completions": 2}
    cluster.create(workload("Job", "train", 2, labels={"app": "train", "pool": "a"}, requests={"cpu": "8"}, spec=spec))
    cluster.await_pods("train", 2, is_unschedulable)
