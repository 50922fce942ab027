"""The post-renderer plugin, with the real Helm 4."""

import json
import os
import subprocess

import pytest
import yaml

from tests.builders import obj, pool, rule, workload
from tests.plugin import ROOT
from tests.programs import from_conda_forge, skipped_if_missing


@pytest.fixture
def helm(plugin, programs):
    with skipped_if_missing():
        folder = from_conda_forge("kubectl-pool-helm-4", ["kubernetes-helm=4"], ["helm"])
    env = plugin.env | {"PATH": os.pathsep.join([str(programs), plugin.env["PATH"]])}

    def run(*args):
        return subprocess.run([folder / "helm", *args], cwd=plugin.folder, env=env, capture_output=True, text=True)

    assert run("plugin", "install", ROOT / "helm").returncode == 0
    (templates := plugin.folder / "chart" / "templates").mkdir(parents=True)
    (templates.parent / "Chart.yaml").write_text("apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    for each in (workload("Deployment", "web", 2), obj("ConfigMap", "settings", data={"a": "010"})):
        each["metadata"] = {"name": each["metadata"]["name"]}
        (templates / f"{each['kind']}.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(each))))
    return run


def test_a_release_is_installed_and_upgraded_with_its_pins(pools, cluster, plugin, helm):
    flags = "shop", "chart", "--post-renderer=kubectl-pool", f"--post-renderer-args=--namespace={cluster.namespace}"
    for name in ("b", "a"):
        policy = rule("PinPolicy", "p", pods=[{"namespaces": [cluster.namespace]}], target={"pool": name})
        plugin.rules(pool("a"), pool("b"), policy)
        done = helm("upgrade", "--install", *flags)
        assert done.returncode == 0, done.stderr
        cluster.await_on("web", 2, {f"{name}1", f"{name}2"})
        assert plugin.json("pin", "--dry-run").column("outcome") == ["Unchanged"]
    assert helm("uninstall", "shop").returncode == 0


def test_a_refusal_stops_helm(pools, helm):
    flags = "shop", "chart", "--post-renderer=kubectl-pool"
    assert helm("template", *flags, "--post-renderer-args=--to-pool=a").returncode == 0
    assert helm("template", *flags, "--post-renderer-args=--to-pool=missing").returncode == 1
