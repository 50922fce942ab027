"""The commands give one answer to each question, on seeded random clusters and in some known hard cases."""

import os
from random import Random

import pytest

from tests.builders import REQUIRED, node, obj, pod, pool, template, workload
from tests.cli.test_enforcement_review import EMPTY, policies
from tests.cli.test_shut_out import with_local_volumes
from tests.teams import team

GPU = "nvidia.com/gpu"
NONE_OF = [*EMPTY, ("scheduling.k8s.io/v1", "PriorityClass"), ("v1", "ResourceQuota"), ("storage.k8s.io/v1", "CSINode")]
RESERVED, UNWELL = ({"key": key, "effect": "NoSchedule"} for key in ("reserved", "node.kubernetes.io/unreachable"))
TEAMS = ("red", "blue")


def pods_of(owner, hosts):
    """A pod from the workload's template for each host, where None stands for one that waits."""
    name, made = owner["metadata"]["name"], template(owner)
    fields = {"namespace": owner["metadata"]["namespace"], "labels": made["metadata"]["labels"], "owner": owner}
    return [pod(f"{name}-{index}", host, **fields, **made["spec"]) for index, host in enumerate(hosts)]


def random_cluster(random):
    """Pool `a` with some guests, and for each team one workload that waits for it: a single pod or a gang."""
    nodes = [
        node(
            f"{of}{index}",
            {"pool": of, "zone": random.choice("xy")},
            {"cpu": random.choice(["4", "8", "16"]), GPU: random.choice("048")},
            taints=random.choice([[], [], [], [RESERVED], [UNWELL]]),
        )
        for of in "ab"
        for index in range(4)
    ]
    objects, waiting = [*nodes], []
    for index, host in enumerate(random.sample(nodes, 5)):
        requests = {"cpu": random.choice("123"), GPU: str(int(host["status"]["allocatable"][GPU]) // 2)}
        fields = {"namespace": random.choice([*TEAMS, "default"]), "labels": {"app": "guest", "pool": "b"}}
        guest = workload("ReplicaSet", f"guest{index}", requests=requests, **fields)
        objects += guest, *pods_of(guest, [host["metadata"]["name"]])
    apart = {REQUIRED: [{"labelSelector": {"matchLabels": {"app": "guest"}}, "topologyKey": "kubernetes.io/hostname"}]}
    for namespace in TEAMS:
        size = random.choice([1, 1, 2, 3])
        fields = {
            "namespace": namespace,
            "labels": {"app": "w", "pool": "a"},
            "requests": {"cpu": random.choice("1269"), GPU: random.choice("0124")},
            "nodeSelector": random.choice([{}, {"zone": "x"}]),
            "tolerations": random.choice([[], [{"key": "reserved", "operator": "Exists"}]]),
            "affinity": random.choice([{}, {}, {"podAntiAffinity": apart}]),
        }
        indexed = {"completionMode": "Indexed", "completions": size}
        made = workload("Job", "w", size, spec=indexed, **fields) if size > 1 else workload("Deployment", "w", **fields)
        objects += made, *pods_of(made, [None] * size)
        waiting.append(made)
    return objects, waiting


@pytest.mark.parametrize("batch", range(int(os.environ.get("SEEDS", 2))))
def test_explain_list_reclaim_and_pin_agree_on_random_clusters(plugin, batch):
    seen = set()
    for random in map(Random, range(batch * 6, batch * 6 + 6)):
        teams = [team(name, {GPU: random.randint(1, 6)}, {GPU: random.randint(6, 10)}) for name in TEAMS]
        plugin.rules(pool("a"), pool("b"), *teams)
        objects, waiting = random_cluster(random)
        saved = plugin.saved(*objects, empty=NONE_OF)
        listed = {(each["namespace"], each["name"]): each["share"] for each in plugin.json("list", "-A", *saved).items}
        for made in waiting:
            namespace = made["metadata"]["namespace"]
            named = f"{made['kind'].lower()}/w", "-n", namespace, *saved
            [explained] = plugin.json("explain", *named).items
            step, *_ = plugin.json("reclaim", "a", "--for", *named, code=None).items
            [of_pool] = explained["shares"]
            assert explained["share"] == of_pool["share"] == step["share"] == listed[namespace, "w-0"]
            seen.add(step["share"])
            if made["kind"] == "Job":
                continue
            fitting = [each["name"] for each in explained["nodes"] if each["fits"] and each["pool"] == "a"]
            [pinned] = plugin.json("pin", *named, "--to-pool=a", code=None).items
            assert (pinned["outcome"] == "Pinned") == bool(fitting), pinned["reason"]
            if step["share"] != "OverLimit":
                assert (step["outcome"] == "Placed" and not step["victims"]) == bool(fitting), step["reason"]
                assert step["node"] in fitting or not fitting
            seen.add(bool(fitting))
    assert seen >= {True, False, "Guaranteed", "Surplus"}


def test_a_replacement_comes_from_the_present_template(plugin):
    plugin.rules(pool("a"), pool("b"))
    waiting = pod("waiting", labels={"pool": "a"}, requests={"cpu": "8"})
    for cpu, goes_to in (("7", "b1"), ("20", None)):
        grown = workload("StatefulSet", "db", requests={"cpu": cpu})
        old = pod("db-0", "a1", labels={"app": "db"}, owner=grown, requests={"cpu": "6"})
        saved = plugin.saved(node("a1", {"pool": "a"}), node("b1", {"pool": "b"}), grown, old, waiting, empty=NONE_OF)
        [step], [explained] = plugin.json("reclaim", "a", *saved).items, plugin.json("explain", "sts/db", *saved).items
        assert step["replacements"][0]["node"] == goes_to
        assert [each["name"] for each in explained["nodes"] if each["fits"]] == [goes_to] * bool(goes_to)


def test_what_a_webhook_gave_a_pod_is_expected_of_the_next_by_all(plugin):
    plugin.rules(pool("a"), pool("b"))
    plain = workload("ReplicaSet", "web")
    mutated = pod("web-0", "a1", labels={"app": "web"}, owner=plain, requests={GPU: "1"})
    nodes = node("a1", {"pool": "a"}, {GPU: "1"}), node("b1", {"pool": "b"})
    saved = plugin.saved(*nodes, plain, mutated, pod("w", labels={"pool": "a"}, requests={GPU: "1"}), empty=NONE_OF)
    assert plugin.json("reclaim", "a", *saved).items[0]["replacements"][0]["node"] is None
    assert plugin.json("explain", "rs/web", *saved).column("cause") == ["NoRoom"]
    assert plugin.json("pin", "rs/web", "--to-pool=b", *saved, code=1).column("outcome") == ["Refused"]


@pytest.mark.parametrize("hosts", [[None, None], [], ["a1", "a1"]], ids=["its pods wait", "it has none", "it runs"])
def test_a_gang_has_the_share_of_all_its_pods(plugin, hosts):
    plugin.rules(pool("a"), team("red", {GPU: 3}))
    indexed = {"completionMode": "Indexed", "completions": 2}
    job = workload("Job", "big", 2, namespace="red", labels={"pool": "a"}, requests={GPU: "2"}, spec=indexed)
    saved = plugin.saved(
        node("a1", {"pool": "a"}, {GPU: "8"}), job, *pods_of(job, hosts), obj("Namespace", "red"), empty=NONE_OF
    )
    [explained] = plugin.json("explain", "job/big", "-n", "red", *saved).items
    assert (explained["share"], explained["shares"][0]["share"]) == ("Surplus", "Surplus")


def test_a_hold_does_not_hide_a_node_that_a_trespasser_could_come_back_to(plugin):
    plugin.rules(pool("a", lendTo=[]), pool("b"))
    web = workload("ReplicaSet", "web", labels={"pool": "b"})
    held = node("a1", {"pool": "a"}, taints=[{"key": "kubectl-pool/hold", "value": "x", "effect": "NoSchedule"}])
    saved = plugin.saved(held, node("b1", {"pool": "b"}), web, *pods_of(web, ["a1"]), empty=NONE_OF)
    assert plugin.json("reclaim", "--trespassers", *saved, code=1).column("code") == ["ReplacementWouldTrespass"]


def trespassing_set(plugin, *objects, flags=("--mutate",)):
    plugin.rules(pool("a", lendTo=[]), pool("b"))
    saved = plugin.saved(
        node("a1", {"pool": "a"}), node("b1", {"pool": "b"}), *objects, *policies(plugin, *flags), empty=NONE_OF
    )
    findings = plugin.json("check", "--fail-on=never", *saved).column("code")
    return "ShutOut" in findings, plugin.json("reclaim", "--trespassers", *saved, code=None).column("code")


def test_a_trespasser_that_its_volume_keeps_in_place_is_shut_out_and_stays(plugin):
    assert trespassing_set(plugin, *with_local_volumes("a1")) == (True, ["ReplacementWouldNotRun"])


@pytest.mark.parametrize(("partition", "expected"), [(0, (False, [None])), (1, (True, ["ReplacementWouldNotRun"]))])
def test_a_pod_below_the_partition_comes_back_from_its_old_template(plugin, partition, expected):
    strategy = {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": partition}}}
    mended = workload("StatefulSet", "db", labels={"pool": "b"}, spec=strategy, nodeSelector={"pool": "b"})
    old = pod("db-0", "a1", labels={"pool": "b"}, owner=mended, nodeSelector={"pool": "a"})
    assert trespassing_set(plugin, mended, old, flags=("--mutate", "--action=deny")) == expected


@pytest.mark.parametrize("generation", [1, 2])
def test_a_replacement_is_as_large_as_admission_made_its_victim(plugin, generation):
    plugin.rules(pool("a"), pool("b"))
    small = workload("ReplicaSet", "web", requests={"cpu": "1"})
    small["metadata"]["generation"] = generation
    raised = pod("web-0", "a1", labels={"app": "web"}, owner=small, requests={"cpu": "8"})
    nodes = node("a1", {"pool": "a"}), node("b1", {"pool": "b"}, {"cpu": "4"})
    saved = plugin.saved(*nodes, small, raised, pod("w", labels={"pool": "a"}, requests={"cpu": "8"}), empty=NONE_OF)
    assert plugin.json("reclaim", "a", *saved).items[0]["replacements"][0]["note"] == "its replacement will wait"
