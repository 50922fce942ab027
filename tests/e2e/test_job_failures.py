"""Whether an eviction fails a Job, with the real Job controller as the oracle."""

import pytest

from kubectl_pool.core.pods import phase_of
from tests.builders import container, template, workload
from tests.e2e.admin import eventually, path_of
from tests.e2e.kubelets import LINGER


def on_exit(action, *values, operator="In", **more):
    return {"action": action, "onExitCodes": {"operator": operator, "values": list(values), **more}}


def on_disruption(action):
    return {"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}


def policy(*rules, **spec):
    return {"podFailurePolicy": {"rules": list(rules)}, **spec}


INDEXED = {"completionMode": "Indexed", "completions": 3}
CASES = {
    "within the backoffLimit": ({"backoffLimit": 2}, 0, False),
    "past the backoffLimit": ({"backoffLimit": 1}, 0, True),
    "past it with an earlier failure": ({"backoffLimit": 2}, 1, True),
    "disruptions are ignored": (policy(on_disruption("Ignore"), backoffLimit=0), 0, False),
    "an exit code comes first": (policy(on_exit("FailJob", 0, operator="NotIn"), on_disruption("Ignore")), 0, True),
    "an exit code comes second": (policy(on_disruption("Ignore"), on_exit("FailJob", 143)), 0, False),
    "another exit code": (policy(on_exit("FailJob", 42), on_disruption("Ignore"), backoffLimit=0), 0, False),
    "the exit code of an init container": (policy(on_exit("FailJob", 143, containerName="init")), 0, False),
    "the exit code is ignored": (policy(on_exit("Ignore", 137, 143), backoffLimit=0), 0, False),
    "a disruption fails it": (policy(on_disruption("FailJob")), 0, True),
    "Count comes before Ignore": (policy(on_exit("Count", 143), on_disruption("Ignore"), backoffLimit=1), 0, True),
    "failures of two indexes do not add up": (INDEXED | {"backoffLimitPerIndex": 1}, 0, False),
    "an index has spent its limit": (INDEXED | {"backoffLimitPerIndex": 1}, 1, True),
    "the backoffLimit holds beside it": (INDEXED | {"backoffLimitPerIndex": 1, "backoffLimit": 1}, 0, True),
    "FailIndex": (INDEXED | policy(on_disruption("FailIndex"), backoffLimitPerIndex=5), 0, True),
}


def end(cluster, pod, exit_code, finished_at="2026-01-01T00:00:00Z"):
    """Does what a kubelet does when the pod's container exits. A time long ago spares the Job's back-off."""

    def statuses(name, code):
        state = {"terminated": {"exitCode": code, "finishedAt": finished_at}}
        return [{"name": name, "image": "i", "imageID": "i", "ready": False, "restartCount": 0, "state": state}]

    ended = {"containerStatuses": statuses("main", exit_code), "initContainerStatuses": statuses("init", 0)}
    cluster.admin.patch(pod, "status", status={"phase": "Failed", **ended})


@pytest.mark.parametrize(("spec", "earlier_failures", "fails"), CASES.values(), ids=CASES)
def test_the_plan_foresees_what_evicting_both_pods_does(scene, cluster, plugin, spec, earlier_failures, fails):
    fields = {"labels": {"app": "job"}, "requests": {"cpu": "4"}, "initContainers": [container("init")]}
    job = workload("Job", "job", 2, spec=spec, **fields)
    template(job)["metadata"]["annotations"] = {LINGER: ""}
    job = cluster.create(job)

    def running():
        return eventually(
            lambda: len(pods := [p for p in cluster.pods("job") if phase_of(p) == "Running"]) == 2 and pods
        )

    for _ in range(earlier_failures):
        end(cluster, running()[0], 1)
        eventually(lambda: cluster.admin.get(job)["status"].get("failed"))
    victims = running()
    scene.owner()
    assert plugin.json("reclaim", "a", "--dry-run", code=int(fails)).column("code") == [
        "JobWouldFail" if fails else None
    ]

    for victim in victims:
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": victim["metadata"]["name"]}}
        cluster.admin.request("POST", f"{path_of(victim)}/eviction", eviction)
    for victim in victims:
        end(cluster, victim, 143)

    def verdict_of_controller():
        status = cluster.admin.get(job)["status"]
        if status.get("failedIndexes") or any(each["type"] == "FailureTarget" for each in status.get("conditions", ())):
            return "fails"
        pods = [each for each in cluster.pods("job") if "deletionTimestamp" not in each["metadata"]]
        is_replaced = sum(phase_of(each) != "Failed" for each in pods) == 2
        return (
            is_replaced
            and not any(cluster.admin.get(each)["metadata"].get("finalizers") for each in victims)
            and "goes on"
        )

    assert eventually(verdict_of_controller) == ("fails" if fails else "goes on")
