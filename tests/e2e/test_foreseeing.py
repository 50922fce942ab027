"""`check` names beforehand each workload that random rules and flags then leave with a Pending or a refused pod."""

import os
from random import Random

import pytest

from tests.builders import REQUIRED, expression, node, obj, pool, required, rule, term, workload
from tests.e2e.admin import eventually
from tests.e2e.cluster import is_unschedulable
from tests.e2e.enforcing import needs_mutating_policies, our_objects

POOLS = "abc"
NODES = {f"{name}{index}": name for name in POOLS for index in (1, 2)} | {"x1": None}
HOSTNAME = "kubernetes.io/hostname"
ROUNDS = 4


def near(direction, app):
    return {direction: {REQUIRED: [{"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": HOSTNAME}]}}


def local_volumes(cluster, name, hosts):
    """A bound claim for each replica of a StatefulSet, and the claim template that names them."""
    size = {"storage": "1Gi"}
    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": "", "resources": {"requests": size}}
    for index, host in enumerate(hosts):
        volume = f"{cluster.namespace}-{name}-{index}"
        on_host = required(term(expression(HOSTNAME, "In", host)))["nodeAffinity"][REQUIRED]
        spec = {"accessModes": claim["accessModes"], "capacity": size, "local": {"path": "/data"}}
        cluster.create(obj("PersistentVolume", volume, spec=spec | {"nodeAffinity": {"required": on_host}}))
        made = cluster.create(obj("PersistentVolumeClaim", f"data-{name}-{index}", spec=claim | {"volumeName": volume}))
        eventually(lambda made=made: cluster.admin.get(made)["status"]["phase"] == "Bound")
    return {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}], "podManagementPolicy": "Parallel"}


def random_workloads(cluster, random):
    """They all run while nothing is enforced."""

    def made(kind, name, replicas=1, **fields):
        home = random.choice([*POOLS, None, None])
        return workload(kind, name, replicas, labels={"app": name, **({"pool": home} if home else {})}, **fields)

    def somewhere():
        return {"pool": random.choice(POOLS)}

    spread = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule", "minDomains": 4}
    return [
        made("Deployment", "anchor", nodeSelector={HOSTNAME: random.choice(list(NODES))}),
        made("Deployment", "follower", affinity=near("podAffinity", "anchor")),
        made("Deployment", "apart", random.randint(2, 6), affinity=near("podAntiAffinity", "apart")),
        made("Deployment", "plain", 2),
        made(
            "Deployment",
            "spread",
            4,
            topologySpreadConstraints=[spread | {"labelSelector": {"matchLabels": {"app": "spread"}}}],
        ),
        made("StatefulSet", "local", 2, spec=local_volumes(cluster, "local", random.sample(list(NODES), 2))),
        made("CronJob", "nightly", nodeSelector=somewhere()),
        made("CronJob", "fast", nodeSelector={"disk": "fast"}),
        *(made("Deployment", f"large-{index}", 2, requests={"cpu": "5"}) for index in range(2)),
    ]


def random_rules(random):
    def some(chance, field):
        return {field: random.sample(POOLS, random.randint(0, 2))} if random.random() < chance else {}

    pools = [pool(name, **some(0.6, "lendTo"), **some(0.3, "borrowFrom")) for name in POOLS]
    pins = [rule("PinPolicy", "p", pods=[{"home": random.choice(POOLS)}], target={"pool": random.choice(POOLS)})]
    return [*pools, *(pins if random.random() < 0.4 else [])]


class Replacer:
    """Has the real controllers and scheduler replace each pod of a workload, and tells whether each gets a node."""

    def __init__(self, cluster):
        self.cluster = cluster

    def all_run_again(self, made):
        name = made["metadata"]["name"]
        if made["kind"] == "CronJob":
            job = self.cluster.create(
                obj("Job", f"{name}-{os.urandom(3).hex()}", spec=made["spec"]["jobTemplate"]["spec"])
            )
            runs = self._gets_a_node(name, set())
            self.cluster.admin.delete(job)
            eventually(lambda: not self.cluster.pods(name))
            return runs
        for old in self.cluster.pods(name):
            known = {each["metadata"]["uid"] for each in self.cluster.pods(name)}
            if not self._gets_a_node(name, known, old):
                return False
        return True

    def _gets_a_node(self, name, known, old=None):
        def refusals():
            events = self.cluster.admin.list("Event", self.cluster.namespace, fieldSelector="reason=FailedCreate")
            return sum(each["count"] for each in events if each["involvedObject"]["name"].startswith(name))

        def verdict():
            new = [each for each in self.cluster.pods(name) if each["metadata"]["uid"] not in known]
            if new and "nodeName" in new[0]["spec"]:
                return "runs"
            return "stuck" if any(map(is_unschedulable, new)) or refusals() > before else None

        before = refusals()
        if old:
            self.cluster.admin.delete(old)
        return eventually(verdict) == "runs"


@needs_mutating_policies
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_check_names_each_workload_that_enforcing_then_stops(cluster, plugin, no_policies_left, seed):
    random, replacer = Random(seed), Replacer(cluster)
    fast = random.choice(list(NODES))
    labels = {
        name: ({"pool": of} if of else {}) | ({"disk": "fast"} if name == fast else {}) for name, of in NODES.items()
    }
    cluster.create(*(node(name, labels[name]) for name in NODES))
    running = [cluster.create(each) for each in random_workloads(cluster, random)]
    for each in (each for each in running if each["kind"] != "CronJob"):
        cluster.await_pods(each["metadata"]["name"], each["spec"]["replicas"])

    stopped, named_in_vain = [], []
    for _ in range(ROUNDS):
        plugin.rules(*random_rules(random))
        mutate, deny = random.random() < 0.8, random.random() < 0.5
        findings = plugin.json("check", "--mutate" if mutate else "--no-mutate", "--fail-on=never").items
        named = {each["name"] for each in findings if each["code"] in ("ShutOut", "WouldBeShutOut", "KeptFromRoom")}
        plugin("enforce", "--apply", "--yes", *["--mutate"] * mutate, f"--action={'deny' if deny else 'warn'}")
        assert len(our_objects(cluster.admin)) == (4 if mutate else 2)
        for each in running.copy():
            name = each["metadata"]["name"]
            if replacer.all_run_again(each):
                named_in_vain += [name] if name in named and deny else []
                continue
            assert name in named, (name, findings)
            stopped.append(name)
            # Its waiting pod would take the room of the next workload's, and a follower has nothing left to follow.
            gone = [name, *["follower"] * (name == "anchor")]
            for other in [other for other in running if other["metadata"]["name"] in gone]:
                if other["kind"] != "CronJob":
                    running.remove(other)
                    cluster.admin.delete(other)
                    eventually(lambda other=other: not cluster.pods(other["metadata"]["name"]))
    print(f"stopped: {stopped}; named, but ran under deny: {named_in_vain}")
    assert stopped and len(named_in_vain) < len(stopped)
