"""Plans for one pod on seeded small clusters, against brute force with arithmetic of the tests' own."""

import itertools
import random
from collections import Counter

import pytest

from kubectl_pool.engine.reclaim.planner import Planner
from kubectl_pool.model.reclaim_plan import Limits
from tests.builders import REQUIRED, cluster_view, container, node, obj, pod, pool, workload

NODES, ROOM, OWNER = ("n1", "n2"), {"cpu": 12, "memory": 12}, workload("ReplicaSet", "guests")
OWN = {"pool": "a"}


def amount(each, resource):
    return each["spec"]["containers"][0]["resources"]["requests"][resource]


def label(each, key):
    return each["metadata"]["labels"].get(key)


class Case(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.allowed = {name: self.randint(0, 2) for name in "xy"}
        self.cap = self.choice([2, 9])
        self.residents = [self.resident(f"{name}-{index}", name) for name in NODES for index in range(5)]
        self.needs_port, self.needs_cache = self.random() < 0.3, self.random() < 0.3
        near = [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"role": "cache"}}}]
        self.waiting = pod(
            "waiting",
            labels=OWN,
            priority=9,
            containers=[self.container(3, 7, self.needs_port)],
            affinity={"podAffinity": {REQUIRED: near}} if self.needs_cache else {},
        )

    def container(self, least, most, has_port):
        ports = [{"containerPort": 80, "hostPort": 80}] if has_port else []
        return container(requests={name: self.randint(least, most) for name in ROOM}, ports=ports)

    def resident(self, name, host):
        labels = {
            "pool": self.choice("abbb"),
            "budget": self.choice("xyz"),
            "role": self.choice(["cache", "web", "web"]),
        }
        priority = self.randint(0, 3) + (5 if labels["pool"] == "a" else 0)  # no replacement can preempt an own pod
        spec = {"priority": priority, "containers": [self.container(1, 3, self.random() < 0.15)]}
        resident = pod(name, host, labels=labels, owner=OWNER if self.random() < 0.9 else None, **spec)
        resident["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
        return resident

    def objects(self):
        for name, allowed in self.allowed.items():
            spec, status = {"selector": {"matchLabels": {"budget": name}}}, {"disruptionsAllowed": allowed}
            yield obj("PodDisruptionBudget", name, namespace="default", spec=spec, status=status)
        yield from (node(name, OWN, ROOM) for name in NODES)
        yield from (OWNER, self.waiting, *self.residents)

    def fits(self, host, victims):
        stay = [each for each in self.residents if each["spec"]["nodeName"] == host and each not in victims]
        return (
            all(sum(amount(each, name) for each in (*stay, self.waiting)) <= ROOM[name] for name in ROOM)
            and not (self.needs_port and any(each["spec"]["containers"][0]["ports"] for each in stay))
            and (not self.needs_cache or any(label(each, "role") == "cache" for each in stay))
        )

    def solutions(self):
        for host in NODES:
            guests = [
                each for each in self.residents if each["spec"]["nodeName"] == host and label(each, "pool") != "a"
            ]
            guests = [each for each in guests if "ownerReferences" in each["metadata"]]
            for size in range(self.cap + 1):
                for victims in itertools.combinations(guests, size):
                    spent = Counter(label(each, "budget") for each in victims)
                    if all(spent[name] <= left for name, left in self.allowed.items()) and self.fits(host, victims):
                        yield host, sorted(each["metadata"]["name"] for each in victims), top(victims)


def top(victims):
    return max((each["spec"]["priority"] for each in victims), default=-1)


@pytest.mark.parametrize("batch", range(4))
def test_a_plan_is_found_whenever_one_exists_and_no_victim_can_be_spared(tmp_path, batch):
    sizes = Counter()
    for seed in range(batch * 100, batch * 100 + 100):
        case = Case(seed)
        truth = cluster_view(tmp_path, [pool("a"), pool("b")], case.objects())
        planner = Planner(truth, truth.rules.pools["a"], Limits(case.cap))
        [step] = planner.steps(planner.jobs(planner.waiting))
        solutions, victims = list(case.solutions()), [victim.pod for victim in step.victims]
        assert (step.outcome == "Placed") == bool(solutions), seed
        sizes[min(len(victims), 2) if solutions else None] += 1
        if solutions:
            assert (step.node, sorted(each["metadata"]["name"] for each in victims), top(victims)) in solutions, seed
            assert top(victims) == min(cost for _, _, cost in solutions), seed
            assert not any(
                case.fits(step.node, [each for each in victims if each is not spared]) for spared in victims
            ), seed
    assert min(sizes[None], sizes[1], sizes[2]) >= 5
