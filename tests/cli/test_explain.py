"""`explain`. The filters themselves are compared with the real scheduler in e2e/test_agreement.py."""

import pytest

from tests.builders import REQUIRED, node, obj, pod, pool, workload
from tests.plugin import EXAMPLE

NO_DEFAULTS = [("v1", "LimitRange"), ("scheduling.k8s.io/v1", "PriorityClass")]
CLAIM = {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]}


def bound(**volume):
    annotations = {"pv.kubernetes.io/bind-completed": "yes"}
    claim = obj("PersistentVolumeClaim", "data", annotations=annotations, spec={"volumeName": "pv"})
    return [claim, obj("PersistentVolume", "pv", spec=volume)]


def csi_node(count):
    drivers = [{"name": "disks", "allocatable": {"count": count}}]
    return obj("CSINode", "n", api_version="storage.k8s.io/v1", spec={"drivers": drivers})


def test_a_waiting_pod_is_told_what_it_needs_and_who_has_it(plugin):
    args = ("explain", "pod/finetune-w8r4t", "-n", "ml-speech", *EXAMPLE)
    text = plugin(*args).out
    assert "needs 4 nvidia.com/gpu; the most free is 2, on gpu-2; 4 are lent to batch" in text
    assert "rules/pools.yaml:12" in text
    [item] = plugin.json(*args).items
    assert (item["rank"], item["ranked"], item["behind"]["key"], item["aheadOf"]["key"]) == (
        4,
        8,
        "label:example.com/tier",
        "own-pool",
    )
    assert item["nodes"][3] == {
        "name": "gpu-1",
        "pool": "gpu",
        "fits": False,
        "reasons": ["needs 4 nvidia.com/gpu; 1 free"],
        "standing": "Own",
    }


def test_a_running_pod_is_judged_without_its_own_use(plugin):
    [item] = plugin.json("explain", "pod/trainer-0", "-n", "ml-vision", *EXAMPLE).items
    assert [each["name"] for each in item["nodes"] if each["fits"]] == ["gpu-1"]


def test_a_workload_has_its_services_budgets_and_pods(plugin):
    [item] = plugin.json("explain", "deploy/web", "-n", "shop", *EXAMPLE).items
    assert (item["kind"], item["home"], item["priority"], item["replicas"]) == ("Deployment", "general", 1000, 2)
    assert (item["services"], item["budgets"]) == (["web"], [{"name": "web", "disruptionsAllowed": 1}])
    assert item["pods"] == {"Own": 1, "Trespassing": 1}


def test_the_rules_that_lost_are_shown_for_pods_and_nodes(plugin):
    both = {"nodes": {"all": True}, "pods": [{"all": True}]}
    plugin.rules(pool("a", precedence=1, **both), pool("b", precedence=1, **both), pool("c", **both), pool("d"))
    saved = plugin.saved(node("n"), pod("p", "n"))
    for name in ("pod/p", "node/n"):
        rules = plugin.json("explain", name, *saved).items[0]["rules"]
        assert [(each["pool"], each["outcome"]) for each in rules] == [
            ("a", "Won"),
            ("b", "LostTie"),
            ("c", "Outranked"),
        ]
        assert "loses a tie" in plugin("explain", name, *saved).out


@pytest.mark.parametrize(
    ("spec", "others", "reason"),
    [
        ({"schedulerName": "volcano"}, [], "its scheduler, volcano"),
        ({"resourceClaims": [{"name": "gpu"}]}, [], "resource claims"),
        (CLAIM, [], "claim data could not be read"),
        (CLAIM, [obj("PersistentVolumeClaim", "data")], "claim data is not bound yet"),
        (CLAIM, bound()[:1], "volume of its claim data could not be read"),
        (CLAIM, bound(csi={"driver": "disks"}), "limits on attached volumes could not be read"),
        ({"volumes": [{"name": "v", "rbd": {}}]}, [], "inline disk"),
        ({"runtimeClassName": "kata"}, [], 'RuntimeClass "kata" could not be read'),
        (
            {
                "affinity": {
                    "podAntiAffinity": {
                        REQUIRED: [
                            {"topologyKey": "a", "labelSelector": {}, "namespaceSelector": {"matchLabels": {"a": "b"}}}
                        ]
                    }
                }
            },
            [node("m", {"a": "1"}), pod("other", "m")],
            "namespaces that could not be read",
        ),
    ],
)
def test_what_is_not_modelled_or_not_read_is_never_a_yes(plugin, spec, others, reason):
    saved = plugin.saved(node("n"), pod("any"), workload("ReplicaSet", "w", **spec), *others, empty=NO_DEFAULTS)
    fit = plugin.json("explain", "rs/w", *saved).items[0]["nodes"][-1]
    assert fit["fits"] is None
    assert reason in fit["reasons"][0]


def test_a_bound_volume_under_the_attach_limit_is_a_yes(plugin):
    saved = plugin.saved(node("n"), pod("p", **CLAIM), *bound(csi={"driver": "disks"}), csi_node(1))
    assert plugin.json("explain", "pod/p", *saved).items[0]["nodes"][0]["fits"] is True


def test_every_reason_is_given_and_a_templates_node_name_counts(plugin):
    busy = node("busy", taints=[{"key": "t", "effect": "NoExecute"}], unschedulable=True)
    subject = workload("ReplicaSet", "w", requests={"cpu": "9"}, nodeName="other", priorityClassName="gone")
    saved = plugin.saved(busy, pod("any"), subject, empty=NO_DEFAULTS)
    assert plugin.json("explain", "rs/w", *saved).items[0]["nodes"][0]["reasons"] == [
        'its PriorityClass "gone" does not exist, so no pod would be admitted',
        "the node is cordoned",
        "its nodeName is other",
        "it does not tolerate the taint t:NoExecute",
        "needs 9 cpu; 8 free",
    ]


@pytest.mark.parametrize(("priority", "fits"), [(5, False), (6, True)])
def test_room_kept_for_a_nominated_pod_goes_only_to_a_higher_priority(plugin, priority, fits):
    nominee = pod("nominee", requests={"cpu": "6"}, priority=5)
    nominee["status"]["nominatedNodeName"] = "n"
    saved = plugin.saved(
        node("n"), nominee, pod("p", requests={"cpu": "6"}, priority=priority, schedulingGates=[{"name": "quota"}])
    )
    [item] = plugin.json("explain", "pod/p", *saved).items
    assert item["nodes"][0]["fits"] is fits
    assert "quota" in item["notes"][0]
