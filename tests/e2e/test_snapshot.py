"""A snapshot gives what the live cluster gives."""

from tests.builders import container, obj, pod, pool, rule, workload, write_documents
from tests.e2e.admin import eventually
from tests.e2e.cluster import is_unschedulable


def test_every_reading_command_and_plan_gives_the_same(pools, cluster, plugin, tmp_path):
    cluster.define("Flock", "birds.example.com", short_names=["fl"])
    secret = [container(requests={"cpu": "7"}, env=[{"name": "PASSWORD", "value": "hunter2"}])]
    cluster.create(
        obj("Flock", "f", api_version="birds.example.com/v1", spec={"replicas": 1}, status={"selector": "app=guest"}),
        obj("Service", "front", spec={"selector": {"app": "guest"}, "ports": [{"port": 80}]}),
        obj("PodDisruptionBudget", "pdb", spec={"maxUnavailable": 1, "selector": {}}),
        workload("Deployment", "guest", 2, containers=secret, nodeSelector={"pool": "a"}),
        workload("StatefulSet", "db"),
        workload("CronJob", "nightly"),
    )
    plugin("pin", "sts/db", "--to-pool", "b", "--yes", "--wait")
    cluster.await_pods("guest", 2)
    cluster.create(
        pod("owner", labels={"app": "owner", "pool": "a"}, requests={"cpu": "7"}, nodeSelector={"pool": "a"})
    )
    cluster.await_pods("owner", 1, is_unschedulable)
    eventually(lambda: cluster.admin.list("PodDisruptionBudget", cluster.namespace)[0]["status"]["disruptionsAllowed"])
    write_documents(tmp_path / "old.json", [pool("a"), pool("b")])
    matcher = {
        "services": ["front"],
        "workloads": ["deploy/guest"],
        "where": "spec.containers[?resources.requests.cpu]",
    }
    plugin.rules(
        pool("a"), pool("b", pods=[matcher]), rule("PinPolicy", "p", pods=[{"all": True}], target={"pool": "a"})
    )

    plugin("snapshot", "--output-file", "cluster.jsonl")
    assert "hunter2" not in (tmp_path / "cluster.jsonl").read_text()
    for command in (
        *("list fl/f", "list svc/front --field-selector spec.restartPolicy=Always", "sort -A --by request:cpu,qos"),
        *("status", "nodes", "explain pod/owner", "explain deploy/guest", "explain sts/db", "explain node/a1"),
        *("check", "diff --against old.json", "pin --dry-run", "unpin --all --dry-run", "reclaim a --dry-run"),
    ):
        live = plugin.json(*command.split(), code=None)
        saved = plugin.json(*command.split(), "--snapshot", "cluster.jsonl", "-n", cluster.namespace, code=live.code)
        assert live.items, command
        assert saved.timeless == live.timeless, command


def test_what_was_forbidden_stays_forbidden(pools, cluster, plugin):
    cluster.create(
        pod("p", "a1"),
        obj("ClusterRole", "pods", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]),
        obj(
            "ClusterRoleBinding",
            "pods",
            roleRef={"kind": "ClusterRole", "name": "pods"},
            subjects=[{"kind": "User", "name": "u"}],
        ),
    )
    eventually(lambda: cluster.kubectl("get", "pods", "--as", "u", check=False).returncode == 0)
    taken = plugin("snapshot", "--as", "u").out.encode()
    result = plugin.json("list", "-A", "--snapshot", "-", stdin=taken)
    assert (result.column("standing"), result.json["partial"]) == (["Unknown"], ["nodes"])
    assert 'User "u" cannot list resource "nodes"' in result.err
    assert plugin("snapshot", "--as", "nobody", code=2).out == ""
