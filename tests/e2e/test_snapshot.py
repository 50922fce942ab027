"""A snapshot gives what the live cluster gives."""

import json
import re

from tests.builders import container, node, obj, pod, pool, rule, template, workload, write_documents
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


def secret(place):
    return f"secret-{place}-end"


def secrets_in(text):
    return set(re.findall(r"secret-([a-z0-9-]+?)-end", text))


def secretive_template(of):
    """Returns a pod template with a secret in each place that takes free text."""

    def at(place):
        return secret(f"{of}-{place}")

    get = {"httpGet": {"port": 80, "path": f"/?token={at('probe')}", "httpHeaders": [{"name": "A", "value": at("h")}]}}
    main = container(
        image=f"example.com/{at('image')}",
        command=[at("command")],
        args=[at("args")],
        workingDir=f"/{at('folder')}",
        env=[{"name": "PASSWORD", "value": at("env")}],
        livenessProbe=get,
        lifecycle={"preStop": {"exec": {"command": [at("hook")]}}},
    )
    sources = {
        "csi": {"driver": "example.com", "volumeAttributes": {"key": at("csi")}},
        "flexVolume": {"driver": "example.com/flex", "options": {"password": at("flex")}},
        "gitRepo": {"repository": f"https://user:{at('git')}@example.com/repo.git"},
        "hostPath": {"path": f"/{at('host')}"},
        "ephemeral": {"volumeClaimTemplate": claim(at("ephemeral"))},
    }
    spec = {
        "containers": [main],
        "initContainers": [container("init", args=[at("init")])],
        "volumes": [{"name": name.lower(), name: source} for name, source in sources.items()],
        "schedulerName": "none",  # so that nothing changes the status that the test sets
        "dnsConfig": {"options": [{"name": "key", "value": at("dns")}]},
    }
    return {"metadata": {"labels": {"app": of}, "annotations": annotations(of)}, "spec": spec}


def annotations(of):
    keys = (
        *("kubectl.kubernetes.io/last-applied-configuration", "kubernetes.io/change-cause"),
        *("workflows.argoproj.io/template", "argocd.argoproj.io/tracking-id"),
        *("objectset.rio.cattle.io/applied", "ad.datadoghq.com/main.checks"),
    )
    return {key: secret(f"{of}-annotation-{index}") for index, key in enumerate(keys)}


def claim(note):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return {"metadata": {"annotations": {"note": note}}, "spec": spec}


def secretive_objects():
    yield obj("Pod", "bare", **secretive_template("pod")) | {
        "metadata": {"name": "bare", "annotations": annotations("p")}
    }
    for kind in ("Deployment", "StatefulSet", "CronJob"):
        made, name = workload(kind, kind.lower(), 0), kind.lower()
        template(made).update(metadata=(planted := secretive_template(name))["metadata"])
        template(made)["spec"] |= planted["spec"]
        made["metadata"]["annotations"] = annotations(f"{name}-itself")
        if kind == "StatefulSet":
            made["spec"]["volumeClaimTemplates"] = [data := claim(secret("claim-template"))]
            data["metadata"]["name"] = "data"
        yield made
    group = {"name": "g", "token": secret("beside-template"), "pin": {"deep": secretive_template("nested")}}
    spec = {"replicas": 1, "url": secret("custom"), "groups": [group], "updateStrategy": {"hook": secret("strategy")}}
    status = {"conditions": [{"type": "Ready", "message": secret("custom-status")}], "phase": secret("phase")}
    yield obj("Flock", "f", api_version="birds.example.com/v1", spec=spec, status=status)
    yield obj(
        "Service", "s", annotations=annotations("service"), spec={"type": "ExternalName", "externalName": secret("s")}
    )
    yield obj("StorageClass", "c", provisioner="example.com/disks", parameters={"password": secret("class")})
    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "mountOptions": [secret("mount")]}
    flex = {"driver": "example.com/flex", "options": {"password": secret("volume")}}
    yield obj("PersistentVolume", "v", spec=volume | {"flexVolume": flex})
    yield obj("PriorityClass", "described", value=1, description=secret("description"))
    yield node("secretive", providerID=secret("provider"))


def test_no_planted_secret_is_saved_unless_asked_for(cluster, plugin):
    cluster.define("Flock", "birds.example.com", short_names=["fl"])
    bare, *others = secretive_objects()
    created = cluster.create(*others, bare)
    ended = {"terminated": {"exitCode": 1, "message": secret("termination")}}
    status = {
        "message": secret("pod-status"),
        "conditions": [{"type": "example.com/checked", "status": "False", "message": secret("condition")}],
        "containerStatuses": [{"name": "main", "image": "i", "imageID": "i", "state": ended}],
    }
    cluster.admin.patch(created, "status", status=status)

    planted = secrets_in(json.dumps([bare, others, status]))
    assert len(planted) > 100
    assert secrets_in(plugin("snapshot", "--include-sensitive").out) >= planted
    assert secrets_in(plugin("snapshot").out) == set()


def test_a_dump_taken_without_all_namespaces_does_not_show_a_full_pool_as_empty(pools, cluster, plugin):
    other = cluster.new_namespace()
    cluster.create(pod("mine", "b1"), *(pod(at, at, namespace=other, requests={"cpu": "8"}) for at in ("a1", "a2")))

    def status(*flags):
        dump = cluster.kubectl("get", "pods,nodes", "-o", "json", *flags).stdout
        return plugin("status", "a", "--snapshot", "-", stdin=dump.encode())

    whole, part = status("-A"), status()
    assert ("100%" in whole.out, "one namespace" in whole.err) == (True, False)
    assert ("%" in part.out, "the dump seems to hold one namespace" in part.err) == (False, True)
