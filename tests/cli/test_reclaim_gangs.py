"""Plans to reclaim where the waiting pods, or the guests, are gangs. Each node has 8 GPUs, and each pod takes all."""

import pytest

from tests.builders import node, obj, pod, pool, workload
from tests.operators import custom

GPUS = {"nvidia.com/gpu": "8"}
REPLICAS = workload("ReplicaSet", "replicas")


def indexed(name, size, **spec):
    return workload("Job", name, size, spec={"completionMode": "Indexed", "completions": size, **spec})


def members(owner, hosts, *, home="b", labels=None, **fields):
    name = owner["metadata"]["name"]
    fields = {"owner": owner, "requests": GPUS, "labels": {"pool": home, **(labels or {})}} | fields
    return [owner, *(pod(f"{name}-{index}", host, **fields) for index, host in enumerate(hosts))]


def waiting(size, **fields):
    return members(indexed("train", size), [None] * size, home="a", priority=9, **fields)


@pytest.fixture
def plan(plugin):
    plugin.rules(pool("a"), pool("b"))

    def run(nodes, *objects, flags=(), code=0):
        pool_nodes = [node(f"a{index}", {"pool": "a"}, GPUS) for index in range(nodes)]
        saved = plugin.saved(*pool_nodes, node("b0", {}, GPUS), *objects, empty=[("policy/v1", "PodDisruptionBudget")])
        return plugin.json("reclaim", "a", *saved, *flags, code=code)

    return run


def victims(result):
    return sorted(name.partition("/")[2] for names in result.column("victims") for name in names)


def pod_group(api_version, **spec):
    return obj("PodGroup", "g", namespace="default", api_version=api_version, spec=spec)


VOLCANO, KUBERNETES = {"annotations": {"scheduling.k8s.io/group-name": "g"}}, {"schedulingGroup": {"podGroupName": "g"}}
KAI = {"annotations": {"pod-group-name": "g"}}
PYTORCH = custom("kubeflow.org/v1", "PyTorchJob", "w")
WHAT_MAKES_A_GANG = {
    "our annotation": (REPLICAS, {"annotations": {"kubectl-pool/gang": "g"}}, [], "gang/g"),
    "our annotation against a kind": (PYTORCH, {"annotations": {"kubectl-pool/gang": "false"}}, [], None),
    "Kubernetes": (REPLICAS, KUBERNETES, [], "podgroup/g"),
    "Kubernetes, basic": (
        REPLICAS,
        KUBERNETES,
        [pod_group("scheduling.k8s.io/v1", schedulingPolicy={"basic": {}})],
        None,
    ),
    "Volcano": (REPLICAS, VOLCANO, [pod_group("scheduling.volcano.sh/v1", minMember=2)], "podgroup/g"),
    "Volcano, of one": (REPLICAS, VOLCANO, [pod_group("scheduling.volcano.sh/v1", minMember=1)], None),
    "a kind, in a group of one": (
        PYTORCH,
        VOLCANO,
        [pod_group("scheduling.volcano.sh/v1", minMember=1)],
        "pytorchjob.kubeflow.org/w",
    ),
    "an Indexed Job, in a group that was not read": (indexed("j", 2), KAI, [], "job/j"),
    "KAI, of none": (REPLICAS, KAI, [pod_group("scheduling.run.ai/v2alpha2", minMember=0)], None),
    "KAI, with subgroups": (
        REPLICAS,
        KAI,
        [pod_group("scheduling.run.ai/v2alpha2", minMember=1, subGroups=[{"name": "workers", "minMember": 2}])],
        "podgroup/g",
    ),
    "Kubernetes, disrupted only together": (
        REPLICAS,
        KUBERNETES,
        [pod_group("scheduling.k8s.io/v1", schedulingPolicy={"gang": {"minCount": 1}}, disruptionMode={"all": {}})],
        "podgroup/g",
    ),
    "YuniKorn": (
        REPLICAS,
        {"annotations": {"yunikorn.apache.org/task-group-name": "workers"}, "labels": {"applicationId": "g"}},
        [],
        "podgroup/g",
    ),
    "YuniKorn, with no task group": (REPLICAS, {"labels": {"applicationId": "g"}}, [], None),
    "Koordinator": (REPLICAS, {"annotations": {"gang.scheduling.koordinator.sh/name": "g"}}, [], "podgroup/g"),
    "Armada, of one": (
        REPLICAS,
        {"annotations": {"armadaproject.io/gangId": "g", "armadaproject.io/gangCardinality": "1"}},
        [],
        None,
    ),
    "Godel": (REPLICAS, {"annotations": {"godel.bytedance.com/pod-group-name": "g"}}, [], "podgroup/g"),
    "Grove": (REPLICAS, {"labels": {"grove.io/podgang": "g"}}, [], "podgroup/g"),
    "Kueue": (REPLICAS, {"labels": {"kueue.x-k8s.io/pod-group-name": "g"}}, [], "podgroup/g"),
    "KAI": (REPLICAS, KAI, [], "podgroup/g"),
    "scheduler-plugins": (REPLICAS, {"labels": {"scheduling.x-k8s.io/pod-group": "g"}}, [], "podgroup/g"),
    "a kind": (PYTORCH, {}, [], "pytorchjob.kubeflow.org/w"),
    "a group of a LeaderWorkerSet": (
        custom("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"),
        {"labels": {"leaderworkerset.sigs.k8s.io/group-index": "0"}},
        [],
        "leaderworkerset.leaderworkerset.x-k8s.io/w[0]",
    ),
    "an Indexed Job": (indexed("j", 2), {}, [], "job/j"),
    "an Indexed Job with more to do": (indexed("j", 2, completions=9), {}, [], None),
    "a plain Job": (indexed("j", 2, completionMode="NonIndexed"), {}, [], None),
}


@pytest.mark.parametrize(("owner", "fields", "others", "gang"), WHAT_MAKES_A_GANG.values(), ids=WHAT_MAKES_A_GANG)
def test_what_makes_a_gang(plan, plugin, owner, fields, others, gang):
    result = plan(1, *members(owner, [None, None], home="a", **fields), *others, code=1)
    assert result.column("gang") == [gang, gang]
    assert result.column("outcome") == ["Refused" if gang else "Placed", "Refused"]
    saved = plugin("snapshot", "--snapshot=cluster.json").out.encode()
    assert plugin.json("reclaim", "a", "--snapshot=-", stdin=saved, code=1).items == result.items


def test_a_waiting_gang_is_refused_with_the_evictions_that_it_needs(plan):
    scene = 4, *members(REPLICAS, ["a0", "a1", "a2", "a3"]), *waiting(4)
    result = plan(*scene, flags=["--max-evictions=3"], code=1)
    assert (result.column("code"), victims(result)) == (["EvictionLimit"] * 4, [])
    assert "they need 4 evictions, and --max-evictions leaves 3" in result.items[0]["reason"]
    assert len(victims(plan(*scene, flags=["--max-evictions=3", "--allow=partial"], code=1))) == 3
    for name in ("job/train", "pod/train-2"):
        assert plan(*scene, flags=["--for", name]).column("outcome") == ["Placed"] * 4


def test_a_gang_that_is_refused_leaves_its_room_to_the_next(plan):
    single = pod("single", labels={"pool": "a"}, requests=GPUS)
    result = plan(1, *members(REPLICAS, ["a0"]), *waiting(2), single, code=1)
    assert result.by_name("outcome") == {"train-0": "Refused", "train-1": "Refused", "single": "Placed"}
    assert "only 1 of the 2 could be placed" in result.items[0]["reason"]


def test_a_gang_that_could_not_run_anyway_is_refused(plan):
    job, first, second = waiting(2)
    assert plan(2, job, first, code=1).column("code") == ["GangIncomplete"]
    second["spec"]["schedulingGates"] = [{"name": "g"}]
    assert plan(2, job, first, second, code=1).column("code") == ["GangIncomplete", "Gated"]


def test_a_replica_goes_before_a_gang_and_a_small_gang_before_a_large_one(plan):
    gangs = *members(indexed("large", 3), ["a0", "a1", "b0"]), *members(indexed("small", 2), ["a2", "a3"], priority=1)
    one = pod("one", labels={"pool": "a"}, requests=GPUS, priority=9)
    assert victims(plan(5, *gangs, *members(REPLICAS, ["a4"], priority=2), one)) == ["replicas-0"]
    [item] = plan(4, *gangs, one).items
    assert item["lost"] == [{"namespace": "default", "name": "job/small", "pods": 2, "devices": {"nvidia.com/gpu": 16}}]
    assert "job/small: 2 pods, 16 GPUs" in item["reason"]


def test_the_room_of_a_gang_that_is_lost_anyway_is_used_first(plan):
    guests = [
        *members(indexed("large", 3), ["a0", "a1", "a2"]),
        *members(indexed("small", 2), ["a3", "b0"]),
        *members(REPLICAS, ["a4"]),
    ]
    assert victims(plan(5, *guests, *waiting(3))) == ["large-0", "large-1", "large-2"]
    singles = [pod(f"single-{index}", labels={"pool": "a"}, requests=GPUS) for index in range(2)]
    two_gangs = *members(indexed("x", 2), ["a0", "a2"]), *members(indexed("y", 2), ["a1", "a3"])
    assert len({name[0] for name in victims(plan(4, *two_gangs, *singles))}) == 1


def test_a_mark_on_any_member_in_any_pool_protects_the_gang(plan):
    job, here, elsewhere = members(indexed("j", 2), ["a0", "b0"])
    elsewhere["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    scene = 1, job, here, elsewhere, pod("one", labels={"pool": "a"}, requests=GPUS)
    assert plan(*scene, code=1).column("code") == ["DoNotDisrupt"]
    assert victims(plan(*scene, flags=["--allow=do-not-disrupt", "--max-evictions=1"])) == ["j-0"]


def test_a_gang_with_one_of_the_pools_own_pods_is_not_broken_up(plan):
    job, guest, own = members(indexed("j", 2), ["a0", "a1"])
    own["metadata"]["labels"] = {"pool": "a"}
    assert plan(2, job, guest, own, pod("one", labels={"pool": "a"}, requests=GPUS), code=1).column("code") == [
        "GangProtected"
    ]


def test_a_gang_is_not_broken_up_for_its_own_waiting_pod(plan):
    job, guest, waiter = members(indexed("j", 2), ["a0", None])
    waiter["metadata"]["labels"] = {"pool": "a"}
    assert plan(1, job, guest, waiter, code=1).column("code") == ["GangProtected"]


def test_a_gang_whose_operator_has_made_only_some_of_its_pods_is_refused(plan):
    def job(workers):
        template = {"spec": {"containers": [{"name": "main"}]}}
        specs = {"Master": {"replicas": 1, "template": template}, "Worker": {"replicas": workers, "template": template}}
        owner = obj("PyTorchJob", "w", namespace="default", api_version="kubeflow.org/v1")
        owner["spec"] = {"pytorchReplicaSpecs": specs}
        return members(owner, [None, None], home="a", labels={"training.kubeflow.org/replica-type": "worker"})

    assert plan(2, *job(2)).column("outcome") == ["Placed"] * 2
    refused = plan(2, *job(4), code=1)
    assert refused.column("code") == ["GangIncomplete"] * 2
    assert "only 2 of the 4 pods that it needs exist" in refused.items[0]["reason"]


def test_a_gang_that_already_lacks_a_pod_goes_before_a_replica(plan):
    guests = *members(indexed("broken", 2), ["a0", None], priority=5), *members(REPLICAS, ["a1"])
    assert victims(plan(2, *guests, pod("one", labels={"pool": "a"}, requests=GPUS, priority=9))) == ["broken-0"]


def test_a_job_is_failed_only_if_nothing_else_will_do_and_the_plan_says_so(plan):
    job, here, elsewhere = members(workload("Job", "j", 2, spec={"backoffLimit": 0}), ["a0", "b0"])
    one, flags = pod("one", labels={"pool": "a"}, requests=GPUS, priority=9), ["--allow=fail-job"]
    replica = members(REPLICAS, ["a1"], priority=5)
    assert victims(plan(2, job, here, elsewhere, *replica, one, flags=flags)) == ["replicas-0"]
    assert "that fails job/j" in plan(1, job, here, elsewhere, one, flags=flags).items[0]["reason"]
    elsewhere["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    assert plan(1, job, here, elsewhere, one, flags=flags, code=1).column("code") == ["DoNotDisrupt"]


def test_a_refusal_names_the_fewest_evictions_that_would_do(plan):
    small = [
        pod(f"r{i}", f"a{i // 4}", labels={"pool": "b"}, owner=REPLICAS, requests={"nvidia.com/gpu": 2})
        for i in range(8)
    ]
    scene = 4, REPLICAS, *small, *members(indexed("large", 2), ["a2", "a3"]), *waiting(2)
    assert len(victims(plan(*scene, flags=["--max-evictions=9"]))) == 8
    assert "they need 2 evictions" in plan(*scene, flags=["--max-evictions=1"], code=1).items[0]["reason"]


def test_no_later_step_holds_the_node_of_a_replacement_that_could_preempt(plan):
    half = {"nvidia.com/gpu": 4}
    guest = pod(
        "guest", "a0", labels={"pool": "b"}, owner=REPLICAS, requests=half, priority=5, nodeSelector={"pool": "a"}
    )
    first = pod("first", labels={"pool": "a"}, requests=GPUS, priority=1, nodeSelector={"kubernetes.io/hostname": "a0"})
    result = plan(2, REPLICAS, guest, first, pod("second", labels={"pool": "a"}, requests=half), code=1)
    assert result.items[0]["replacements"][0]["node"] == "a1"
    assert result.by_name("code") == {"first": None, "second": "ReplacementWouldPreempt"}


def test_a_victim_that_may_outlast_the_timeout_gets_a_warning(plan):
    scene = (
        1,
        *members(REPLICAS, ["a0"], terminationGracePeriodSeconds=900),
        pod("one", labels={"pool": "a"}, requests=GPUS),
    )
    assert "default/replicas-0 may take 900 s to go" in plan(*scene).err
    assert "may take" not in plan(*scene, flags=["--timeout=20m"]).err
