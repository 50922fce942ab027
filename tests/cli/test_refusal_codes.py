"""The `code` of what `pin`, `unpin` and `reclaim` do not do, on saved clusters. Failures are in tests/e2e."""

import json
import re

import pytest

from kubectl_pool.model.refusal import RefusalCode
from tests.builders import expression, name_term, node, obj, pod, pool, required, rule, term, workload
from tests.plugin import EXAMPLE, ROOT

NODES = [node("a1", {"pool": "a"}), node("t1", {"pool": "t"}, taints=[{"key": "gpu", "effect": "NoSchedule"}])]
NONE_OF = [("v1", "Pod"), ("v1", "LimitRange"), ("apps/v1", "ReplicaSet"), ("policy/v1", "PodDisruptionBudget")]
GUESTS = workload("ReplicaSet", "guests")


def web(annotations=None, **fields):
    made = workload("Deployment", "w", **fields)
    made["metadata"]["annotations"] = annotations or {}
    return made


def guest(**fields):
    return [GUESTS, pod("guest", "a1", requests={"cpu": "8"}, **{"owner": GUESTS, **fields})]


def waiting(**fields):
    return pod("w", **{"labels": {"pool": "a"}, "requests": {"cpu": "8"}, **fields})


MANUAL = {"kubectl-pool/pin": json.dumps({"version": 1, "source": "manual", "pool": "a", "mode": "Required"})}
ZONES = required(term(expression("pool", "Exists")), name_term("t1"))
GATED = {"schedulingGates": [{"name": "g"}]}
CASES = [
    ("StaticPod", "pin pod/w --to-pool a", [pod("w", "a1", annotations={"kubernetes.io/config.mirror": "x"})]),
    ("BarePod", "pin pod/w --to-pool a", [pod("w", "a1")]),
    ("NoTemplate", "pin svc/w --to-pool a", [obj("Service", "w")]),
    ("OwnerUnreadable", "pin pod/w --to-pool a", [pod("w", owner=workload("StatefulSet", "unread"))]),
    ("JobStarted", "pin job/w --to-pool a", [workload("Job", "w")]),
    ("PerNode", "pin", [workload("DaemonSet", "w", labels={"pin": "a"})]),
    ("PinUnreadable", "unpin deploy/w", [web({"kubectl-pool/pin": "{"})]),
    ("NodeNameSet", "pin deploy/w --to-pool a", [web(nodeName="a1")]),
    ("NoPolicy", "pin deploy/w", [web()]),
    ("PinnedByHand", "pin", [web(MANUAL, labels={"pin": "a"})]),
    ("PolicyConflict", "pin", [web(labels={"pin": "a", "also": "t"})]),
    ("NotRunning", "pin deploy/w --here", [web()]),
    ("AffinityConflict", "pin deploy/w --to-node a1", [web(affinity=required(name_term("t1")))]),
    ("NodeNotFound", "pin deploy/w --to-node a2", [web()]),
    ("PoolEmpty", "pin deploy/w --to-pool empty", [web()]),
    ("SelectorConflict", "pin deploy/w --to-pool a", [web(nodeSelector={"pool": "t"})]),
    ("UntoleratedTaint", "pin deploy/w --to-pool t", [web()]),
    ("NoSuitableNode", "pin deploy/w --to-pool a", [web(requests={"cpu": "9"})]),
    ("UnknownFit", "pin pod/w --pod-only --to-pool a", [waiting(schedulerName="other")]),
    ("NotWaiting", "pin pod/w --pod-only --to-pool t", [pod("w", "a1")]),
    ("NotGated", "pin pod/w --pod-only --to-pool a --mode Preferred", [waiting()]),
    ("GatedTermsFixed", "pin pod/w --pod-only --to-node a1", [waiting(affinity=ZONES, **GATED)]),
    ("Gated", "reclaim a --for pod/w", [waiting(**GATED)]),
    ("OtherHome", "reclaim t --for pod/w", [waiting()]),
    ("OtherScheduler", "reclaim a --for pod/w", [waiting(schedulerName="other")]),
    ("ReclaimNever", "reclaim t", [waiting(labels={"pool": "t"})]),
    ("PoolEmpty", "reclaim empty", [waiting(labels={"pool": "empty"})]),
    ("NoRoom", "reclaim a", [waiting(requests={"cpu": "9"})]),
    ("UnknownFit", "reclaim a", [*guest(), waiting(resourceClaims=[{"name": "gpu"}])]),
    ("EvictionLimit", "reclaim a --max-evictions 0", [*guest(), waiting()]),
    ("BarePod", "reclaim a", [*guest(owner=None), waiting()]),
    ("SystemCritical", "reclaim a", [*guest(priority=2_000_000_000), waiting()]),
    ("LocalStorage", "reclaim a", [*guest(volumes=[{"name": "v", "hostPath": {}}]), waiting()]),
    ("DoNotDisrupt", "reclaim a", [*guest(annotations={"karpenter.sh/do-not-disrupt": "true"}), waiting()]),
    ("DisruptionBudget", "reclaim a", [*guest(), waiting(), obj("PodDisruptionBudget", "b", spec={"selector": {}})]),
    ("ReplacementIgnoresHold", "reclaim a", [*guest(tolerations=[{"operator": "Exists"}]), waiting()]),
    ("ReplacementWouldPreempt", "reclaim a", [*guest(priority=5), waiting()]),
    (None, "reclaim a", [*guest(), waiting()]),
    (None, "pin deploy/w --to-pool t --force", [web()]),
]


@pytest.mark.parametrize(("code", "command", "objects"), CASES, ids=[f"{c[1].split()[0]}-{c[0]}" for c in CASES])
def test_each_cause_has_its_code(plugin, code, command, objects):
    policies = [
        rule("PinPolicy", key, pods=[{"labelSelector": {"matchLabels": {key: name}}}], target={"pool": name})
        for key, name in (("pin", "a"), ("also", "t"))
    ]
    plugin.rules(pool("a"), pool("t", reclaim="Never"), pool("empty"), *policies)
    [item] = plugin.json(*command.split(), *plugin.saved(*NODES, *objects, empty=NONE_OF), code=None).items
    assert (item["code"], item["outcome"] in ("Refused", "Skipped")) == (code, bool(code)), item["reason"]


def test_the_docs_list_exactly_the_codes():
    listed = re.findall(r"^\| `(\w+)`", (ROOT / "docs" / "refusals.md").read_text(), re.M)
    assert sorted(listed) == sorted(RefusalCode)


def test_in_csv_the_code_comes_after_every_column_of_the_first_release(plugin):
    def header(*args, **options):
        return plugin(*args, "-o", "csv", **options).out.splitlines()[0]

    pin = "namespace,kind,name,outcome,reason,apiVersion,target,mode,policy,changes,restarts,warnings"
    in_a_file = header("pin", "-f", "-", "--to-node", "n", stdin=json.dumps(web()).encode())
    assert in_a_file.startswith(f"{pin},file,unknown,code")
    assert header("pin", *EXAMPLE).startswith(f"{pin},code")
    assert (
        header("reclaim", "gpu", *EXAMPLE)
        == "namespace,name,node,victims,outcome,reason,replacements,code,gang,lost,team,share"
    )
