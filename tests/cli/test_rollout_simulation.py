"""Whether `pin` foresees that a rollout would end, for each way in which a controller replaces pods.

The pin moves a workload to the node `target`. Each of its pods needs one core.
"""

from typing import NamedTuple

import pytest

from tests.builders import REQUIRED, container, node, obj, pod, workload

HOST_PORT = {"containers": [container(requests={"cpu": "1"}, ports=[{"containerPort": 80, "hostPort": 80}])]}
APART = {
    "affinity": {
        "podAntiAffinity": {
            REQUIRED: [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "w"}}}]
        }
    }
}
RECREATE = {"strategy": {"type": "Recreate"}}


class Case(NamedTuple):
    kind: str
    old: list[str]
    """The node of each pod that the workload has. It wants as many."""
    cores: int
    """The size of the target."""
    code: str | None
    spec: dict | None = None
    pod_spec: dict | None = None
    api_version: str | None = None


def rolling(surge, unavailable):
    return {"strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}


def update(**fields):
    return {"updateStrategy": {"rollingUpdate": fields}}


ON, OFF = ["target"], ["other"]
CASES = {
    "moves onto just enough room": Case("Deployment", OFF * 3, 3, None),
    "moves onto too little room": Case("Deployment", OFF * 3, 2, "NoRoom"),
    "surges into the one spare core": Case("Deployment", ON * 3, 4, None),
    "has no spare core and may lose no pod": Case("Deployment", ON * 3, 3, "RolloutDeadlock"),
    "25% of four pods may be unavailable": Case("Deployment", ON * 4, 4, None),
    "a number of pods may be unavailable": Case("Deployment", ON * 3, 3, None, rolling(1, 1)),
    "maxUnavailable rounds down": Case("Deployment", ON * 3, 3, "RolloutDeadlock", rolling(1, "33%")),
    "maxSurge rounds up, so no pod may be lost": Case("Deployment", ON * 3, 3, "RolloutDeadlock", rolling("1%", 0)),
    "both limits come to zero, so one pod may be lost": Case("Deployment", ON * 3, 3, None, rolling(0, "1%")),
    "the old pod on the target is assumed to go last": Case("Deployment", ON + OFF, 2, "RolloutDeadlock"),
    "Recreate frees the room first": Case("Deployment", ON * 3, 3, None, RECREATE),
    "Recreate does not make room": Case("Deployment", OFF * 3, 2, "NoRoom", RECREATE),
    "the old pod keeps its host port": Case("Deployment", ON, 8, "RolloutDeadlock", None, HOST_PORT),
    "the old pod repels the new one": Case("Deployment", ON, 8, "RolloutDeadlock", None, APART),
    "the replicas repel each other": Case("Deployment", OFF * 2, 8, "NoRoom", RECREATE, APART),
    "paused, so only the end state counts": Case("Deployment", ON * 3, 3, None, {"paused": True}),
    "each ordinal frees its own room": Case("StatefulSet", ON * 3, 3, None),
    "the last ordinal goes first and finds no room": Case("StatefulSet", ON + OFF, 1, "NoRoom"),
    "the partition leaves pods where they are": Case("StatefulSet", OFF * 3, 1, None, update(partition=2)),
    "pods below the partition keep their room": Case("StatefulSet", ON + OFF, 1, "NoRoom", update(partition=1)),
    "Kruise's StatefulSet has ordinals too": Case(
        "StatefulSet", OFF * 3, 1, None, update(partition=2), api_version="apps.kruise.io/v1beta1"
    ),
    "a daemon takes the place of its old pod": Case("DaemonSet", ON, 1, None),
    "a daemon that surges needs room for two": Case("DaemonSet", ON, 1, "NoRoom", update(maxSurge=1)),
    "a custom kind is checked at its end state": Case("Flock", ON * 3, 3, None, api_version="example.com/v1"),
    "a custom kind that would not fit": Case("Flock", OFF * 3, 2, "NoRoom", api_version="example.com/v1"),
    "a custom Deployment is not that of apps": Case("Deployment", ON * 3, 3, None, api_version="example.com/v1"),
}


def pin_to_target(plugin, case, cores_of_old_pod="1"):
    fields = {"requests": {"cpu": "1"}, **(case.pod_spec or {})}
    subject = workload(case.kind, "w", len(case.old), spec=case.spec, **fields)
    subject["apiVersion"] = case.api_version or subject["apiVersion"]
    child = obj("ReplicaSet", "w-1", namespace="default", owner=subject, spec=subject["spec"])
    owner = child if case.kind == "Deployment" else subject
    old = fields | {"requests": {"cpu": cores_of_old_pod}}
    pods = [pod(f"w-{index}", host, labels={"app": "w"}, owner=owner, **old) for index, host in enumerate(case.old)]
    nodes = [node("target", {}, {"cpu": case.cores}), node("other")]
    saved = plugin.saved(*nodes, subject, child, *pods, empty=[("v1", "LimitRange")])

    name = f"{case.kind}.{subject['apiVersion'].partition('/')[0]}/w"
    result = plugin.json("pin", name, "--to-node", "target", *saved, code=None)
    [item] = result.items
    assert result.code == int(bool(item["code"]))
    return item


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_rollout(plugin, case):
    item = pin_to_target(plugin, case)
    assert (item["outcome"], item["code"]) == ("Refused" if case.code else "Pinned", case.code)
    assert ("--force" in item["reason"]) == bool(case.code)


@pytest.mark.parametrize(
    ("old", "cores_of_old_pod", "needed"), [(ON * 3, "1", 1), (ON + OFF * 2, "2", 2), (ON + OFF * 2, "3", 3)]
)
def test_a_deadlock_comes_with_the_least_max_unavailable_that_ends_it(plugin, old, cores_of_old_pod, needed):
    def pin(unavailable):
        return pin_to_target(plugin, Case("Deployment", old, 3, None, rolling(1, unavailable)), cores_of_old_pod)

    assert f"raise its maxUnavailable from 0 to {needed}" in pin(0)["reason"]
    assert (pin(needed - 1)["code"], pin(needed)["outcome"]) == ("RolloutDeadlock", "Pinned")
