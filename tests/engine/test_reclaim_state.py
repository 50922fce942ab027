"""Rolling a plan back restores all that its steps used up."""

import pytest

from kubectl_pool.engine.reclaim.planner import Planner
from kubectl_pool.model.reclaim_plan import Limits
from tests.builders import cluster_view, node, obj, pod, pool, workload


@pytest.mark.parametrize(
    ("scarce", "code"),
    [
        ("evictions", "EvictionLimit"),
        ("budget", "DisruptionBudget"),
        ("backoff", "JobWouldFail"),
        ("spare", "ReplacementWouldPreempt"),
    ],
)
def test_what_one_step_used_up_is_there_again_for_another(tmp_path, scarce, code):
    """Each case has enough of one thing for either waiting pod, but not for both."""
    enough = dict.fromkeys(("evictions", "budget", "backoff", "spare"), 2) | {scarce: 1}
    job, whole_node = workload("Job", "job", spec={"backoffLimit": enough["backoff"]}), {"cpu": "8"}
    guests = [pod(f"guest-{i}", f"a{i}", owner=job, requests=whole_node, priority=5) for i in (1, 2)]
    for guest in guests:
        guest["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    first, second = (pod(name, labels={"pool": "a"}, requests=whole_node) for name in ("first", "second"))
    status = {"disruptionsAllowed": enough["budget"]}
    budget = obj("PodDisruptionBudget", "all", namespace="default", spec={"selector": {}}, status=status)
    nodes = [node("a1", {"pool": "a"}), node("a2", {"pool": "a"}), *(node(f"b{i}") for i in range(enough["spare"]))]
    truth = cluster_view(tmp_path, [pool("a")], [*nodes, job, budget, *guests, first, second])
    planner = Planner(truth, truth.rules.pools["a"], Limits(enough["evictions"]))

    with planner.cluster.on_trial():
        served, refused = (step.item() for step in planner.steps(planner.jobs([first, second])))
    assert (served.outcome, refused.code) == ("Placed", code)
    [again] = (step.item() for step in planner.steps(planner.jobs([second])))
    assert (again.outcome, again.node, again.replacements) == ("Placed", served.node, served.replacements)
