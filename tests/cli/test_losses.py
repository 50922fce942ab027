"""What `reclaim` foresees of evicting a pod. The pod `victim` fills the one node that the waiting pod needs."""

import json

import pytest

from tests.builders import node, obj, pod, pool, rule, workload
from tests.operators import custom, pod_template, ray_cluster

GPUS = {"nvidia.com/gpu": "8"}
REPLICAS = workload("ReplicaSet", "replicas")
NONE_OF = [("policy/v1", "PodDisruptionBudget"), ("scheduling.k8s.io/v1", "PriorityClass")]
IGNORE_DISRUPTIONS = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
TRACKED = ["batch.kubernetes.io/job-tracking"]


def victim(owner, **fields):
    return pod("victim", "a1", owner=owner, requests=GPUS, **fields)


def other(owner, name="other", **fields):
    return pod(name, "b1", owner=owner, requests=GPUS, **fields)


def below(owner, child):
    child["metadata"]["ownerReferences"] = pod("", owner=owner)["metadata"]["ownerReferences"]
    return child


def changed(original, **metadata):
    return original | {"metadata": original["metadata"] | metadata}


@pytest.fixture
def plan(plugin):
    """The step of the waiting pod, which must be the same on a default snapshot of the cluster."""
    plugin.rules(pool("a"), pool("b"))

    def run(*objects, allow=(), also_saved=True):
        nodes = node("a1", {"pool": "a"}, GPUS), node("b1", {"pool": "b"}, {"nvidia.com/gpu": "64"})
        waiting = pod("waiting", labels={"pool": "a"}, requests=GPUS)
        flags = [f"--allow={each}" for each in allow]
        [item] = plugin.json(
            "reclaim", "a", *flags, *plugin.saved(*nodes, waiting, *objects, empty=NONE_OF), code=None
        ).items
        if also_saved:
            saved = plugin("snapshot", "--snapshot=cluster.json").out.encode()
            assert plugin.json("reclaim", "a", *flags, "--snapshot=-", stdin=saved, code=None).items == [item]
        return item

    return run


def effect(item):
    """Sums a step up as "fails", "may fail", or the number of pods that lose their work."""
    if item["code"] == "JobWouldFail":
        return "may fail" if " may fail " in item["reason"] else "fails"
    assert item["victims"] == ["default/victim"], item["reason"]
    return sum(each["pods"] for each in item["lost"]) or 1


def ray(role, *above, labels=None, annotations=None, **spec):
    cluster = changed(ray_cluster(), annotations=annotations or {})
    cluster["spec"] |= spec
    for owner in above:
        below(owner, cluster)
    first = victim(cluster, labels={"ray.io/node-type": role, **(labels or {})})
    worker = {"ray.io/node-type": "worker"}
    return [
        *above,
        cluster,
        first,
        other(cluster, labels=worker | (labels or {})),
        other(cluster, "third", labels=worker),
    ]


def ray_job(failed=0, **spec):
    return custom("ray.io/v1", "RayJob", **spec) | {"status": {"failed": failed}}


def kubeflow(kind, prefix, policy, master=None, **spec):
    def role(restart):
        return {"replicas": 1, "restartPolicy": restart, "template": pod_template("any")}

    roles = {"Master": role(master or policy), "Worker": role(policy)}
    job = custom("kubeflow.org/v1", kind, **{f"{prefix}ReplicaSpecs": roles}, **spec)
    own = "Never" if policy == "ExitCode" else policy
    labels = {"training.kubeflow.org/replica-type": "worker"}
    return [job, victim(job, labels=labels, restartPolicy=own), other(job)]


def mpi(role, **spec):
    job = custom("kubeflow.org/v2beta1", "MPIJob")
    launcher = below(job, workload("Job", "launcher", spec=spec))
    labels = {"training.kubeflow.org/job-role": role}
    return [job, launcher, victim(launcher if role == "launcher" else job, labels=labels), other(job)]


def job_set(backoff_limit=0, restarts=0, **policy):
    parent = custom("jobset.x-k8s.io/v1alpha2", "JobSet", **({"failurePolicy": policy} if policy else {}))
    parent["status"] = {"restartsCountTowardsMax": restarts}
    first, second = (below(parent, workload("Job", name, spec={"backoffLimit": backoff_limit})) for name in "xy")
    return [parent, first, second, victim(first, labels={"jobset.sigs.k8s.io/replicatedjob-name": "x"}), other(second)]


def volcano(*policies, of_task=(), retries=0):
    task = {"name": "t", "replicas": 2, "template": pod_template("any"), "policies": list(of_task)}
    job = custom("batch.volcano.sh/v1alpha1", "Job", tasks=[task], policies=list(policies))
    job["status"] = {"retryCount": retries}
    return [job, victim(job, labels={"volcano.sh/task-spec": "t"}, restartPolicy="Never"), other(job)]


def wrapped(resets, *, plain_pod=False, **settings):
    wrapper = custom("workload.codeflare.dev/v1beta2", "AppWrapper") | {"status": {"resettingCount": resets}}
    wrapper["metadata"]["annotations"] = {f"workload.codeflare.dev.appwrapper/{key}": settings[key] for key in settings}
    job = below(wrapper, workload("Job", "j"))
    return [wrapper, job, victim(wrapper if plain_pod else job), other(job)]


def gang_job(size, **spec):
    job = workload("Job", "j", spec={"completionMode": "Indexed", "completions": size, "parallelism": size, **spec})
    return [job, victim(job), *(other(job, f"other-{index}") for index in range(1, size))]


def on(event, action):
    return {"event": event, "action": action}


KINDS = {
    "a Ray worker": (ray("worker"), 1),
    "a Ray head": (ray("head"), 3),
    "a Ray head whose state is kept outside": (ray("head", gcsFaultToleranceOptions={"redisAddress": "r"}), 1),
    "the same, by annotation": (ray("head", annotations={"ray.io/ft-enabled": "True"}), 1),
    "one host of a Ray replica": (ray("worker", labels={"ray.io/worker-group-replica-name": "r0"}), 2),
    "a RayJob's head": (ray("head", ray_job()), "fails"),
    "a RayJob's head, with an attempt left": (ray("head", ray_job(1, backoffLimit=2)), 3),
    "a RayJob's head, with none left": (ray("head", ray_job(2, backoffLimit=2)), "fails"),
    "a RayJob's head, if the RayJob was not read": (ray("head", ray_job(backoffLimit=2))[1:], "may fail"),
    "a RayJob's worker": (ray("worker", ray_job()), "may fail"),
    "a RayJob's worker, with an attempt left": (ray("worker", ray_job(backoffLimit=1)), 3),
    "PyTorchJob, Never": (kubeflow("PyTorchJob", "pytorch", "Never"), "fails"),
    "PyTorchJob, OnFailure": (kubeflow("PyTorchJob", "pytorch", "OnFailure"), 2),
    "PyTorchJob, ExitCode": (kubeflow("PyTorchJob", "pytorch", "ExitCode"), "may fail"),
    "PyTorchJob, whose master has Never": (kubeflow("PyTorchJob", "pytorch", "OnFailure", "Never"), "may fail"),
    "PyTorchJob, with no back-off": (
        kubeflow("PyTorchJob", "pytorch", "OnFailure", runPolicy={"backoffLimit": 0}),
        "may fail",
    ),
    "PyTorchJob, with back-off for its other pods": (
        kubeflow("PyTorchJob", "pytorch", "OnFailure", runPolicy={"backoffLimit": 2}),
        2,
    ),
    "PyTorchJob, whose other pods would use up its back-off": (
        kubeflow("PyTorchJob", "pytorch", "OnFailure", runPolicy={"backoffLimit": 1}),
        "may fail",
    ),
    "TFJob, OnFailure": (kubeflow("TFJob", "tf", "OnFailure"), "fails"),
    "TFJob, with dynamic workers": (kubeflow("TFJob", "tf", "Never", enableDynamicWorker=True), 2),
    "XGBoostJob, OnFailure": (kubeflow("XGBoostJob", "xgb", "OnFailure"), "fails"),
    "MPIJob of the training operator": (kubeflow("MPIJob", "mpi", "Never"), "fails"),
    "an MPI launcher": (mpi("launcher"), 2),
    "an MPI launcher, with no back-off": (mpi("launcher", backoffLimit=0), "fails"),
    "an MPI worker": (mpi("worker"), "may fail"),
    "JobSet, whose Job goes on": (job_set(6), 2),
    "JobSet, with no policy": (job_set(), "fails"),
    "JobSet, with a restart left": (job_set(restarts=1, maxRestarts=2), 2),
    "JobSet, with none left": (job_set(restarts=2, maxRestarts=2), "fails"),
    "JobSet, with a rule to fail": (job_set(maxRestarts=2, rules=[{"action": "FailJobSet"}]), "fails"),
    "JobSet, with that rule for another Job": (
        job_set(maxRestarts=2, rules=[{"action": "FailJobSet", "targetReplicatedJobs": ["y"]}]),
        2,
    ),
    "JobSet, with that rule for some reasons": (
        job_set(maxRestarts=2, rules=[{"action": "FailJobSet", "onJobFailureReasons": ["PodFailurePolicy"]}]),
        "may fail",
    ),
    "JobSet, with free restarts": (job_set(rules=[{"action": "RestartJobSetAndIgnoreMaxRestarts"}]), 2),
    "Volcano, with no policy": (volcano(), 2),
    "Volcano, with a retry left": (volcano(on("PodEvicted", "RestartJob"), retries=1), 2),
    "Volcano, with none left": (volcano(on("PodEvicted", "RestartJob"), retries=2), "fails"),
    "Volcano, aborted": (volcano({"events": ["*"], "action": "AbortJob"}), "fails"),
    "Volcano, where the task's policy comes first": (volcano(on("*", "AbortJob"), of_task=[on("*", "RestartPod")]), 2),
    "Volcano, ended by an exit code": (volcano({"exitCode": 137, "action": "TerminateJob"}), "may fail"),
    "AppWrapper, with a retry left": (wrapped(2), 2),
    "AppWrapper, with none left": (wrapped(3), "may fail"),
    "AppWrapper, of a plain pod": (wrapped(0, plain_pod=True), "fails"),
    "AppWrapper, that goes by exit codes": (wrapped(0, terminalExitCodes="143"), "may fail"),
    "AppWrapper, with a limit that is no number": (wrapped(2, retryLimit="9" * 5000), 2),
    "a gang Job that allows a failure of each pod": (gang_job(6), 6),
    "a gang Job that does not": (gang_job(7), "may fail"),
    "a gang Job that ignores disruptions": (gang_job(7, podFailurePolicy={"rules": [IGNORE_DISRUPTIONS]}), 7),
    "a work queue that has begun to end": (
        [queue := workload("Job", "j", spec={"parallelism": 2}) | {"status": {"succeeded": 1}}, victim(queue)],
        "may fail",
    ),
    "a Job of another manager": ([job := workload("Job", "j", spec={"managedBy": "a.io/b"}), victim(job)], "may fail"),
}


@pytest.mark.parametrize(("objects", "expected"), KINDS.values(), ids=KINDS)
def test_what_losing_a_pod_does_to_each_kind(plan, objects, expected):
    assert effect(plan(*objects)) == expected


@pytest.mark.parametrize("junk", ["text", 7, ["text"], [7], {"a": None}])
def test_a_custom_kind_may_hold_anything(plan, junk):
    for owner, *others in (job_set(), volcano(), kubeflow("PyTorchJob", "pytorch", "Never")):
        owner["spec"] = dict.fromkeys(["policies", "maxRetry", "pytorchReplicaSpecs"], junk)
        owner["spec"] |= {"failurePolicy": {"rules": junk}, "tasks": [{"name": "t", "policies": junk}]}
        assert effect(plan(owner, *others, also_saved=False)) == (2 if owner["kind"] == "Job" else "fails")


def test_a_gang_of_a_users_kind_is_protected_unless_its_pods_restart(plan, plugin):
    flock = custom("example.com/v1", "Flock")
    declared = rule("WorkloadKind", "flock") | {"spec": {"group": "example.com", "kind": "Flock", "pods": "Gang"}}
    plugin.rules(pool("a"), pool("b"), declared)
    assert effect(plan(flock, victim(flock, restartPolicy="Never"), other(flock))) == "may fail"
    assert effect(plan(flock, victim(flock, restartPolicy="OnFailure"), other(flock))) == 2


def test_a_job_that_may_be_failed_is_lost_whole(plan):
    item = plan(*kubeflow("PyTorchJob", "pytorch", "Never"), allow=["fail-job"])
    assert "that fails pytorchjob.kubeflow.org/w" in item["reason"]
    assert item["replacements"][0]["note"] == "its PyTorchJob will fail"
    job = workload("Job", "j", spec={"backoffLimit": 0})
    [lost] = plan(job, victim(job), other(job), allow=["fail-job"])["lost"]
    assert (lost["name"], lost["devices"], lost["dependents"]) == ("job/j", {"nvidia.com/gpu": 16}, ["other"])


def test_a_job_that_fails_only_by_several_evictions_is_lost_whole_and_costs_more(plan):
    job, half = workload("Job", "j", spec={"backoffLimit": 1}), {"nvidia.com/gpu": 4}
    scene = job, *(pod(name, "a1", owner=job, requests=half) for name in "xy"), other(job)
    assert [each["pods"] for each in plan(*scene, allow=["fail-job"])["lost"]] == [3]
    harmless = REPLICAS, node("a2", {"pool": "a"}, GPUS), *(pod(n, "a2", owner=REPLICAS, requests=half) for n in "uv")
    assert plan(*scene, *harmless, allow=["fail-job"])["node"] == "a2"


def test_a_replica_goes_before_a_head_that_ranks_lower(plan):
    replica = pod("replica", "a2", owner=REPLICAS, requests=GPUS, priority=5, preemptionPolicy="Never")
    assert plan(*ray("head"), REPLICAS, node("a2", {"pool": "a"}, GPUS), replica)["victims"] == ["default/replica"]


def test_a_driver_takes_its_executors_with_it_and_replaces_one(plan):
    executor = {"labels": {"spark-role": "executor"}, "restartPolicy": "Never"}
    driver = victim(None)
    [lost] = plan(driver, other(driver, "e1", **executor), other(driver, "e2", **executor), allow=["bare"])["lost"]
    assert (lost["name"], lost["pods"], lost["dependents"]) == ("pod/victim", 3, ["e1", "e2"])
    driver = other(None)
    assert effect(plan(driver, victim(driver, **executor))) == 1
    assert plan(driver, victim(driver))["code"] == "RunOnce"


def test_ownership_counts_through_workloads_and_without_control(plan):
    first = victim(REPLICAS)
    workers = below(first, workload("StatefulSet", "workers"))
    workers["metadata"]["ownerReferences"][0]["controller"] = False
    second = other(workers)
    third = other(second, "third", labels={"spark-role": "executor"})
    assert plan(REPLICAS, first, workers, second, third)["lost"][0]["dependents"] == ["other", "third"]


@pytest.mark.parametrize(
    ("fields", "others", "code"),
    [
        ({"annotations": {"karpenter.sh/do-not-disrupt": "true"}}, [], "DoNotDisrupt"),
        ({"volumes": [{"name": "v", "emptyDir": {}}]}, [], "LocalStorage"),
        (
            {"labels": {"app": "w"}},
            [obj("PodDisruptionBudget", "b", namespace="default", spec={"selector": {"matchLabels": {"app": "w"}}})],
            "DisruptionBudget",
        ),
    ],
)
def test_what_protects_a_dependent_protects_the_pod_that_it_depends_on(plan, fields, others, code):
    cluster, head, *_ = ray("head")
    assert plan(cluster, head, other(cluster, **fields), *others)["code"] == code


def leader_worker_set(victim_is_leader, scratch_on_other, **policy):
    parent = custom("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", leaderWorkerTemplate=policy)
    labels = {"labels": {"leaderworkerset.sigs.k8s.io/group-index": "0"}}
    own, others = labels, labels | {"volumes": [{"name": "v", "emptyDir": {}}] * scratch_on_other}
    leaders = below(parent, workload("StatefulSet", "leaders"))
    leader = victim(leaders, **own) if victim_is_leader else other(leaders, **others)
    workers = below(leader, workload("StatefulSet", "workers"))
    return parent, leaders, leader, workers, other(workers, **others) if victim_is_leader else victim(workers, **own)


@pytest.mark.parametrize(
    ("is_leader", "policy", "code"),
    [
        (True, {}, "LocalStorage"),
        (False, {}, "LocalStorage"),
        (True, {"restartPolicy": "None"}, "LocalStorage"),
        (False, {"restartPolicy": "None"}, None),
    ],
)
def test_a_member_of_the_gang_that_is_ended_too_is_a_dependent(plan, is_leader, policy, code):
    assert plan(*leader_worker_set(is_leader, True, **policy))["code"] == code
    assert effect(plan(*leader_worker_set(is_leader, False, **policy))) == 2


def test_a_job_that_the_victim_owns_would_be_deleted(plan):
    first = victim(REPLICAS)
    job = below(first, workload("Job", "child"))
    item = plan(REPLICAS, first, job, other(job))
    assert (effect(item), "job/child" in item["reason"]) == ("fails", True)


def test_a_mark_on_a_driver_does_not_protect_its_executors(plan):
    driver = other(None, annotations={"karpenter.sh/do-not-disrupt": "true"})
    assert effect(plan(driver, victim(driver, labels={"spark-role": "executor"}))) == 1


def volcano_group(name, **spec):
    return obj("PodGroup", name, namespace="default", api_version="scheduling.volcano.sh/v1beta1", spec=spec)


def test_neither_a_group_of_one_nor_a_workload_hides_a_wider_group(plan):
    marks = {"scheduling.k8s.io/group-name": "own", "godel.bytedance.com/pod-group-name": "wide"}
    job, *_ = gang_job(2)
    scene = job, victim(job, annotations=marks), other(job, annotations=marks), volcano_group("own", minMember=1)
    assert [each["name"] for each in plan(*scene)["lost"]] == ["job/j"]
    [lost] = plan(*scene, REPLICAS, other(REPLICAS, "server", annotations=marks))["lost"]
    assert (lost["name"], lost["pods"]) == ("podgroup/wide", 3)


def leaving(job, name, finalizers=TRACKED, *, evicted=True):
    made = changed(pod(name, "b1", owner=job), deletionTimestamp="2026-01-01T00:00:00Z", finalizers=finalizers)
    made["status"]["conditions"] = [{"type": "DisruptionTarget", "status": "True"}] if evicted else []
    return made


def test_a_job_counts_the_pods_that_its_status_does_not_show_yet(plan):
    job = workload("Job", "j", spec={"backoffLimit": 2})
    running = changed(victim(job), finalizers=TRACKED)
    first, second = leaving(job, "x"), leaving(job, "y")
    crashed = changed(pod("z", "b1", owner=job, phase="Failed"), finalizers=TRACKED)
    uncounted = job | {"status": {"uncountedTerminatedPods": {"failed": [first["metadata"]["uid"]]}}}
    assert effect(plan(job, running, first, second)) == effect(plan(job, running, first, crashed)) == "fails"
    assert effect(plan(uncounted, running, first)) == 1
    assert effect(plan(job | {"status": {"failed": 1}}, running, leaving(job, "x", []))) == 1


def test_a_rule_that_ignores_disruptions_does_not_cover_a_pod_that_was_deleted(plan):
    rules = [{"action": "Count", "onExitCodes": {"operator": "In", "values": [143], "containerName": "counted"}}]
    rules += [IGNORE_DISRUPTIONS]
    job = workload("Job", "j", spec={"backoffLimit": 1, "podFailurePolicy": {"rules": rules}})
    running = changed(victim(job), finalizers=TRACKED)
    running["spec"]["containers"][0]["name"] = "counted"
    assert effect(plan(job, running, leaving(job, "x"))) == 1
    assert effect(plan(job, running, leaving(job, "x", evicted=False))) == "fails"


@pytest.mark.parametrize(("expires", "expected"), [("2999-01-01T00:00:00Z", "fails"), ("2000-01-01T00:00:00Z", 1)])
def test_a_job_counts_the_victims_of_another_run(plan, expires, expected):
    job = workload("Job", "j", spec={"backoffLimit": 1})
    hold = {"run": "r", "holder": "h", "pool": "b", "pods": [], "expires": expires, "victims": ["default/other"]}
    held = node("b2", {"pool": "b"}, taints=[{"key": "kubectl-pool/hold", "effect": "NoSchedule"}])
    held = changed(held, annotations={"kubectl-pool/hold": json.dumps(hold)})
    assert effect(plan(job, victim(job), other(job), held)) == expected


def test_a_budget_does_not_count_on_a_pod_that_has_just_stopped_being_ready(plan):
    status = {"disruptionsAllowed": 1, "currentHealthy": 2, "desiredHealthy": 1}
    budget = obj("PodDisruptionBudget", "b", namespace="default", spec={"selector": {}}, status=status)

    def ready(made, answer="True"):
        return made | {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": answer}]}}

    scene = REPLICAS, budget, ready(victim(REPLICAS))
    assert effect(plan(*scene, ready(other(REPLICAS)))) == 1
    assert plan(*scene, ready(other(REPLICAS), "False"))["code"] == "DisruptionBudget"
