"""A pod that is scheduled is not yet running. `pin` moves a workload from node a1 to pool b, or says why not."""

from typing import NamedTuple

import pytest

from tests.builders import PREFERRED, container, expression, node, obj, pod, pool, term, workload
from tests.operators import custom, pod_template, ray_pods, ray_spec

NONE_OF = [("v1", kind) for kind in ("Pod", "LimitRange", "ResourceQuota", "Namespace")]
DATA = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
RECREATE = {"strategy": {"type": "Recreate"}}
NO_GAP = {"maxSurge": 1, "maxUnavailable": 0}
ONE_CORE = {"cpu": "1"}


def disk(mode="ReadWriteOnce", **source):
    spec = {"accessModes": [mode], **(source or {"csi": {"driver": "disks", "volumeHandle": "1"}})}
    bound = {"pv.kubernetes.io/bind-completed": "yes"}
    claim = obj("PersistentVolumeClaim", "data", namespace="default", annotations=bound, spec={"volumeName": "pv"})
    return [claim, obj("PersistentVolume", "pv", spec=spec)]


def quota(hard, used, **spec):
    status = {"hard": hard, "used": used}
    return [obj("ResourceQuota", "q", namespace="default", spec={"hard": hard, **spec}, status=status)]


def namespace(key, value):
    return [obj("Namespace", "default", annotations={f"scheduler.alpha.kubernetes.io/{key}": value})]


def b1(labels=None, status=None, **spec):
    made = node("b1", {"pool": "b", **(labels or {})}, **spec)
    return made | {"status": made["status"] | (status or {})}


class Case(NamedTuple):
    code: str | None
    words: str = ""
    """What the reason or a warning says."""
    others: list = []  # noqa: RUF012
    replicas: int = 1
    spec: dict | None = None
    template: dict | None = None
    admitted: dict | None = None
    """What its pods have, and its template has not."""
    kind: str = "apps/v1/Deployment"
    target: dict = b1()
    flags: tuple = ()


ROLLOUT, CLONE_SET = "argoproj.io/v1alpha1/Rollout", "apps.kruise.io/v1alpha1/CloneSet"
NO_ATTACH = obj("CSIDriver", "disks", api_version="storage.k8s.io/v1", spec={"attachRequired": False})
SELECTS_A = {"nodeSelector": {"pool": "a"}}
SIDECAR = {"containers": [container(requests=ONE_CORE), container("proxy", {"cpu": "8"})]}
OWN_PREFERENCE = {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": term(expression("ssd", "Exists"))}]}}
RUNTIME = obj("RuntimeClass", "kata", handler="kata")
CASES = {
    "a disk that the old pod keeps": Case("MultiAttach", "use the Recreate strategy", disk(), template=DATA),
    "a disk that Recreate frees": Case(None, "", disk(), spec=RECREATE, template=DATA),
    "a disk that the last of four old pods keeps": Case("MultiAttach", "", disk(), 4, template=DATA),
    "a disk that a StatefulSet's one pod frees": Case(None, "", disk(), template=DATA, kind="apps/v1/StatefulSet"),
    "a disk that a StatefulSet's pods share": Case(
        "MultiAttach", "scale it to zero", disk(), 2, template=DATA, kind="apps/v1/StatefulSet"
    ),
    "a disk that a canary keeps": Case(
        "MultiAttach", "", disk(), 1, {"strategy": {"canary": NO_GAP}}, DATA, kind=ROLLOUT
    ),
    "a disk that a CloneSet keeps": Case(
        "MultiAttach", "", disk(), 1, {"updateStrategy": NO_GAP}, DATA, kind=CLONE_SET
    ),
    "a disk that another pod has": Case(
        "MultiAttach",
        "stop the workload of that pod",
        [*disk(), pod("backup", "a1", **DATA)],
        spec=RECREATE,
        template=DATA,
    ),
    "a volume for many nodes": Case(None, "", disk("ReadWriteMany"), template=DATA),
    "a volume that is not attached": Case(None, "", disk(nfs={"server": "s", "path": "/"}), template=DATA),
    "a driver that does not attach": Case(None, "", [*disk(), NO_ATTACH], template=DATA),
    "a quota with no room to surge": Case("QuotaExceeded", "raise the quota", quota({"pods": "1"}, {"pods": "1"})),
    "a quota with room to surge": Case(None, "", quota({"pods": "2"}, {"pods": "1"})),
    "a full quota and Recreate": Case(None, "", quota(ONE_CORE, ONE_CORE), spec=RECREATE),
    "a quota for other pods": Case(None, "", quota({"pods": "0"}, {"pods": "0"}, scopes=["BestEffort"])),
    "a quota that needs limits": Case("QuotaExceeded", "limits.cpu", quota({"limits.cpu": "9"}, {"limits.cpu": "0"})),
    "a selector that admission added": Case("AdmissionConflict", "admission adds", admitted=SELECTS_A),
    "a sidecar that admission added": Case("NoSuitableNode", "needs 9 cpu", admitted=SIDECAR),
    "a toleration that admission added": Case(
        None,
        admitted={"tolerations": [{"operator": "Exists"}]},
        target=b1(taints=[{"key": "k", "effect": "NoSchedule"}]),
    ),
    "the namespace's selector": Case("AdmissionConflict", "", namespace("node-selector", "pool=a"), replicas=0),
    "a selector that differs from the namespace's": Case(
        "AdmissionConflict", "", namespace("node-selector", "pool=a"), 0, template={"nodeSelector": {"pool": "b"}}
    ),
    "a namespace's selector that is not enforced": Case(None, "", namespace("node-selector", "pool=a")),
    "a toleration that the namespace forbids": Case(
        "AdmissionConflict", "gpu", namespace("tolerationsWhitelist", '[{"key":"a"}]'), flags=("--toleration=gpu",)
    ),
    "another operating system": Case(
        "KubeletWouldReject",
        "runs windows",
        template={"os": {"name": "linux"}},
        target=b1({"kubernetes.io/os": "windows"}),
    ),
    "a runtime handler that the node lacks": Case(
        "KubeletWouldReject",
        '"kata"',
        [RUNTIME],
        template={"runtimeClassName": "kata"},
        target=b1(status={"runtimeHandlers": [{"name": "runc"}]}),
    ),
    **{
        f"a node with the taint {key}": Case(
            "NodesBeingRemoved", target=b1(taints=[{"key": key, "effect": "NoSchedule"}])
        )
        for key in ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted")
    },
    "selectors that contradict an empty pool": Case(
        "SelectorConflict", "--replace-selector", template=SELECTS_A, target=node("elsewhere")
    ),
    "tolerations that an apply would erase": Case(
        None,
        "erases ours",
        template={"tolerations": [{"key": "own", "operator": "Exists"}]},
        flags=("--toleration=gpu",),
    ),
    "a preference that an apply would erase": Case(
        None, "erases the pin", template={"affinity": OWN_PREFERENCE}, flags=("--mode=Preferred",)
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_pin(plugin, case):
    api_version, _, kind = case.kind.rpartition("/")
    fields = {"requests": ONE_CORE, **(case.template or {})}
    subject = workload(kind, "w", case.replicas, spec=case.spec, **fields) | {"apiVersion": api_version}
    child = obj("ReplicaSet", "w-1", namespace="default", owner=subject, spec=subject["spec"])
    owner = child if kind in ("Deployment", "Rollout") else subject
    pods = [pod(f"w-{index}", "a1", owner=owner, **fields | (case.admitted or {})) for index in range(case.replicas)]
    plugin.rules(pool("a"), pool("b"))
    saved = plugin.saved(node("a1", {"pool": "a"}), case.target, subject, child, *pods, *case.others, empty=NONE_OF)

    [item] = plugin.json("pin", f"{kind}/w", "--to-pool=b", *case.flags, *saved, code=int(bool(case.code))).items
    assert item["code"] == case.code, item["reason"]
    assert case.words in " ".join([item["reason"], *item["warnings"]])
    assert "--force" not in item["reason"], "Preempting other pods would overcome none of these obstacles."
    assert "--toleration" not in item["reason"]


@pytest.mark.parametrize(
    ("cores", "others", "code"),
    [(4, [], None), (3, [], "RolloutDeadlock"), (4, quota({"pods": "3"}, {"pods": "2"}), "QuotaExceeded")],
)
def test_the_whole_new_cluster_of_a_ray_service_starts_beside_the_old_one(plugin, cores, others, code):
    spec = ray_spec(pod_template("head", ONE_CORE), pod_template("worker", ONE_CORE))
    service = custom("ray.io/v1", "RayService", rayClusterConfig=spec)
    cluster = obj("RayCluster", "w-1", namespace="default", api_version="ray.io/v1", owner=service, spec=spec)
    objects = node("b1", {}, {"cpu": cores}), service, cluster, *ray_pods(cluster, "b1", ONE_CORE), *others
    result = plugin.json("pin", "rayservice/w", "--to-node=b1", *plugin.saved(*objects, empty=NONE_OF), code=None)
    assert set(result.column("code")) - {"OtherTemplateRefused"} == {code}


def test_a_dump_without_quotas_gets_one_note_and_the_same_verdict(plugin):
    objects = b1(), workload("Deployment", "one"), workload("Deployment", "two")
    empty = [("v1", "Pod"), ("v1", "LimitRange"), ("v1", "Namespace")]
    result = plugin.json("pin", "deploy/one", "deploy/two", "--to-node=b1", *plugin.saved(*objects, empty=empty))
    assert result.column("outcome") == ["Pinned"] * 2
    assert sum("resourcequotas" in warning for warning in result.json["warnings"]) == 1
    assert "resourcequotas" not in result.json["partial"]
