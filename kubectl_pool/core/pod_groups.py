"""How operators count and label the pods of each of their templates. The table of workload kinds refers to these."""

import math
from typing import Any

from kubectl_pool.core.template_paths import PathPattern
from kubectl_pool.core.workload_kind import PodGroup, TemplatePlace, count_at, job_pods


def place(pattern: str, **knowledge: Any) -> TemplatePlace:
    return TemplatePlace(PathPattern.parse(pattern), **knowledge)


def ray_cluster(spec: str) -> tuple[TemplatePlace, ...]:
    """Returns the templates of a RayCluster whose spec is at this path."""

    def workers(group: PodGroup) -> int:
        least, most = _number(group, "minReplicas", 0), _number(group, "maxReplicas", 2**31)
        replicas = min(max(_number(group, "replicas", 0), least), most)
        return 0 if group.fields.get("suspend") else replicas * _number(group, "numOfHosts", 1)

    return (
        place(
            f"{spec}.headGroupSpec.template",
            replicas=lambda _: 1,
            labels=lambda _: {"ray.io/node-type": "head", "ray.io/group": "headgroup"},
        ),
        place(
            f"{spec}.workerGroupSpecs[*].template",
            replicas=workers,
            labels=lambda group: {"ray.io/node-type": "worker", "ray.io/group": str(group.fields.get("groupName"))},
        ),
    )


def ray_job(spec: str) -> tuple[TemplatePlace, ...]:
    """Returns the templates of a RayJob whose spec is at this path."""
    labels = {"ray.io/originated-from-crd": "RayJob"}
    submitter = place(f"{spec}.submitterPodTemplate", replicas=lambda _: 1, labels=lambda _: labels)
    return *ray_cluster(f"{spec}.rayClusterSpec"), submitter


def kubeflow_replicas(specs: str) -> tuple[TemplatePlace, ...]:
    """Returns the templates of a Kubeflow training job, whose field `specs` maps each role to its replicas."""

    def labels(group: PodGroup) -> dict[str, str]:
        # The MPI operator, which serves v2beta1, has a label of its own for the role.
        key = "job-role" if group.workload["apiVersion"].endswith("/v2beta1") else "replica-type"
        return {f"training.kubeflow.org/{key}": str(group.key).lower()}

    def replicas(group: PodGroup) -> int:
        return _number(group, "replicas", 0 if (specs, group.key) == ("mpiReplicaSpecs", "Worker") else 1)

    return (place(f"spec.{specs}.*.template", replicas=replicas, labels=labels),)


def replicated_jobs(spec: str) -> tuple[TemplatePlace, ...]:
    """Returns the templates of a JobSet whose spec is at this path."""
    return (
        place(
            f"{spec}.replicatedJobs[*].template.spec.template",
            replicas=lambda group: _number(group, "replicas", 1) * (job_pods("template", "spec")(group.fields) or 0),
            labels=lambda group: {"jobset.sigs.k8s.io/replicatedjob-name": str(group.fields.get("name"))},
        ),
    )


def volcano_tasks(spec: str) -> tuple[TemplatePlace, ...]:
    """Returns the templates of a Volcano job whose spec is at this path."""
    return (
        place(
            f"{spec}.tasks[*].template",
            replicas=lambda group: _number(group, "replicas", 0),
            labels=lambda group: {"volcano.sh/task-spec": str(group.fields.get("name") or f"default{group.key}")},
        ),
    )


def leader_and_workers() -> tuple[TemplatePlace, ...]:
    """Returns the templates of a LeaderWorkerSet. If it has no leader template, its leaders use that of the workers."""

    def groups(group: PodGroup) -> int:
        return count_at("spec", "replicas", default=1)(group.workload) or 0

    def workers(group: PodGroup) -> int:
        return groups(group) * (_number(group, "size", 1) - bool(group.fields.get("leaderTemplate")))

    leader = {"leaderworkerset.sigs.k8s.io/worker-index": "0"}
    return (
        place("spec.leaderWorkerTemplate.leaderTemplate", replicas=groups, labels=lambda _: leader),
        place("spec.leaderWorkerTemplate.workerTemplate", replicas=workers),
    )


def clone_set_percent(percent: int, replicas: int) -> int:
    """A CloneSet rounds its partition up, but below 100% it updates at least one of several pods."""
    kept = math.ceil(percent * replicas / 100)
    return replicas - 1 if kept == replicas > 1 and percent < 100 else kept


def _number(group: PodGroup, name: str, default: int) -> int:
    return value if isinstance(value := group.fields.get(name), int) else default
