"""Whether an eviction fails a Job, with the real Job controller as the oracle."""

import os
import threading
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from random import Random

import pytest

from kubectl_pool.core.pods.state import phase_of
from tests.builders import container, node, pod, pool, template, workload
from tests.e2e.admin import ApiError, eventually, path_of
from tests.e2e.kubelets import LINGER, repeating
from tests.e2e.reclaiming import RECLAIM, held_nodes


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


def has_failed(job):
    status = job["status"]
    return bool(
        status.get("failedIndexes") or {"FailureTarget", "Failed"} & {c["type"] for c in status.get("conditions", ())}
    )


def counted_in_full(cluster, job):
    """The Job once its status is up to date. Its controller writes none while it backs off, so that is cut short."""

    def is_done():
        leaving = [each for each in cluster.pods(job["metadata"]["name"]) if "deletionTimestamp" in each["metadata"]]
        for each in leaving:
            with suppress(ApiError):
                end(cluster, each, 143)
                cluster.admin.delete(each)
        return not leaving and not cluster.admin.get(job)["status"].get("uncountedTerminatedPods")

    eventually(is_done)
    return cluster.admin.get(job)


def victims_that_are_slow_to_go(cluster, random):
    """A pod that is deleted ends with SIGTERM's exit code after up to a second, and only then goes."""
    due = {}

    def end_those_due():
        for each in cluster.pods():
            uid = each["metadata"]["uid"]
            is_leaving = "deletionTimestamp" in each["metadata"] and phase_of(each) != "Failed"
            if is_leaving and due.setdefault(uid, time.monotonic() + random.random()) < time.monotonic():
                with suppress(ApiError):
                    end(cluster, each, 143, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
                    cluster.admin.delete(each)

    return repeating(end_those_due, 0.1)


def lingering_job(cluster, name, pods, spec, **fields):
    job = workload("Job", name, pods, spec=spec, requests={"cpu": "1"}, initContainers=[container("init")], **fields)
    template(job)["metadata"]["annotations"] = {LINGER: ""}
    return cluster.create(job)


def await_quiet(cluster, seconds=3):
    """Waits until no node has been held for longer than a run pauses between two plans."""
    last_held = time.monotonic()
    while time.monotonic() < last_held + seconds:
        last_held = time.monotonic() if held_nodes(cluster) else last_held
        time.sleep(0.1)


def random_policy(random, size):
    limit = {"backoffLimit": random.randrange(size)}
    return random.choice(
        [
            limit,
            limit | {"podReplacementPolicy": "Failed"},
            limit | policy(on_exit("Ignore", 42)),
            limit | policy(on_disruption("Ignore")),
            limit | {"completionMode": "Indexed", "completions": 50, "backoffLimitPerIndex": 1},
        ]
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_watching_fails_none_of_some_random_jobs(cluster, plugin, watching, seed):
    """Each pool has a run of its own, and each Job has pods in both. The first Job has the default limit of 6."""
    random = Random(seed)
    specs = [(8, {}), *((size := random.randint(2, 5), random_policy(random, size)) for _ in range(3))]
    total = sum(size for size, _ in specs)
    room = {"a": total // 2, "b": total - total // 2}
    plugin.rules(pool("a"), pool("b"))
    cluster.create(*(node(f"{name}1", {"pool": name}, {"cpu": str(cores)}) for name, cores in room.items()))
    jobs = [lingering_job(cluster, f"job-{index}", *each) for index, each in enumerate(specs)]
    for job, (size, _) in zip(jobs, specs, strict=True):
        cluster.await_pods(job["metadata"]["name"], size)
    for name, cores in room.items():
        fields = {"labels": {"app": "owner", "pool": name}, "requests": {"cpu": "1"}, "nodeSelector": {"pool": name}}
        cluster.create(*(pod(f"{name}-{index}", **fields) for index in range(cores)))

    with ExitStack() as stack:
        stack.enter_context(victims_that_are_slow_to_go(cluster, random))
        for copy in [stack.enter_context(watching(name, "--grace-period=0")) for name in room]:
            copy.await_line("now the leader")
        eventually(lambda: any("nodeName" in each["spec"] for each in cluster.pods("owner")))
        await_quiet(cluster)
    jobs = [counted_in_full(cluster, job) for job in jobs]
    assert [job["metadata"]["name"] for job in jobs if has_failed(job)] == []


def test_a_second_run_counts_the_evictions_that_the_status_does_not_show_yet(scene, cluster, plugin):
    job = lingering_job(cluster, "job", 8, {})
    cluster.await_pods("job", 8)
    for index in range(8):
        scene.owner(f"owner-{index}", "1")
    with victims_that_are_slow_to_go(cluster, Random(0)):
        placed = [plugin(*RECLAIM, code=1).column("outcome").count("Placed") for _ in range(3)]
    job = counted_in_full(cluster, job)
    assert (placed, job["status"]["failed"], has_failed(job)) == ([5, 1, 0], 6, False)


def test_a_watch_of_jobs_that_lags_does_not_fail_one(scene, cluster, plugin, proxy):
    """A pod on another node fails and is counted after the plan has been made, and no watch of Jobs shows that."""
    cluster.create(node("b1", {"pool": "b"}, {"cpu": "1"}))
    spread = [
        {
            "maxSkew": 1,
            "topologyKey": "pool",
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": {"app": "job"}},
        }
    ]
    job = lingering_job(cluster, "job", 2, {"backoffLimit": 1}, topologySpreadConstraints=spread)
    elsewhere = [each for each in cluster.await_pods("job", 2) if each["spec"]["nodeName"] == "b1"]
    scene.owner()
    has_ended = threading.Event()

    def intercept(request):
        if request.is_watch and "/jobs" in request.path:
            return request.stream(iter(lambda: has_ended.wait(60) and None, None))
        if request.is_write and elsewhere:
            end(cluster, elsewhere.pop(), 1)
            eventually(lambda: cluster.admin.get(job)["status"].get("failed"))
        return False

    proxy.intercept = intercept
    try:
        [item] = plugin(*RECLAIM, *proxy.flags, "--timeout=5s", code=1).items
    finally:
        has_ended.set()
    assert (item["outcome"], item["code"], item["victims"]) == ("Failed", "JobWouldFail", [])
