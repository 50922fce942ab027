"""Runs topology-aware Kueue beside a test control plane, listening only on loopback.

Its controllers have as many workers as in the configuration that Kueue ships. Its client may send 500 requests a
second in bursts of 1,000, like the control plane's scheduler, where the shipped configuration allows 300 and 500.
Each team has a ClusterQueue whose quota is its guarantee, and borrows from one cohort up to its limit. The one level
of the topology is the node. Queueing is Kueue's default, BestEffortFIFO with no preemption and no fair sharing.
Its admission webhooks are not installed, and its metrics, visibility server and leader election are off.
"""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from benchmarks.race.jobs import TEAMS
from benchmarks.race.objects import CPUS_PER_NODE, GPU, LOCAL_QUEUE, NODE_LABELS, POOL, Object
from benchmarks.race.races import Load, Race
from tests.builders import obj
from tests.e2e.admin import Admin, eventually
from tests.e2e.control_plane import ControlPlane, free_ports
from tests.plugin import killed_at_the_end

GROUP = "kueue.x-k8s.io"
NAMESPACE, SECRET = "kueue-system", "kueue-webhook-server-cert"
WORKERS = {
    "Job.batch": 5,
    "Pod": 5,
    f"Workload.{GROUP}": 10,
    f"LocalQueue.{GROUP}": 5,
    f"ClusterQueue.{GROUP}": 5,
    f"Cohort.{GROUP}": 1,
    f"ResourceFlavor.{GROUP}": 1,
}


@dataclass(frozen=True)
class Kueue:
    binary: Path
    crds: Path

    @contextmanager
    def running(self, plane: ControlPlane, race: Race) -> Iterator[subprocess.Popen[bytes]]:
        """The context is entered once every team's queue is active."""
        webhook_port, probe_port = free_ports(2)
        self._install_crds(plane.admin, webhook_port)
        _provide_certificate(plane)
        queues = [plane.admin.create(each) for each in _queues(race)]
        config, log = plane.folder / "kueue.json", plane.folder / "kueue.log"
        config.write_text(json.dumps(_configuration(plane.folder, webhook_port, probe_port)))
        command = [self.binary.absolute(), f"--config={config}"]
        with log.open("wb") as output:
            process = subprocess.Popen(
                command, env={"KUBECONFIG": str(plane.kubeconfig)}, stdout=output, stderr=subprocess.STDOUT
            )
        with killed_at_the_end(process):
            try:
                eventually(lambda: process.poll() is not None or _are_active(plane.admin, queues), timeout=120)
                yield process
            except Exception as error:
                error.add_note(log.read_text()[-2000:])
                raise

    def _install_crds(self, admin: Admin, webhook_port: int) -> None:
        crds = [yaml.load(path.read_bytes(), yaml.CSafeLoader) for path in sorted(self.crds.glob("*.yaml"))]
        webhook = {
            "clientConfig": {"url": f"https://127.0.0.1:{webhook_port}/convert"},
            "conversionReviewVersions": ["v1"],
        }
        for crd in crds:
            # Kueue starts only once it has put its authority into the CRDs' conversion webhooks.
            # With a single version there is nothing to convert, so they are never called.
            crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
            crd["spec"]["versions"] = [version for version in crd["spec"]["versions"] if version["storage"]]
            admin.create(crd)
        eventually(lambda: all(_has_condition(admin.get(crd), "Established") for crd in crds))


def _provide_certificate(plane: ControlPlane) -> None:
    """Kueue fills a Secret with a certificate, and waits for the files that a kubelet would mount from it.

    With that management turned off, it would insist on a certificate for its metrics under /etc.
    """
    plane.admin.create(obj("Namespace", NAMESPACE))
    plane.admin.create(obj("Secret", SECRET, namespace=NAMESPACE))
    certificate = plane.authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(plane.folder / "tls.crt")
    certificate.private_key_pem.write_to_path(plane.folder / "tls.key")


def _configuration(certificates: Path, webhook_port: int, probe_port: int) -> Object:
    return {
        "apiVersion": f"config.{GROUP}/v1beta2",
        "kind": "Configuration",
        "namespace": NAMESPACE,
        "webhook": {"host": "127.0.0.1", "port": webhook_port, "certDir": str(certificates)},
        "health": {"healthProbeBindAddress": f"127.0.0.1:{probe_port}"},
        "metrics": {"bindAddress": "0"},
        "featureGates": {"VisibilityOnDemand": False},
        "leaderElection": {"leaderElect": False},
        "controller": {"groupKindConcurrency": WORKERS},
        "clientConnection": {"qps": 500, "burst": 1000},
        "integrations": {"frameworks": ["batch/job"]},
    }


def _queues(race: Race) -> Iterator[Object]:
    def make(kind: str, name: str, namespace: str | None = None, **spec: object) -> Object:
        return obj(kind, name, namespace=namespace, api_version=f"{GROUP}/v1beta2", spec=spec)

    def quota(**gpus: int) -> list[Object]:
        resources = [{"name": GPU, **gpus}]
        if race.load is Load.BURST_CPU:
            # Kueue admits no job that asks for a resource without a quota.
            resources.append({"name": "cpu", "nominalQuota": scenario.nodes * CPUS_PER_NODE})
        names = [resource["name"] for resource in resources]
        return [{"coveredResources": names, "flavors": [{"name": POOL, "resources": resources}]}]

    scenario = race.scenario
    guarantee = scenario.team_guarantee
    team_quota = quota(nominalQuota=guarantee, borrowingLimit=scenario.team_limit - guarantee)
    yield make("Topology", "nodes", levels=[{"nodeLabel": "kubernetes.io/hostname"}])
    yield make("ResourceFlavor", POOL, nodeLabels=NODE_LABELS, topologyName="nodes")
    yield make("Cohort", "all", resourceGroups=quota(nominalQuota=scenario.gpus - len(TEAMS) * guarantee))
    for team in TEAMS:
        yield make("ClusterQueue", team, cohortName="all", namespaceSelector={}, resourceGroups=team_quota)
        yield make("LocalQueue", LOCAL_QUEUE, team, clusterQueue=team)


def _are_active(admin: Admin, queues: list[Object]) -> bool:
    return all(_has_condition(admin.get(each), "Active") for each in queues if each["kind"] == "LocalQueue")


def _has_condition(resource: Object, name: str) -> bool:
    conditions = resource.get("status", {}).get("conditions") or []
    return any(each["type"] == name and each["status"] == "True" for each in conditions)
