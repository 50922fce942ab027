"""The documented roles are enough, and less gives what can be known."""

import pytest

from tests.builders import obj, pod, workload


@pytest.fixture
def busy(pools, cluster):
    other = cluster.new_namespace()
    claim = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    cluster.create(
        obj("RuntimeClass", "sandbox", handler="sandbox"),
        pod("theirs", "a1", namespace=other, requests={"cpu": "7"}),
        pod("mine", "a2", labels={"pool": "a"}, requests={"cpu": "7"}),
        pod("waiting", labels={"pool": "a"}, requests={"cpu": "2"}, nodeSelector={"pool": "a"}),
        workload("Deployment", "web", 0, volumes=[claim], runtimeClassName="sandbox"),
    )


@pytest.mark.unforked
def test_the_reader_sees_everything_and_only_the_pinner_writes(busy, cluster, plugin):
    reader = cluster.user_with("reader")
    for args in (
        ["sort", "-A"],
        ["status"],
        ["nodes"],
        ["explain", "pod/mine"],
        ["explain", "deploy/web"],
        ["explain", "no/a1"],
    ):
        assert plugin.json(*args, *reader).json["partial"] == []

    pin = ("pin", "deploy/web", "--to-pool", "b", "--yes")
    [item] = plugin.json(*pin, *reader, code=1).items
    assert (item["outcome"], item["code"]) == ("Failed", "ServerRefused")
    assert 'cannot patch resource "deployments"' in item["reason"]
    pinner = cluster.user_with("reader", namespaced=["pinner"])
    for args, outcome in ((pin, "Pinned"), (("unpin", "--all", "--yes"), "Unpinned")):
        result = plugin.json(*args, *pinner)
        assert (result.column("outcome"), result.json["partial"]) == ([outcome], [])


def test_without_nodes_capacity_and_hosts_are_unknown(busy, cluster, plugin):
    user = cluster.user_with(namespaced=["reader"])
    listed = plugin.json("list", *user)
    assert (listed.by_name("standing"), listed.json["partial"]) == (
        {"mine": "Unknown", "waiting": "Waiting"},
        ["nodes"],
    )
    assert 'cannot list resource "nodes"' in listed.err

    status = plugin.json("status", "a", *user)
    assert status.json["partial"] == ["nodes", "pods"]
    assert status.items[0]["nodes"] is None
    assert set(status.items[0]["resources"]["cpu"].values()) == {None}
    [explained] = plugin.json("explain", "pod/waiting", *user).items
    assert (explained["home"], explained["nodes"]) == ("a", None)
    assert {"nodes", "rank"} <= set(explained["unknown"])


def test_without_other_namespaces_use_is_unknown_and_no_fit_is_a_yes(busy, cluster, plugin):
    user = cluster.user_with(namespaced=["reader"])
    subjects = [{"kind": "User", "name": user[1]}]
    cluster.create(
        obj("ClusterRole", "nodes", rules=[{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]),
        obj("ClusterRoleBinding", "nodes", roleRef={"kind": "ClusterRole", "name": "nodes"}, subjects=subjects),
    )
    status = plugin.json("status", "a", *user)
    cpu = status.items[0]["resources"]["cpu"]
    assert (status.json["partial"], cpu["allocatable"], cpu["free"], cpu["own"]) == (["pods"], 16, None, None)
    assert 'cannot list resource "pods" in API group "" at the cluster scope' in status.json["warnings"][0]
    assert plugin.json("nodes", "--idle", *user).items == []

    nodes = plugin.json("explain", "pod/waiting", *user).items[0]["nodes"]
    assert {node["name"]: node["fits"] for node in nodes} == {"a1": None, "a2": False, "b1": False, "b2": False}


def test_check_does_not_pass_a_cluster_that_it_cannot_see(busy, cluster, plugin):
    plugin("check")
    result = plugin.json("check", *cluster.user_with(namespaced=["reader"]), code=1)
    errors = [(each["code"], each["kind"]) for each in result.items if each["severity"] == "error"]
    assert errors == [("Unreadable", "Pod"), ("Unreadable", "Node")]


@pytest.mark.parametrize("command", ["status", "check", "explain deploy/web", "pin deploy/web --to-pool b --dry-run"])
def test_narrow_rights_get_one_warning_and_the_details_on_request(busy, cluster, plugin, command):
    args = (*command.split(), *cluster.user_with(namespaced=["reader"]))
    result = plugin.json(*args, code=None)
    [line] = (each for each in result.err.splitlines() if each.startswith("warning:") and "whether it fits" not in each)
    assert line.startswith("warning: partial: you may not list ") and "nodes" in result.json["partial"]
    assert 'cannot list resource "nodes"' in " ".join(result.json["warnings"])
    assert 'cannot list resource "nodes"' in plugin(*args, "-v=1", code=None).err


def test_a_command_that_writes_names_its_rules(busy, plugin):
    lines = plugin("pin", "deploy/web", "--to-pool", "b", "--yes").err.splitlines()
    assert [line.endswith(", with the rules in ./rules") for line in lines if line.startswith("about to")] == [True]
