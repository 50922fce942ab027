"""Plans with gangs on seeded small clusters, against brute force with arithmetic of the tests' own."""

import itertools
import random
from collections import Counter

import pytest

from kubectl_pool.engine.reclaim.planner import Planner
from kubectl_pool.model.reclaim_plan import Limits
from tests.builders import cluster_view, node, obj, pod, pool, workload

NODES, GPU, ROOM, OWNER = ("n1", "n2", "n3"), "nvidia.com/gpu", 8, workload("ReplicaSet", "guests")
NO_BUDGET = obj("PodDisruptionBudget", "none", namespace="other")


def gpus(each):
    return each["spec"]["containers"][0]["resources"]["requests"][GPU]


def gang(each):
    return each["metadata"]["annotations"].get("kubectl-pool/gang")


class Case(random.Random):
    def __init__(self, seed, members):
        super().__init__(seed)
        self.cap = self.choice([members, 3, 9])
        self.residents = [
            self.pod(f"{host}-{index}", host, self.choice("abbbbb"), size)
            for host in NODES
            for index, size in enumerate(self.choice([(2, 2, 4), (1, 3, 3), (4, 4), (2, 3, 2)]))
        ]
        self.guests = [each for each in self.residents if each["metadata"]["labels"]["pool"] == "b"]
        self.waiting = [
            self.pod(f"waiting-{index}", None, "a", self.randint(2, 8 - members // 2)) for index in range(members)
        ]

    def pod(self, name, host, home, size):
        of_gang = self.choice(["x", "y", "z", None, None]) if home == "b" else None if host else "waiting"
        return pod(
            name,
            host,
            labels={"pool": home},
            annotations={"kubectl-pool/gang": of_gang} if of_gang else {},
            requests={GPU: size},
            owner=OWNER,
            priority=9 if home == "a" else self.randint(0, 3),
        )

    def steps(self, folder):
        nodes = [node(name, {"pool": "a"}, {GPU: ROOM}) for name in NODES]
        truth = cluster_view(folder, [pool("a"), pool("b")], [*nodes, OWNER, NO_BUDGET, *self.residents, *self.waiting])
        planner = Planner(truth, truth.rules.pools["a"], Limits(self.cap))
        return planner.steps(planner.jobs(planner.waiting))

    def fits(self, hosts, victims):
        used = Counter()
        for each in (each for each in self.residents if each not in victims):
            used[each["spec"]["nodeName"]] += gpus(each)
        for each, host in zip(self.waiting, hosts, strict=True):
            used[host] += gpus(each)
        return max(used.values()) <= ROOM

    def solutions(self):
        for size in range(min(self.cap, len(self.guests)) + 1):
            for victims in itertools.combinations(self.guests, size):
                if any(self.fits(hosts, victims) for hosts in itertools.product(NODES, repeat=len(self.waiting))):
                    yield victims

    def lost_gpus(self, victims):
        return sum(gpus(each) for each in self.guests if gang(each) in set(map(gang, victims)) - {None})


@pytest.mark.parametrize("members", [1, 2, 3])
def test_a_gang_is_placed_whole_whenever_it_can_be_and_no_victim_can_be_spared(tmp_path, members):
    seen = Counter()
    for seed in range(150):
        case = Case(seed, members)
        steps, solutions = case.steps(tmp_path), list(case.solutions())
        assert {step.outcome for step in steps} == {"Placed" if solutions else "Refused"}, seed
        victims = [victim.pod for step in steps for victim in step.victims]
        if not solutions:
            assert victims == [], seed
            seen["refused"] += 1
            continue
        hosts = [next(step.node for step in steps if step.pod is each) for each in case.waiting]
        assert (case.fits(hosts, victims), len(victims) <= case.cap) == (True, True), seed
        assert not any(case.fits(hosts, [each for each in victims if each is not spared]) for spared in victims), seed
        least = min(map(case.lost_gpus, solutions))
        assert case.lost_gpus(victims) == least, seed
        seen["loses a gang" if least else "loses none"] += 1
    assert min(seen[each] for each in ("refused", "loses a gang", "loses none")) >= 2, seen
