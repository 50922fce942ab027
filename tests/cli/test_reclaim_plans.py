"""Plans to reclaim, from saved clusters."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.builders import node, obj, pod, pool, workload
from tests.plugin import EXAMPLE

GUESTS, HOLD = workload("ReplicaSet", "guests"), "kubectl-pool/hold"
AUTOSCALER, SCRATCH = "cluster-autoscaler.kubernetes.io/safe-to-evict", {"volumes": [{"name": "v", "emptyDir": {}}]}
WORKFLOW = obj("Workflow", "flow", namespace="default", api_version="argoproj.io/v1alpha1")
CUSTOM = obj("Run", "run", namespace="default", api_version="example.com/v1")
NO_BUDGETS = [("policy/v1", "PodDisruptionBudget")]


def guest(name="guest", host="a1", cpu="8", **fields):
    made = pod(name, host, requests={"cpu": cpu}, **{"labels": {"pool": "b"}, "owner": GUESTS, **fields})
    made["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    return made


def waiting(name="owner", cpu="8", **fields):
    return pod(name, labels={"pool": "a"}, requests={"cpu": cpu}, **fields)


def budget(name, allowed, **spec):
    return obj("PodDisruptionBudget", name, spec={"selector": {}, **spec}, status={"disruptionsAllowed": allowed})


@pytest.fixture
def plan(plugin):
    plugin.rules(pool("a"), pool("b"))

    def run(*objects, flags=(), code=0, empty=NO_BUDGETS):
        saved = plugin.saved(node("a1", {"pool": "a"}), GUESTS, WORKFLOW, CUSTOM, *objects, empty=empty)
        return plugin.json("reclaim", "a", *saved, *flags, code=code)

    return run


def test_the_examples_plan(plugin):
    [item] = plugin.json("reclaim", "gpu", *EXAMPLE).items
    assert (item["name"], item["node"], item["victims"]) == (
        "finetune-w8r4t",
        "gpu-2",
        ["analytics/render-84c9b-h7m2d"],
    )
    assert item["replacements"][0]["note"] == "its replacement will wait"


@pytest.mark.parametrize(
    ("fields", "reason", "allowance"),
    [
        ({"owner": None}, "no controller would replace it", "bare"),
        ({"volumes": [{"name": "v", "emptyDir": {}}]}, "local storage", "local-storage"),
        ({"annotations": {"karpenter.sh/do-not-disrupt": "true"}}, "not to be disrupted", "do-not-disrupt"),
        (
            {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}},
            "not to be disrupted",
            "do-not-disrupt",
        ),
        ({"annotations": {AUTOSCALER: "on-completion"}}, "not to be disrupted", "do-not-disrupt"),
        ({"annotations": {"karpenter.sh/do-not-disrupt": "1h", AUTOSCALER: "true"}}, "disrupted", "do-not-disrupt"),
        ({"annotations": {f"{AUTOSCALER}-local-volumes": "other"}, **SCRATCH}, "volume v", "local-storage"),
        ({"owner": WORKFLOW}, "runs only once", "bare"),
        ({"owner": CUSTOM, "restartPolicy": "Never"}, "runs only once", "bare"),
        ({"owner": None, "namespace": "kai-resource-reservation"}, "holds a GPU", None),
        ({"priority": 2_000_000_000}, "system-critical", None),
        ({"labels": {"pool": "a"}}, "even with no guests", None),
        ({"owner": workload("DaemonSet", "d")}, "even with no guests", None),
        ({"tolerations": [{"operator": "Exists"}]}, "tolerates every taint", None),
        ({"owner": workload("Job", "unread")}, "can't tell what would replace it", None),
        (
            {"priority": 5, "priorityClassName": "urgent"},
            "another PriorityClass, with a value of 0 or less",
            None,
        ),
    ],
)
def test_who_is_not_a_victim(plan, fields, reason, allowance):
    [item] = plan(guest(**fields), waiting(), code=1).items
    assert (item["outcome"], item["victims"]) == ("Refused", [])
    assert reason in item["reason"]
    if allowance:
        assert plan(guest(**fields), waiting(), flags=["--allow", allowance]).column("victims") == [["default/guest"]]


@pytest.mark.parametrize(
    "fields",
    [
        {"volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}]},
        {"annotations": {f"{AUTOSCALER}-local-volumes": "cache,v"}, **SCRATCH},
        {"annotations": {AUTOSCALER: "true"}, "owner": None, **SCRATCH},
        {"annotations": {"descheduler.alpha.kubernetes.io/evict": ""}, "owner": WORKFLOW, **SCRATCH},
        {"annotations": {"karpenter.sh/do-not-disrupt": "30m"}},
        {"owner": CUSTOM, "restartPolicy": "Always"},
    ],
)
def test_who_is_a_victim_without_any_allowance(plan, fields):
    victim = guest(**fields)
    victim["status"]["startTime"] = (datetime.now(UTC) - timedelta(minutes=31)).isoformat()
    assert plan(victim, waiting()).column("victims") == [["default/guest"]]


def test_no_replacement_is_promised_for_a_pod_that_runs_once(plan):
    [item] = plan(guest(owner=WORKFLOW), waiting(), node("spare"), flags=["--allow=bare"]).items
    assert (item["replacements"][0]["node"], "work is lost" in item["replacements"][0]["note"]) == (None, True)


def test_a_pod_that_prefers_no_eviction_goes_last_and_is_mentioned(plan):
    marked = guest(annotations={"descheduler.alpha.kubernetes.io/prefer-no-eviction": ""})
    assert "prefer-no-eviction" in plan(marked, waiting()).items[0]["reason"]
    other = node("a2", {"pool": "a"}), guest("important", "a2", priority=5)
    assert plan(marked, *other, waiting(priority=9)).column("victims") == [["default/important"]]


def test_a_bare_pod_beside_one_that_shares_a_gpu_may_be_holding_that(plan):
    gpu = {"requests": {"nvidia.com/gpu": "1"}}
    scene = (
        node("a2", {"pool": "a"}, gpu["requests"]),
        pod("holder", "a2", **gpu),
        pod("w", labels={"pool": "a"}, **gpu),
    )
    assert plan(*scene, flags=["--allow=bare"]).column("victims") == [["default/holder"]]
    half = guest("half", "a2", "1", annotations={"gpu-fraction": "0.5"})
    assert plan(*scene, half, flags=["--allow=bare"], code=1).column("code") == ["HoldsDeviceForOthers"]


def test_a_pending_guest_is_evicted_even_under_two_budgets(plan):
    [step] = plan(guest(phase="Pending"), waiting(), budget("x", 0), budget("y", 0)).items
    assert (step["outcome"], step["node"], step["victims"]) == ("Placed", "a1", ["default/guest"])


def test_pods_that_are_refused_alike_are_one_row_for_people_only(plugin):
    plugin.rules(pool("a"))
    saved = plugin.saved(node("a1", {"pool": "a"}), *(waiting(f"w{index}", "9") for index in range(3)))
    assert "w0 and 2 more" in plugin("reclaim", "a", *saved, code=1).out
    for flags, lines in ((["--no-headers"], 3), (["-o", "wide"], 4), ([], 2)):
        assert len(re.findall(r"^\S", plugin("reclaim", "a", *saved, *flags, code=1).out, re.M)) == lines


def test_a_node_name_in_the_template_gets_past_the_hold(plan):
    fixed = workload("ReplicaSet", "fixed", nodeName="a1")
    assert "nodeName in its template" in plan(fixed, guest(owner=fixed), waiting(), code=1).items[0]["reason"]


def test_a_higher_priority_guest_goes_if_it_cannot_preempt_or_has_somewhere_to_go(plan):
    plan(guest(priority=5, preemptionPolicy="Never"), waiting())
    [item] = plan(guest(priority=5), waiting(), node("b1", {"pool": "b"})).items
    assert item["replacements"][0]["node"] == "b1"
    plan(
        guest("one", cpu="4", priority=5),
        guest("two", cpu="4", priority=5),
        waiting(),
        node("b1", {}, {"cpu": "7"}),
        code=1,
    )


def test_between_nodes_the_least_important_top_victim_wins_and_then_the_fewest(plan):
    halves = [node("a2", {"pool": "a"}), guest("half-1", cpu="4"), guest("half-2", cpu="4"), waiting(priority=9)]
    assert plan(*halves, guest(host="a2", priority=1)).column("node") == ["a1"]
    assert plan(*halves, guest(host="a2")).column("node") == ["a2"]


def test_budgets_and_the_cap_add_up_over_the_plan_in_the_pools_order(plan):
    pods = [*(guest(f"g{i}", cpu="2") for i in range(4)), *(waiting(f"w{i}", "2", priority=i) for i in range(3))]
    result = plan(*pods, budget("pdb", 2), code=1)
    assert list(result.by_name("outcome").items()) == [("w2", "Placed"), ("w1", "Placed"), ("w0", "Refused")]
    assert "default/pdb allows no more" in result.items[2]["reason"]
    assert "--max-evictions leaves 0" in plan(*pods, flags=["--max-evictions", "1"], code=1).items[1]["reason"]
    assert plan(*pods, flags=["--for", "pod/w0"]).by_name("victims") == {"w0": ["default/g3"]}
    assert "several disruption budgets" in plan(*pods, budget("x", 9), budget("y", 9), code=1).items[0]["reason"]
    assert "budgets could not be read" in plan(*pods, empty=[], code=1).items[0]["reason"]


def test_an_unready_guest_is_free_to_go_under_always_allow(plan):
    unready = guest() | {"status": {"phase": "Running"}}
    plan(unready, waiting(), budget("pdb", 0), code=1)
    plan(unready, waiting(), budget("pdb", 0, unhealthyPodEvictionPolicy="AlwaysAllow"))


def test_nothing_is_evicted_for_a_pod_that_fits_or_whose_room_is_being_freed(plan):
    assert plan(guest(cpu="4"), waiting(cpu="4")).column("reason") == ["it fits already"]
    going = guest()
    going["metadata"]["deletionTimestamp"] = datetime.now(UTC).isoformat()
    [item] = plan(going, waiting()).items
    assert (item["victims"], item["reason"]) == ([], "needs 1 terminating pod to go")


def test_a_pod_that_is_long_past_its_deletion_deadline_is_not_leaving(plan):
    stuck = guest("stuck")
    stuck["metadata"]["deletionTimestamp"] = (datetime.now(UTC) - timedelta(minutes=6)).isoformat()
    assert "default/stuck is long past its deletion deadline" in plan(stuck, waiting(), code=1).items[0]["reason"]
    assert plan(stuck, node("a2", {"pool": "a"}), guest(host="a2"), waiting()).column("victims") == [["default/guest"]]


def test_who_is_not_served(plan, plugin):
    assert "fit is unknown" in plan(guest(), waiting(resourceClaims=[{"name": "gpu"}]), code=1).items[0]["reason"]
    others = [guest(), waiting("gated", schedulingGates=[{"name": "g"}]), waiting("volcano", schedulerName="volcano")]
    assert [(item["name"], item["outcome"], item["code"]) for item in plan(*others).items] == [
        ("volcano", "Skipped", "OtherScheduler")
    ]
    assert "scheduling gates" in plan(*others, flags=["--for", "pod/gated"], code=1).items[0]["reason"]
    plugin.rules(pool("a", reclaim="Never"))
    assert "reclaim: Never" in plan(guest(), waiting(), code=1).items[0]["reason"]


def test_a_replacement_must_not_preempt_any_of_the_pools_own_pods(plan):
    low = pod("low", "a1", labels={"pool": "a"}, requests={"cpu": "4"}, priority=1)
    [item] = plan(guest(cpu="4", priority=5), low, waiting(cpu="4", priority=9), code=1).items
    assert "would come back by preempting default/low" in item["reason"]

    small = node("a2", {"pool": "a"}, {"cpu": "6"})
    guests = [guest("mid", cpu="6", priority=5), guest("least", "a2", cpu="6", priority=1)]
    high, low = plan(small, *guests, waiting("high", priority=9), waiting("low", "6", priority=1), code=1).items
    assert (high["victims"], low["victims"]) == (["default/mid"], [])
    assert "replacement of default/mid" in low["reason"]


@pytest.mark.parametrize(("then", "now", "code"), [(5, 0, 0), (0, 5, 1)])
def test_a_replacement_has_the_priority_that_its_class_has_now(plan, then, now, code):
    result = plan(
        guest(priority=then, priorityClassName="c"), obj("PriorityClass", "c", value=now), waiting(), code=code
    )
    assert ("preempting" in result.items[0]["reason"]) == bool(code)


def test_a_job_is_not_failed_for_good_without_leave(plan):
    def scene(**spec):
        job = workload("Job", "job", spec=spec)
        return job, guest("one", cpu="4", owner=job), guest("two", cpu="4", owner=job), waiting()

    assert "past its backoffLimit" in plan(*scene(backoffLimit=1), code=1).items[0]["reason"]
    plan(*scene(backoffLimit=1), flags=["--allow", "bare"], code=1)
    [allowed] = plan(*scene(backoffLimit=1), flags=["--allow", "fail-job"]).items
    assert allowed["replacements"][0]["note"] == "its Job will fail"
    plan(*scene(backoffLimit=2))
    plan(
        *scene(
            backoffLimit=0,
            podFailurePolicy={"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]},
        )
    )
