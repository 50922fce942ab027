"""The marks and namespaces that keep `reclaim` from evicting a pod."""

import json

import pytest

from tests.builders import node, obj, pod, pool, workload

NONE_OF = [("policy/v1", "PodDisruptionBudget"), ("scheduling.k8s.io/v1", "PriorityClass")]
DESCHEDULER = "descheduler.alpha.kubernetes.io/evict"


@pytest.fixture
def code(plugin):
    """The code of the refusal to evict one guest, which must be the same on a default snapshot."""
    plugin.rules(pool("a"), pool("b"))

    def run(*others, flags=(), namespace="default", of_owner=None, bare=False, **fields):
        owner = workload("ReplicaSet", "guests", namespace=namespace)
        owner["metadata"] |= of_owner or {}
        guest = pod("guest", "a1", namespace=namespace, owner=None if bare else owner, requests={"cpu": "8"}, **fields)
        guest["status"]["startTime"] = "2020-01-01T00:00:00Z"
        waiting = pod("waiting", labels={"pool": "a"}, requests={"cpu": "8"}, priority=1000)
        saved = plugin.saved(node("a1", {"pool": "a"}), owner, guest, waiting, *others, empty=NONE_OF)
        [item] = plugin.json("reclaim", "a", *saved, *flags, code=None).items
        snapshot = plugin("snapshot", *saved).out.encode()
        assert plugin.json("reclaim", "a", "--snapshot=-", *flags, stdin=snapshot, code=None).items == [item]
        return item["code"]

    return run


@pytest.mark.parametrize(
    ("key", "forbids", "allows"),
    [
        ("volcano.sh/preemptable", "false", "True"),
        ("volcano.sh/preemptable", "nonsense", "1"),
        ("volcano.sh/cooldown-time", "999999h", "10m"),
        ("kai.scheduler/preemptibility", "non-preemptible", "preemptible"),
        ("yunikorn.apache.org/allow-preemption", "false", "true"),
        ("quota.scheduling.koordinator.sh/preemptible", "false", "true"),
        ("scheduling.koordinator.sh/disable-preemptible", "true", "false"),
        ("scheduling.koordinator.sh/eviction-cost", "2147483647", "100"),
        ("godel.bytedance.com/can-be-preempted", "false", "true"),
        ("godel.bytedance.com/protection-duration-from-preemption", "999999999", "600"),
        ("preemption-toleration.scheduling.x-k8s.io/toleration-seconds", "-1", "600"),
        ("kueue.x-k8s.io/retriable-in-group", "false", "true"),
        ("autoscaling.cast.ai/removal-disabled", "true", "false"),
        ("spotinst.io/restrict-scale-down", "true", "false"),
        (DESCHEDULER, "false", "true"),
    ],
)
def test_the_marks_of_other_tools(code, key, forbids, allows):
    assert (code(annotations={key: forbids}), code(labels={key: forbids})) == ("DoNotDisrupt", "DoNotDisrupt")
    assert code(annotations={key: allows}) is None


def test_the_nearest_mark_decides_and_an_allowance_lifts_it(code):
    key = "yunikorn.apache.org/allow-preemption"
    priority_class = obj("PriorityClass", "kept", annotations={key: "false"}, value=0)
    assert code(priority_class, priorityClassName="kept") == "DoNotDisrupt"
    assert code(priority_class, priorityClassName="kept", annotations={key: "true"}) is None
    of_owner = {"labels": {"kai.scheduler/preemptibility": "non-preemptible"}}
    assert (code(of_owner=of_owner), code(of_owner=of_owner, flags=["--allow=do-not-disrupt"])) == (
        "DoNotDisrupt",
        None,
    )


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"priorityClassName": "inference"}, "DoNotDisrupt"),
        ({"priorityClassName": "inference", "preemptibility": "preemptible"}, None),
        ({"priorityClassName": "train"}, None),
        ({"priorityClassName": "train", "preemptibility": "non-preemptible"}, "DoNotDisrupt"),
    ],
)
def test_what_kai_never_preempts(code, spec, expected):
    classes = obj("PriorityClass", "inference", value=125), obj("PriorityClass", "train", value=50)
    group = obj("PodGroup", "g", namespace="default", api_version="scheduling.run.ai/v2alpha2", spec=spec)
    assert code(group, *classes, annotations={"pod-group-name": "g"}) == expected


@pytest.mark.parametrize(
    ("value", "expected"), [("", None), ("true", None), ("false", "BarePod"), ("never", "BarePod")]
)
def test_only_a_value_that_means_yes_marks_a_pod_as_safe(code, value, expected):
    assert code(bare=True, annotations={DESCHEDULER: value}, volumes=[{"name": "v", "emptyDir": {}}]) == expected


def test_the_pods_that_enforce_exempts_are_no_victims_whatever_is_allowed(code, plugin):
    everything = [f"--allow={each}" for each in ("bare", "do-not-disrupt", "local-storage", "fail-job")]
    assert code(namespace="kube-system", flags=everything) == "Exempt"
    policies = json.loads(plugin("enforce", "--exempt-namespace=ops-*", "-o", "json").out)["items"]
    assert (code(namespace="ops-dns"), code(*policies, namespace="ops-dns")) == (None, "Exempt")
    assert code(*policies, namespace="shop") is None
