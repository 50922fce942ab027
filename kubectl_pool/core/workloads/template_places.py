"""How operators count and label the pods of each of their templates. The table of workload kinds refers to these."""

import math
from typing import Any

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.workloads.kind import TemplatePlace, TemplateSection, count_at, job_pods
from kubectl_pool.core.workloads.template_paths import PathPattern


def place(pattern: str, **knowledge: Any) -> TemplatePlace:
    return TemplatePlace(PathPattern.parse(pattern), **knowledge)


def ray_cluster(spec: str) -> tuple[TemplatePlace, ...]:
    """Returns the templates of a RayCluster whose spec is at this path."""

    def workers(section: TemplateSection) -> int:
        least, most = _number(section, "minReplicas", 0), _number(section, "maxReplicas", 2**31)
        replicas = min(max(_number(section, "replicas", 0), least), most)
        return 0 if section.fields.get("suspend") else replicas * _number(section, "numOfHosts", 1)

    return (
        place(
            f"{spec}.headGroupSpec.template",
            replicas=lambda _: 1,
            labels=lambda _: {"ray.io/node-type": "head", "ray.io/group": "headgroup"},
        ),
        place(
            f"{spec}.workerGroupSpecs[*].template",
            replicas=workers,
            labels=lambda section: {"ray.io/node-type": "worker", "ray.io/group": str(section.fields.get("groupName"))},
        ),
    )


def ray_job(spec: str) -> tuple[TemplatePlace, ...]:
    """Returns the templates of a RayJob whose spec is at this path."""
    labels = {"ray.io/originated-from-crd": "RayJob"}
    submitter = place(f"{spec}.submitterPodTemplate", replicas=lambda _: 1, labels=lambda _: labels)
    return *ray_cluster(f"{spec}.rayClusterSpec"), submitter


def kubeflow_replicas(specs: str) -> tuple[TemplatePlace, ...]:
    """Returns the templates of a Kubeflow training job, whose field `specs` maps each role to its replicas."""

    def labels(section: TemplateSection) -> dict[str, str]:
        # The MPI operator, which serves v2beta1, has a label of its own for the role.
        key = "job-role" if section.workload["apiVersion"].endswith("/v2beta1") else "replica-type"
        return {f"training.kubeflow.org/{key}": str(section.key).lower()}

    def replicas(section: TemplateSection) -> int:
        return _number(section, "replicas", 0 if (specs, section.key) == ("mpiReplicaSpecs", "Worker") else 1)

    return (place(f"spec.{specs}.*.template", replicas=replicas, labels=labels),)


def replicated_jobs(spec: str) -> tuple[TemplatePlace, ...]:
    """Returns the templates of a JobSet whose spec is at this path."""

    def is_awaited(section: TemplateSection) -> bool:
        jobs = value_at(section.workload, *spec.split("."), "replicatedJobs")
        awaited = {"name": section.fields.get("name"), "status": "Complete"}
        return any(isinstance(each := value_at(job, "dependsOn"), list) and awaited in each for job in jobs)

    return (
        place(
            f"{spec}.replicatedJobs[*].template.spec.template",
            replicas=lambda section: (
                _number(section, "replicas", 1) * (job_pods("template", "spec")(section.fields) or 0)
            ),
            labels=lambda section: {"jobset.sigs.k8s.io/replicatedjob-name": str(section.fields.get("name"))},
            ends_before_others=is_awaited,
        ),
    )


def volcano_tasks(spec: str) -> tuple[TemplatePlace, ...]:
    """Returns the templates of a Volcano job whose spec is at this path."""
    return (
        place(
            f"{spec}.tasks[*].template",
            replicas=lambda section: _number(section, "replicas", 0),
            labels=lambda section: {"volcano.sh/task-spec": str(section.fields.get("name") or f"default{section.key}")},
        ),
    )


def leader_and_workers() -> tuple[TemplatePlace, ...]:
    """Returns the templates of a LeaderWorkerSet. If it has no leader template, its leaders use that of the workers."""

    def groups(section: TemplateSection) -> int:
        return count_at("spec", "replicas", default=1)(section.workload) or 0

    def workers(section: TemplateSection) -> int:
        return groups(section) * (_number(section, "size", 1) - bool(section.fields.get("leaderTemplate")))

    leader = {"leaderworkerset.sigs.k8s.io/worker-index": "0"}
    return (
        place("spec.leaderWorkerTemplate.leaderTemplate", replicas=groups, labels=lambda _: leader),
        place("spec.leaderWorkerTemplate.workerTemplate", replicas=workers),
    )


def clone_set_percent(percent: int, replicas: int) -> int:
    """Returns how many pods a CloneSet's partition keeps. It rounds up, but below 100% updates one of several."""
    kept = math.ceil(percent * replicas / 100)
    return replicas - 1 if kept == replicas > 1 and percent < 100 else kept


def _number(section: TemplateSection, name: str, default: int) -> int:
    return value if isinstance(value := section.fields.get(name), int) else default
