"""Compares `explain` with the real kube-scheduler, node by node.

The scheduler is given an extender, to which it sends the nodes that passed all its own filters. The extender notes
them and rejects them all, so every pod is judged against the same cluster, with its spec untouched.
"""

import json
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from kubectl_pool.cluster.connection.kubeconfig import Overrides, connection_for
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.model.policy import ObjectName
from kubectl_pool.operations.explain import explain
from tests.builders import workload
from tests.e2e.admin import ApiError, eventually
from tests.e2e.cluster import is_unschedulable
from tests.e2e.random_clusters import RUNTIME_CLASS, RandomCluster

RESIDENTS, CANDIDATES = 24, 50
FILTERS = {
    "cordon": "cordoned",
    "nodeSelector": "its nodeSelector",
    "node affinity": "its node affinity",
    "taint": "does not tolerate",
    "host port": "host port",
    "pod affinity": "its affinity",
    "own anti-affinity": "its anti-affinity",
    "others' anti-affinity": "another pod's anti-affinity",
    "spread": "its spread",
    "volume affinity": "can be reached only",
    "volume zone": "is in zone",
    "ReadWriteOncePod": "ReadWriteOncePod",
    "resources": "needs",
}


@dataclass
class Tally:
    pods: int = 0
    verdicts: Counter = field(default_factory=Counter)
    """The scheduler's, one for each pod and node."""
    sole_reasons: Counter = field(default_factory=Counter)
    """How often each filter alone ruled a node out, which is when a mistake in it would show."""
    disagreements: list = field(default_factory=list)


def compare(plane, seeds):
    """`plane` is a bare control plane."""
    tally = Tally()
    plane.admin.create(RUNTIME_CLASS)
    cluster = LiveCluster(connection_for(Overrides(kubeconfig=str(plane.kubeconfig))))
    for seed in seeds:
        candidates = populate(plane.admin, RandomCluster(seed))
        feasible = ask_the_scheduler(plane)
        for candidate in candidates:
            name, cluster.namespace = candidate["metadata"]["name"], candidate["metadata"]["namespace"]
            as_pod, as_template = (
                explain(cluster, None, ObjectName(kind, name)).items[0].nodes for kind in ("pod", "rs")
            )
            tally.pods += 1
            for node, twin in zip(as_pod, as_template, strict=True):
                truth = node.name in feasible.get(name, ())
                tally.verdicts[truth] += 1
                if len(node.reasons) == 1:
                    tally.sole_reasons[
                        next((key for key, text in FILTERS.items() if text in node.reasons[0]), "other")
                    ] += 1
                if not (node.fits is twin.fits is truth):
                    tally.disagreements.append((seed, name, truth, node, twin, candidate["spec"]))
        for each in plane.admin.list("Pod") + plane.admin.list("Node"):
            plane.admin.delete(each)
    return tally


def populate(admin, dice):
    """Returns the waiting pods. Each has a ReplicaSet of its name, whose template the server has not admitted."""
    for each in dice.surroundings():
        admin.create(each)
    for index in range(RESIDENTS):
        with suppress(ApiError):  # a few random pods break a LimitRange
            resident, fate = admin.create(dice.resident(f"resident-{index}")), dice.random()
            if fate < 0.1:
                admin.delete(resident, gracePeriodSeconds=3600)
            elif fate < 0.3:
                admin.patch(resident, "status", status={"phase": "Succeeded"} if fate < 0.2 else dice.resize_status())
    candidates = []
    while len(candidates) < CANDIDATES:
        pod = dice.candidate(f"candidate-{len(candidates)}")
        metadata = {key: pod["metadata"][key] for key in ("name", "namespace", "labels")}
        try:
            admin.create(pod)
        except ApiError:
            continue
        admin.create(workload("ReplicaSet", replicas=0, **metadata, **pod["spec"]))
        candidates.append(pod)
    return candidates


def ask_the_scheduler(plane):
    """Started only now, it has seen the whole cluster before its first verdict."""
    with extender() as (url, feasible):
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(plane.kubeconfig), "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": False},
            "extenders": [{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True}],
        }
        (plane.folder / "scheduler.json").write_text(json.dumps(config))
        with plane.running("kube-scheduler", f"--config={plane.folder / 'scheduler.json'}", "--secure-port=0"):
            eventually(lambda: all(map(is_unschedulable, plane.admin.list("Pod", fieldSelector="spec.nodeName="))))
    return feasible


@contextmanager
def extender():
    feasible = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            feasible[question["Pod"]["metadata"]["name"]] = question["NodeNames"]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"NodeNames": []}')

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", feasible
        finally:
            server.shutdown()
