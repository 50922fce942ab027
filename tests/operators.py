"""Small objects of the operators' kinds that have their pod templates in unusual places."""

from tests.builders import container, obj, pod


def pod_template(role, requests=None, **spec):
    return {"metadata": {"labels": {"role": role}}, "spec": {"containers": [container(requests=requests)], **spec}}


def custom(api_version, kind, name="w", **spec):
    return obj(kind, name, namespace="default", api_version=api_version, spec=spec)


def ray_spec(head=None, worker=None, workers=1):
    group = {"groupName": "gpu", "replicas": workers, "template": worker or pod_template("worker")}
    return {"headGroupSpec": {"template": head or pod_template("head")}, "workerGroupSpecs": [group]}


def ray_cluster(**options):
    return custom("ray.io/v1", "RayCluster", **ray_spec(**options))


def ray_pods(cluster, node, requests=None):
    """The head's pod and one worker's."""
    return [
        pod(role, node, owner=cluster, requests=requests, labels={"ray.io/node-type": role, "ray.io/group": group})
        for role, group in (("head", "headgroup"), ("worker", "gpu"))
    ]


def leader_worker_set(replicas=1, size=2):
    group = {"size": size, "leaderTemplate": pod_template("head"), "workerTemplate": pod_template("worker")}
    return custom("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", replicas=replicas, leaderWorkerTemplate=group)


_ROLES = ("head", "worker")
WITH_HEAD_AND_WORKER = {
    "RayCluster": (ray_cluster(), ["spec.headGroupSpec.template", "spec.workerGroupSpecs[0].template"]),
    "RayJob": (
        custom("ray.io/v1", "RayJob", rayClusterSpec=ray_spec()),
        ["spec.rayClusterSpec.headGroupSpec.template", "spec.rayClusterSpec.workerGroupSpecs[0].template"],
    ),
    "PyTorchJob": (
        custom(
            "kubeflow.org/v1",
            "PyTorchJob",
            pytorchReplicaSpecs={
                "Master": {"template": pod_template("head")},
                "Worker": {"template": pod_template("worker")},
            },
        ),
        ["spec.pytorchReplicaSpecs.Master.template", "spec.pytorchReplicaSpecs.Worker.template"],
    ),
    "JobSet": (
        custom(
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            replicatedJobs=[{"name": role, "template": {"spec": {"template": pod_template(role)}}} for role in _ROLES],
        ),
        [f"spec.replicatedJobs[{index}].template.spec.template" for index in (0, 1)],
    ),
    "LeaderWorkerSet": (
        leader_worker_set(),
        ["spec.leaderWorkerTemplate.leaderTemplate", "spec.leaderWorkerTemplate.workerTemplate"],
    ),
    "Volcano": (
        custom("batch.volcano.sh/v1alpha1", "Job", tasks=[{"name": r, "template": pod_template(r)} for r in _ROLES]),
        ["spec.tasks[0].template", "spec.tasks[1].template"],
    ),
    "AppWrapper": (
        custom(
            "workload.codeflare.dev/v1beta2",
            "AppWrapper",
            components=[{"template": {"kind": "Job", "spec": {"template": pod_template(role)}}} for role in _ROLES],
        ),
        [f"spec.components[{index}].template.spec.template" for index in (0, 1)],
    ),
    "by shape": (
        custom("example.com/v1", "Flock", roles={"a": {"pods": pod_template("head")}, "b": [pod_template("worker")]}),
        ["spec.roles.a.pods", "spec.roles.b[0]"],
    ),
}
"""For each kind, an object whose two templates have the labels role=head and role=worker, and their paths."""
