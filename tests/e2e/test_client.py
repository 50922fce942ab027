"""`kubectl_pool.client`, with an ApiClient that the `kubernetes` package has configured itself."""

import subprocess
import sys

import pytest
from kubernetes import config

from kubectl_pool.client import shared_lister, workload_source
from kubectl_pool.core import GroupKind, NotFoundError, PoolError, pods_of_workload
from tests.builders import obj, pod, workload
from tests.documentation import blocks


def test_the_documented_example(pools, cluster, plugin):
    cluster.create(workload("Deployment", "web", 2, requests={"cpu": "1"}, nodeName="a1"))
    pods = cluster.await_pods("web", 2)
    [example] = [block for block in blocks("python") if "shared_lister" in block]
    script = example.replace('"shop"', f'"{cluster.namespace}"')
    done = subprocess.run([sys.executable, "-c", script], env=plugin.env, capture_output=True, text=True)
    expected = ["a1 6000", "a2 8000", "b1 8000", "b2 8000", *(each["metadata"]["name"] for each in pods)]
    assert done.stdout.splitlines() == expected, done.stderr


def test_custom_kinds_whole_objects_and_errors(cluster):
    cluster.define("Flock", "birds.example.com", short_names=["fl"])
    flock = cluster.create(obj("Flock", "f", api_version="birds.example.com/v1", spec={"replicas": 3}))
    cluster.create(pod("p", owner=flock, hostname="undeclared"))
    client, kind = config.new_client_from_config(str(cluster.kubeconfig)), GroupKind("birds.example.com", "Flock")
    source, pods = workload_source(client), shared_lister(client).pods()

    found = pods_of_workload(source, pods, kind, cluster.namespace, "f")
    assert ([each["spec"]["hostname"] for each in found.pods], found.replicas) == (["undeclared"], 3)
    with pytest.raises(NotFoundError):
        pods_of_workload(source, pods, kind, cluster.namespace, "absent")
    client.set_default_header("Impersonate-User", "nobody")
    with pytest.raises(PoolError, match="403"):
        pods.list()
