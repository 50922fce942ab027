"""The one table of workload kinds. No other module decides anything by the name of a workload's kind.

To add a kind, add an entry to `WORKLOAD_KINDS`.
"""

from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.objects import Object, OwnerReference, Workload
from kubectl_pool.core.workload_kind import (
    ApiNames,
    Lifetime,
    PodRole,
    ReplicaCount,
    RolloutCounts,
    RolloutStyle,
    WorkloadKind,
    count_at,
)

REPLICA_SET = GroupKind("apps", "ReplicaSet")
JOB = GroupKind("batch", "Job")

_REPLICAS = count_at("spec", "replicas", default=1)
_REVISION_HASH = "controller-revision-hash"


def _job_pods(*job_spec: str) -> ReplicaCount:
    """A Job runs `parallelism` pods at once, but never more than it needs completions."""

    def count(workload: Workload) -> int:
        parallelism = count_at(*job_spec, "parallelism", default=1)(workload) or 0
        return min(parallelism, count_at(*job_spec, "completions", default=parallelism)(workload) or 0)

    return count


WORKLOAD_KINDS = (
    WorkloadKind(
        GroupKind("", "ReplicationController"),
        ApiNames("v1", "replicationcontrollers", ("rc",)),
        replicas=_REPLICAS,
        rollout=RolloutStyle.NONE,
    ),
    WorkloadKind(
        GroupKind("apps", "Deployment"),
        ApiNames("v1", "deployments", ("deploy",)),
        replicas=_REPLICAS,
        child=REPLICA_SET,
        rollout=RolloutStyle.SURGE,
        rollout_counts=RolloutCounts(),
        revision_label="pod-template-hash",
        controller_annotations=("deployment.kubernetes.io/revision",),
    ),
    WorkloadKind(REPLICA_SET, ApiNames("v1", "replicasets", ("rs",)), replicas=_REPLICAS, rollout=RolloutStyle.NONE),
    WorkloadKind(
        GroupKind("apps", "StatefulSet"),
        ApiNames("v1", "statefulsets", ("sts",)),
        replicas=_REPLICAS,
        rollout=RolloutStyle.ORDINAL,
        rollout_counts=RolloutCounts(),
        revision_label=_REVISION_HASH,
    ),
    WorkloadKind(
        GroupKind("apps", "DaemonSet"),
        ApiNames("v1", "daemonsets", ("ds",)),
        pods=PodRole.PER_NODE,
        replicas=count_at("status", "desiredNumberScheduled"),
        rollout=RolloutStyle.PER_NODE,
        rollout_counts=RolloutCounts("updatedNumberScheduled", "numberAvailable", "currentNumberScheduled"),
        revision_label=_REVISION_HASH,
    ),
    WorkloadKind(
        JOB,
        ApiNames("v1", "jobs"),
        lifetime=Lifetime.UNTIL_COMPLETE,
        replicas=_job_pods("spec"),
        rollout=RolloutStyle.NONE,
    ),
    WorkloadKind(
        GroupKind("batch", "CronJob"),
        ApiNames("v1", "cronjobs", ("cj",)),
        template=("spec", "jobTemplate", "spec", "template"),
        lifetime=Lifetime.SCHEDULED,
        replicas=_job_pods("spec", "jobTemplate", "spec"),
        child=JOB,
        rollout=RolloutStyle.NONE,
    ),
    WorkloadKind(
        GroupKind("apps.kruise.io", "CloneSet"),
        ApiNames("v1alpha1", "clonesets", ("clone",)),
        replicas=_REPLICAS,
        rollout_counts=RolloutCounts(),
        revision_label=_REVISION_HASH,
    ),
    WorkloadKind(
        GroupKind("apps.kruise.io", "StatefulSet"),
        ApiNames("v1beta1", "statefulsets", ("asts",)),
        replicas=_REPLICAS,
        rollout=RolloutStyle.ORDINAL,
        rollout_counts=RolloutCounts(),
        revision_label=_REVISION_HASH,
    ),
    WorkloadKind(
        GroupKind("argoproj.io", "Rollout"),
        ApiNames("v1alpha1", "rollouts", ("ro",)),
        template_reference=("spec", "workloadRef"),
        rollout_counts=RolloutCounts(),
        revision_label="rollouts-pod-template-hash",
    ),
)

KNOWN_WORKLOADS = {each.kind: each for each in WORKLOAD_KINDS}
BUILT_IN_WORKLOADS = tuple(each.kind for each in WORKLOAD_KINDS if each.is_built_in)
CHILD_KINDS = frozenset(each.child for each in WORKLOAD_KINDS if each.child)
"""The kinds through which some other kind controls its pods, as a Deployment does through ReplicaSets."""


def workload_kind(kind: GroupKind) -> WorkloadKind:
    """Returns the table's entry for a group and kind, or one with the defaults if the table has none."""
    return KNOWN_WORKLOADS.get(kind) or WorkloadKind(kind)


def workload_kind_of(obj: Object | OwnerReference) -> WorkloadKind:
    return workload_kind(kind_of(obj))
