"""What `queue` and `admit` decide, on saved clusters."""

import json
from datetime import UTC, datetime

import pytest

from tests.builders import expression, node, obj, pod, pool, required, rule, term, workload, write_documents
from tests.devices import GPUS, NO_DEVICES, device_class, resource_slice, wanting, with_own_claim
from tests.operators import custom, pod_template
from tests.queues import GATED, NO_BUDGETS, OF_A, ago, gang, gpu_nodes, job, queued_pool, running, waiting
from tests.teams import GPU, team

ONE_GANG = {"kubectl-pool/gang": "g"}


@pytest.fixture
def ask(plugin):
    """Runs a command on these objects. The rules are a pool a with a queue, unless the test has written others."""
    plugin.rules(queued_pool())
    return lambda command, *objects, code=0: plugin.json(*command.split(), *plugin.saved(*objects), code=code)


def released(**record):
    return {"kubectl-pool/released": json.dumps({"version": 1, **record})}


def causes(result):
    return {item["name"]: item["cause"] for item in result.items}


def admitted(result):
    return {item["name"]: item["node"] for item in result.items if item["outcome"] == "Admitted"}


def test_an_item_has_the_documented_fields(ask, plugin):
    plugin.rules(queued_pool(), team("red", 16))
    [item] = ask("queue", *gpu_nodes(2), running("x", "a0", 1, ends_in=600), *gang("red/train", 2, 8, 90)).items
    start, waited = datetime.fromisoformat(item.pop("startsBy")), item.pop("waitingSeconds")
    assert 560 < (start - datetime.now(UTC)).total_seconds() <= 601 and 90 <= waited < 130
    assert item == {
        "pool": "a",
        "position": 1,
        "namespace": "red",
        "name": "job/train",
        "team": "red",
        "share": "Guaranteed",
        "pods": 2,
        "requests": {GPU: 16},
        "cause": "NoRoom",
        "reason": f"it needs 16 {GPU}, and the pool has 15 free; room is reserved for it",
    }


def test_of_two_gangs_that_each_need_the_pool_one_starts_whole(ask):
    result = ask("admit", *gpu_nodes(2), *gang("first", 2, 8, 20), *gang("second", 2, 8, 10))
    assert admitted(result) == {"first-0": "a0", "first-1": "a1"}
    assert [(each["outcome"], each["code"]) for each in result.items[2:]] == [("Waiting", "NoRoom")] * 2


def test_no_team_passes_its_limit_whatever_its_priority(ask, plugin):
    plugin.rules(queued_pool(), team("red", 4, 6))
    pods = [waiting(f"red/p{index}", 2, 50 - index, priority=1000) for index in range(4)]
    result = ask("queue", *gpu_nodes(2), running("red/x", "a0", 1), *pods)
    assert [(each["share"], each["cause"]) for each in result.items] == [
        *(("Guaranteed", "Ready"), ("Surplus", "Ready"), ("OverLimit", "OverLimit"), ("OverLimit", "OverLimit"))
    ]
    assert result.items[-1]["reason"] == f"it needs 2 {GPU}, and its team holds 5 of its limit of 6"


def test_a_guarantee_goes_before_priority_and_age(ask, plugin):
    plugin.rules(queued_pool(), team("red", 8))
    assert admitted(ask("admit", *gpu_nodes(1), waiting("blue/vip", 8, 99, priority=1000), waiting("red/p", 8))) == {
        "p": "a0"
    }


def test_two_sweeps_take_turns_from_the_first_admission(ask):
    pods = [
        waiting(f"{name}/{name}{index}", 1, age - index) for name, age in (("x", 99), ("y", 30)) for index in range(9)
    ]
    result = ask("queue", *gpu_nodes(1), *pods)
    assert result.column("namespace") == ["x", "y"] * 9
    assert result.column("cause") == ["Ready"] * 8 + ["NoRoom"] * 10


def test_use_counts_relative_to_the_guarantee(ask, plugin):
    plugin.rules(queued_pool(), team("large", 4), team("small", 2))
    held = running("large/x", "a0", 6), running("small/y", "a1", 4)
    result = ask("queue", *gpu_nodes(2), *held, waiting("small/s", 1, 99), waiting("large/l", 1))
    assert result.column("namespace") == ["large", "small"]


def test_a_queue_follows_its_own_order(ask, plugin):
    plugin.rules(queued_pool(order="urgent"), rule("PodOrder", "urgent", by=[{"builtin": "Priority"}]))
    pods = waiting("old", 8, 99), waiting("urgent", 8, priority=5)
    assert admitted(ask("admit", *gpu_nodes(1), *pods)) == {"urgent": "a0"}


def test_jobs_are_packed_so_that_whole_nodes_stay_free(ask):
    held = running("x", "a1", 5), running("y", "a2", 2)
    result = ask("admit", *gpu_nodes(3), *held, waiting("p", 3, 30), waiting("q", 1, 20), waiting("large", 8, 10))
    assert admitted(result) == {"p": "a1", "q": "a2", "large": "a0"}


@pytest.mark.parametrize(
    ("pods", "busy", "nodes"),
    [(2, [], {"a3", "a4"}), (2, ["a3"], {"a0", "a1"}), (4, ["a0"], {"a1", "a2", "a3", "a4"}), (6, [], None)],
    ids=["the smallest rack", "a rack with room", "a zone", "anywhere"],
)
def test_a_gang_goes_to_the_tightest_domain_that_holds_it(ask, plugin, pods, busy, nodes):
    plugin.rules(queued_pool(topology=["rack", "zone"]))
    cluster = gpu_nodes(6, rack="111221", zone="xxxxxy")
    result = ask("admit", *cluster, *(running(name, name, 1) for name in busy), *gang("train", pods, 8))
    assert set(admitted(result).values()) == (nodes or {each["metadata"]["name"] for each in cluster})


def test_small_jobs_pass_a_reservation_only_elsewhere_or_if_they_end_in_time(ask):
    held = running("soon", "a0", 4, ends_in=600), running("late", "a1", 7, ends_in=9000)
    small = (
        waiting("elsewhere", 1, 40),
        waiting("endless", 1, 30),
        waiting("too-long", 1, 20, activeDeadlineSeconds=700),
        waiting("in-time", 1, 10, activeDeadlineSeconds=500),
    )
    objects = *gpu_nodes(2), *held, waiting("large", 8, 99), *small
    assert admitted(ask("admit", *objects)) == {"elsewhere": "a1", "in-time": "a0"}
    found = causes(ask("queue", *objects))
    assert found["pod/endless"] == found["pod/too-long"] == "BehindReservation"


def test_a_guaranteed_job_does_not_pass_a_reservation(ask, plugin):
    plugin.rules(queued_pool(), team("red", 4))
    result = ask("queue", *gpu_nodes(1), running("x", "a0", 4), waiting("large", 8, 99), waiting("red/p", 1))
    assert causes(result) == {"pod/large": "NoRoom", "pod/p": "BehindReservation"}
    assert result.column("startsBy") == [None, None]


def test_a_reservation_never_waits_for_a_service(ask):
    replicas = workload("ReplicaSet", "web")
    objects = *gpu_nodes(1), replicas, running("web-x", "a0", 1, owner=replicas)
    assert admitted(ask("admit", *objects, waiting("large", 8, 99), waiting("small", 1))) == {"small": "a0"}


def test_a_job_that_its_limit_holds_back_for_no_known_time_holds_back_its_own_team_alone(ask, plugin):
    plugin.rules(queued_pool(), team("red", 4, 8))
    pods = waiting("red/large", 8, 99), waiting("red/small", 1, 50), waiting("blue/p", 8), waiting("blue/q", 4)
    assert set(admitted(ask("admit", *gpu_nodes(2), running("red/x", "a0", 4), *pods))) == {"p", "q"}


def test_fragmented_room_is_named(ask):
    [item] = ask("queue", *gpu_nodes(2), running("x", "a0", 4), running("y", "a1", 3), waiting("large", 8)).items
    assert item["cause"] == "Fragmented" and "no node has over 5" in item["reason"]


BLOCKED = {
    "too large": ([waiting("p", 9, 99)], "NeverFits", "no node could ever run it"),
    "too many": (gang("p", 3, 8, 99), "NeverFits", "only 1 of its 3 pods"),
    "no such node": ([waiting("p", 8, 99, nodeSelector={"zone": "x"})], "NeverFits", "no node could ever run it"),
    "a launcher with no node": (
        [waiting("p", 8, 99, annotations=ONE_GANG), waiting("q", 0, 99, annotations=ONE_GANG, nodeSelector={"a": "b"})],
        *("NeverFits", "no node could ever run it"),
    ),
    "lacking pods": (gang("p", 2, 4, 99, present=1), "Incomplete", "only 1 of the 2 pods"),
    "another gate": (
        [waiting("p", 8, 99, schedulingGates=[*GATED["schedulingGates"], {"name": "other"}])],
        *("Incomplete", "scheduling gate other"),
    ),
    "another scheduler": ([waiting("p", 8, 99, schedulerName="volcano")], "Unknown", "volcano"),
    "an unread Job": (
        gang("p", 2, 4, 99, present=1, annotations={"batch.kubernetes.io/job-completion-index": "0"})[1:],
        "Unknown",
        "can't tell its size",
    ),
}


@pytest.mark.parametrize(("objects", "cause", "reason"), BLOCKED.values(), ids=BLOCKED)
def test_a_job_that_cannot_run_blocks_nobody_and_says_why(ask, objects, cause, reason):
    first, small = ask("queue", *gpu_nodes(1), running("x", "a0", 1), *objects, waiting("small", 1)).items
    assert (first["cause"], small["cause"]) == (cause, "Ready") and reason in first["reason"]


def test_what_is_admitted_but_not_bound_counts_as_bound(ask, plugin):
    plugin.rules(queued_pool(), team("red", 8, 8))
    unbound = pod("x", namespace="red", labels=OF_A, requests={GPU: 8}, annotations=released(pool="a", node="a0"))
    objects = *gpu_nodes(2), unbound, waiting("red/p", 1, 9), waiting("q", 8)
    assert admitted(ask("admit", *objects)) == {"q": "a1"}


def test_a_gangs_replacement_goes_first(ask):
    owner, replacement = gang("train", 2, 8, present=1)
    survivor = running("train-1", "a1", 8, owner=owner, annotations=released(pool="a"))
    result = ask("admit", *gpu_nodes(2), owner, survivor, replacement, waiting("other/old", 8, 999))
    assert admitted(result) == {"train-0": "a0"}


def job_set(name, first, later, once, seconds=99, **fields):
    """Returns a JobSet, its first Job and that Job's pod. Its later pod is made once the first is Ready or Complete."""
    namespace, _, name = name.partition("/")
    jobs = [
        {"name": role, "template": {"spec": {"template": pod_template(role, requests, **GATED)}}}
        for role, requests in (("leader", {GPU: first}), ("workers", later))
    ]
    jobs[1]["dependsOn"] = [{"name": "leader", "status": once}]
    for each in jobs:
        each["template"]["spec"]["template"]["metadata"]["labels"] |= OF_A
    parent = custom("jobset.x-k8s.io/v1alpha2", "JobSet", name, replicatedJobs=jobs)
    parent["metadata"]["namespace"] = namespace
    labels = {"jobset.sigs.k8s.io/replicatedjob-name": "leader", "role": "leader", **OF_A}
    child = obj("Job", f"{name}-leader", namespace=namespace, owner=parent, spec=job("x", 1, 8)["spec"])
    return parent, child, waiting(f"{namespace}/{name}", first, seconds, owner=child, labels=labels, **fields)


def test_a_gang_whose_later_pods_do_not_exist_yet_is_judged_whole_and_keeps_its_room(ask):
    (*owners, leader), other = job_set("red/leader", 8, {GPU: 8}, "Ready"), waiting("other/p", 8)
    assert admitted(ask("admit", *gpu_nodes(2), *owners, running("x", "a0", 1), leader)) == {}
    assert admitted(ask("admit", *gpu_nodes(2), *owners, leader, other)) == {"leader": "a0"}
    fields = {"owner": owners[1], "labels": leader["metadata"]["labels"], "annotations": released(pool="a")}
    assert admitted(ask("admit", *gpu_nodes(2), *owners, running("red/leader", "a0", 8, **fields), other)) == {}


def test_reclaim_does_not_start_a_part_of_such_a_gang(ask, plugin):
    plugin.rules(queued_pool(), team("red", 8, 8))
    result = ask("reclaim a", *gpu_nodes(2), NO_BUDGETS, *job_set("red/p", 8, {GPU: 8}, "Ready"), code=1)
    assert result.column("code") == ["GangIncomplete"]


@pytest.mark.parametrize(
    ("first", "later", "cause"),
    [(8, {GPU: 8}, "Ready"), (8, {"cpu": 1}, "Ready"), (1, {GPU: 8}, "Ready"), (8, {GPU: 9}, "NeverFits")],
)
def test_a_job_with_stages_needs_what_its_largest_stage_needs(ask, plugin, first, later, cause):
    plugin.rules(queued_pool(topology=["rack"]), team("red", 8, 8))
    assert ask("queue", *gpu_nodes(1, rack="1"), *job_set("red/p", first, later, "Complete")).column("cause") == [cause]


def test_each_stage_is_held_to_the_limit(ask, plugin):
    plugin.rules(queued_pool(), team("red", 4, 4))
    small = job_set("red/small", 1, {"cpu": 1}, "Complete", nodeSelector={"no": "such"})
    jobs = *small, *job_set("red/first", 8, {"cpu": 1}, "Complete"), *job_set("red/later", 1, {GPU: 8}, "Complete")
    assert causes(ask("queue", *gpu_nodes(1), *jobs)) == {
        "jobset.jobset.x-k8s.io/small": "NeverFits",
        "jobset.jobset.x-k8s.io/first": "OverLimit",
        "jobset.jobset.x-k8s.io/later": "OverLimit",
    }


@pytest.mark.parametrize(("limit", "cause"), [(7, "OverLimit"), (8, "Ready")])
def test_a_gang_of_two_teams_is_held_to_the_limit_of_each(ask, plugin, limit, cause):
    def by_label(name, most):
        return team(name, most, most, pods=[{"labelSelector": {"matchLabels": {"team": name}}}])

    plugin.rules(queued_pool(), by_label("red", 1), by_label("blue", limit))
    asks = ("red", 1), ("blue", 8)
    pods = [waiting(f"{n}-{name}", n, labels=OF_A | {"team": name}, annotations=ONE_GANG) for name, n in asks]
    assert ask("queue", *gpu_nodes(2), *pods).column("cause") == [cause]


def test_the_other_pods_of_a_job_go_on_once_an_index_has_failed_for_good(ask):
    owner, retry = gang("train", 2, 1, present=1)
    assert admitted(ask("admit", *gpu_nodes(1), owner | {"status": {"failedIndexes": "1"}}, retry)) == {"train-0": "a0"}


def test_a_pod_whose_node_has_gone_is_named_and_holds_nothing(ask, plugin):
    plugin.rules(queued_pool(), team("red", 8, 8))
    stranded = pod("x", namespace="red", labels=OF_A, requests={GPU: 8}, annotations=released(pool="a", node="gone"))
    result = ask("admit", *gpu_nodes(1), stranded, waiting("red/p", 1))
    assert admitted(result) == {"p": "a0"} and "red/x was admitted to gone" in result.err


def test_room_in_a_pool_with_no_queue_is_given_only_once_and_within_the_limit(ask, plugin):
    plugin.rules(queued_pool(), pool("b"), team("red", shares=[{"pool": "b", "limit": {GPU: 4}}]))
    full = *gpu_nodes(1), *gpu_nodes(1, "b"), running("x", "a0", 8)
    off_a = {"affinity": required(term(expression("pool", "NotIn", "a"))), "annotations": released(expressions=1)}
    assert admitted(ask("admit", *full, pod("first", labels=OF_A, requests={GPU: 8}, **off_a), waiting("p", 8))) == {}
    assert admitted(ask("admit", *full, waiting("red/p", 4, 9), waiting("red/q", 4))) == {"p": None}


def test_a_job_borrows_if_nothing_admits_for_its_home(ask, plugin):
    plugin.rules(queued_pool("a"), queued_pool("b"))
    result = ask("admit a", *gpu_nodes(1), *gpu_nodes(1, "b"), waiting("p", 8, labels={"pool": "b"}))
    assert admitted(result) == {"p": "a0"}


def test_a_pod_is_let_go_if_it_needs_no_queue_or_has_room_where_there_is_none(ask, plugin):
    plugin.rules(queued_pool(), pool("b"))
    pods = waiting("cpu-only", 0), waiting("first", 8, 20), waiting("second", 8, 10)
    result = ask("admit", *gpu_nodes(1), *gpu_nodes(1, "b"), running("x", "a0", 8), *pods)
    assert [(each["name"], each["outcome"], each["pool"]) for each in result.items] == [
        *(("cpu-only", "Admitted", None), ("first", "Admitted", None), ("second", "Waiting", "a"))
    ]


def test_a_job_waits_in_every_queue_that_it_may_use_and_starts_at_home_if_it_can(ask, plugin):
    plugin.rules(queued_pool("a"), queued_pool("b"))
    nodes, of_b = [*gpu_nodes(1), *gpu_nodes(1, "b")], waiting("p", 8, labels={"pool": "b"})
    assert admitted(ask("admit", *nodes, of_b)) == {"p": "b0"}
    assert admitted(ask("admit", *nodes, running("x", "b0", 1), of_b)) == {"p": "a0"}
    assert ask("queue", *nodes, running("x", "b0", 1), running("y", "a0", 1), of_b).column("pool") == ["a", "b"]


def test_a_job_within_its_limit_is_let_go_to_a_pool_that_grows(ask, plugin):
    plugin.rules(queued_pool(spec={"newNodes": {"taints": []}}), team("red", 8, 16))
    pods = [waiting(f"red/p{index}", 8, 50 - index) for index in range(3)]
    result = ask("admit", *gpu_nodes(1), *pods)
    assert [(each["pool"], each["node"], each["code"]) for each in result.items] == [
        *(("a", "a0", None), ("a", None, None), ("a", None, "OverLimit"))
    ]


def test_devices_of_resource_claims_are_queued_and_limited(plugin):
    plugin.rules(pool("a", queue={"resources": [GPUS]}), team("red", {GPUS: 2}, {GPUS: 3}))
    asks = {"red/p": 2, "red/q": 2, "blue/r": 2, "blue/s": 1}
    pods = [with_own_claim(waiting(name, 0, 50 - n), wanting(count)) for n, (name, count) in enumerate(asks.items())]
    objects = node("a0", OF_A), device_class(), resource_slice("a0", 4), *(each for made in pods for each in made)
    assert causes(plugin.json("queue", *plugin.saved(*objects, empty=NO_DEVICES))) == {
        "pod/p": "Ready",
        "pod/r": "Ready",
        "pod/q": "OverLimit",
        "pod/s": "NoRoom",
    }


def test_a_long_queue_fits_one_screen_and_scripts_get_all_of_it(plugin):
    plugin.rules(queued_pool())
    saved = plugin.saved(*gpu_nodes(1), running("x", "a0", 8), *(waiting(f"p{n}", 1, 99 - n) for n in range(60)))
    assert len(plugin("queue", *saved, "-o", "wide").out.splitlines()) == 61
    screen = plugin("queue", *saved).out
    assert len(screen.splitlines()) <= 24 and "and 44 more jobs: 44 NoRoom" in screen
    assert plugin.json("queue", *saved, "-n", "other").items == []


def test_explain_gives_the_position_the_cause_and_the_latest_start(ask):
    objects = *gpu_nodes(2), running("x", "a0", 8, ends_in=600), *gang("train", 2, 8, 9)
    for name in ("job/train", "pod/train-1"):
        [item] = ask(f"explain {name}", *objects).items
        assert (item["cause"], item["nextCommand"]) == ("Queued", "kubectl pool queue a")
        assert f"at position 1 in the queue of pool a: it needs 16 {GPU}, and the pool has 8 free" in item["verdict"]
        assert "it starts by 20" in item["verdict"]


def test_diff_says_which_jobs_a_change_starts_and_holds_back(plugin, tmp_path):
    plugin.rules(queued_pool(), team("red", 1, 1), team("blue", 8))
    old = write_documents(tmp_path / "old.json", [queued_pool(), team("red", 8), team("blue", 1, 1)])
    args = "diff", "--against", old, *plugin.saved(*gpu_nodes(1), *gang("red/train", 2, 4), waiting("blue/p", 8))
    rows = [each for each in plugin.json(*args, code=1).items if each["field"] == "starts"]
    assert {(each["workload"], each["after"]) for each in rows} == {("job/train", False), ("pod/p", True)}
    assert "- starts 1 waiting job\n  - holds back 1 waiting job" in plugin(*args, code=1).out


def test_sort_by_recent_use_counts_the_pods_of_every_namespace(ask):
    pods = running("x/many", "a0", 4), running("y/few", "a0", 1), running("x/more", "a0", 1)
    assert ask("sort -A --by recent-use", *gpu_nodes(1), *pods).column("namespace") == ["y", "x", "x"]


def test_reclaim_sends_a_whole_job_back_though_it_allows_no_failure(ask, plugin):
    plugin.rules(queued_pool(), team("red", 8), team("blue", 0))
    owner = job("blue/train", 2, 4, spec={"backoffLimit": 0})
    victims = [running(f"blue/train-{index}", "a0", 4, owner=owner) for index in range(2)]
    result = ask("reclaim a", *gpu_nodes(1), NO_BUDGETS, owner, *victims, waiting("red/p", 1))
    [item] = result.items
    assert (item["name"], item["outcome"], item["node"]) == ("p", "Placed", "a0")
    assert [(each["name"], each["pods"]) for each in item["lost"]] == [("job/train", 2)]


@pytest.mark.parametrize(("guarantee", "code"), [(8, None), (0, "Guaranteed")])
def test_guaranteed_pods_shield_the_rest_of_a_sweep_only_from_a_surplus_pod(ask, plugin, guarantee, code):
    plugin.rules(queued_pool(), pool("b"), team("red", guarantee), team("blue", 4))
    owner = job("blue/sweep", 2, 4, is_gang=False, spec={"backoffLimit": 0}, labels={"pool": "b"})
    pods = [running(f"blue/sweep-{n}", "a0", 4, owner=owner, labels={"pool": "b"}) for n in range(2)]
    objects = *gpu_nodes(1), NO_BUDGETS, owner, *pods, waiting("red/p", 1)
    assert ask("reclaim a --for pod/p -n red", *objects, code=int(bool(code))).column("code") == [code]


def test_a_sweep_does_not_go_back_whole_if_the_share_of_one_of_its_pods_is_unknown(ask, plugin):
    plugin.rules(queued_pool(), team("red", 8), team("blue", 0))
    owner = job("blue/sweep", 2, 8, is_gang=False, spec={"backoffLimit": 0})
    pods = [running(f"blue/sweep-{host}", host, 8, owner=owner) for host in ("a0", "gone")]
    objects = *gpu_nodes(1), NO_BUDGETS, owner, *pods, waiting("red/p", 1)
    assert ask("reclaim a", *objects, code=None).column("code") == ["UnknownShare"]


def test_a_rollout_that_waits_for_its_own_old_pod_is_told_so(ask, plugin):
    plugin.rules(queued_pool(), team("red", 4, 4))
    api = workload("Deployment", "api", namespace="red")
    old, new = (obj("ReplicaSet", name, namespace="red", owner=api, spec=api["spec"]) for name in ("old", "new"))
    objects = *gpu_nodes(1), api, old, new, waiting("red/p", 4, owner=new)
    for controller, is_told in ((old, True), (new, False)):
        [item] = ask("queue", *objects, running("red/x", "a0", 4, owner=controller)).items
        assert item["cause"] == "OverLimit" and ("maxUnavailable" in item["reason"]) is is_told


def test_explain_warns_of_a_deadline_that_runs_behind_the_gate(ask):
    owner, *pods = gang("train", 2, 8)
    owner["spec"]["activeDeadlineSeconds"] = 60
    assert "runs while it waits" in ask("explain job/train", *gpu_nodes(1), owner, *pods).items[0]["verdict"]


def test_a_job_for_which_a_node_is_held_is_counted_once(ask, plugin):
    plugin.rules(queued_pool(), team("red", 8, 8))
    hold = {"run": "r", "holder": "h", "pool": "a", "pods": ["red/p"], "expires": ago(-3600)}
    [held] = gpu_nodes(1)
    held["metadata"]["annotations"] = {"kubectl-pool/hold": json.dumps(hold)}
    held["spec"]["taints"] = [{"key": "kubectl-pool/hold", "value": "v", "effect": "NoSchedule"}]
    [item] = ask("queue", held, waiting("red/p", 8)).items
    assert item["share"] == "Guaranteed" and "a node is held for it" in item["reason"]


def test_the_pods_of_a_sweep_share_a_row(plugin):
    plugin.rules(queued_pool())
    owner = job("sweep", 30, 1, is_gang=False)
    pods = [waiting(f"p{index}", 1, 99, owner=owner) for index in range(30)]
    rows = plugin("queue", *plugin.saved(*gpu_nodes(1), owner, *pods, waiting("large", 8))).out.splitlines()[1:4]
    assert [name in row for name, row in zip(("sweep x8 ", "sweep x22 ", "pod/large"), rows, strict=True)] == [True] * 3


def test_check_finds_a_resource_or_a_label_that_no_node_of_the_pool_has(ask, plugin):
    plugin.rules(pool("a", queue={"resources": ["nvidia.com/gpus"], "topology": ["rak"]}))
    found = ask("check", *gpu_nodes(1, rack="1"), running("x", "a0", 1), code=None).items
    said = [each["message"] for each in found if each["code"] == "ResourceNotInPool"]
    assert len(said) == 2 and "did you mean nvidia.com/gpu?" in said[0] and "did you mean rack?" in said[1]


@pytest.mark.parametrize(
    "args",
    ["admit --force", "admit --force --all job/x", "admit job/x", "admit --all", "admit --reclaim", "admit nowhere"],
)
def test_flags_that_make_no_sense_are_errors(plugin, args):
    plugin.rules(queued_pool())
    assert "error" in plugin(*args.split(), *plugin.saved(*gpu_nodes(1)), code=2).err.lower()


BAD_QUEUES = {
    "resources: []": "name a resource",
    "resources: [nvidia.com/gpu], order: none": "no PodOrder",
    "resources: [nvidia.com/gpu], halfLife: '24'": "needs a unit",
    "resources: [nvidia.com/gpu], maxReservation: 0s": "longer than 0",
    "resources: [nvidia.com/gpu], maxReservation: 100000000h": "at most 8760h",
    "resources: [nvidia.com/gpu], topology: [a, a]": "twice",
    "resource: [nvidia.com/gpu]": "did you mean resources?",
}


@pytest.mark.parametrize(("fields", "error"), BAD_QUEUES.items())
def test_a_bad_field_is_an_error_with_its_line(plugin, fields, error):
    text = "apiVersion: kubectl-pool/v1\nkind: Pool\nmetadata: {name: a}\nspec:\n  nodes: {all: true}\n"
    text += f"  queue: {{{fields}}}"
    said = plugin("queue", "--rules=-", *plugin.saved(*gpu_nodes(1)), stdin=text.encode(), code=2).err
    assert ":6" in said and error in said
