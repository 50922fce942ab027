"""What an operator does when one of its workload's pods is evicted. The table of workload kinds refers to these.

Each rule follows that operator's source. Where the result depends on a race, or on the program in the pod, it is
MAY_FAIL. What a batch Job does depends on its other pods too, and is in `engine/eviction/job_failures.py`.
"""

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum, auto
from typing import Any, NamedTuple

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import annotations_of, controller_of, count_in, labels_of, uid_of
from kubectl_pool.core.objects import Json, Pod, Workload
from kubectl_pool.core.pods.state import is_active

EXIT_CODES = (143, 137)
"""A container that is evicted exits with the first on SIGTERM, and with the second if it has to be killed."""
APP_WRAPPER_EXIT_CODES = {
    "workload.codeflare.dev.appwrapper/terminalExitCodes",
    "workload.codeflare.dev.appwrapper/retryableExitCodes",
}


class Effect(IntEnum):
    """What the loss of a pod does to a workload, from the least harmful to the most."""

    REPLACED = auto()
    RESTARTED = auto()
    """The workload goes on, but other pods of it start again too."""
    MAY_FAIL = auto()
    FAILS = auto()


class Loss(NamedTuple):
    """What the loss of one pod does."""

    effect: Effect = Effect.REPLACED
    workload: Workload | None = None
    """The workload that restarts or fails."""
    why: str = ""
    """Why it fails or may, in words that can follow "since"."""
    within_label: str | None = None
    """If only a part of the workload restarts, the label whose value that part shares with the lost pod."""
    is_by_suspending: bool = False
    """Whether the workload is suspended and resumed in place of the eviction, and so goes back to the queue whole."""

    @property
    def is_failure(self) -> bool:
        return self.effect >= Effect.MAY_FAIL


class Eviction(NamedTuple):
    """One lost pod, as one of the workloads above it sees that."""

    pod: Pod
    workload: Workload
    below: Loss
    """What it does to the workloads between the two."""
    lost_pods: int
    """How many pods its controller is losing, with this one."""
    pods: Sequence[Pod]
    """All the pods below the workload."""

    def causes(self, effect: Effect, why: str = "", within_label: str | None = None) -> Loss:
        return Loss(effect, self.workload, why, within_label)

    def number(self, path: str, default: int = 0) -> int:
        """Returns a number from the workload."""
        return value if isinstance(value := value_at(self.workload, *path.split(".")), int) else default


class LossRule(NamedTuple):
    """How one kind of workload takes the loss of a pod."""

    judge: Callable[[Eviction], Loss]
    fields: tuple[str, ...] = ()
    """The fields of the workload that `judge` reads, beside those around its pod templates."""


def is_replaced_by_its_driver(pod: Pod) -> bool:
    """Whether it is a Spark executor. No other pod is known to be replaced by the pod that controls it."""
    controller = controller_of(pod)
    return bool(controller and kind_of(controller) == kinds.POD and labels_of(pod).get("spark-role") == "executor")


def _is_ray_head(pod: Pod) -> bool:
    return labels_of(pod).get("ray.io/node-type") == "head"


def _of_ray_cluster(eviction: Eviction) -> Loss:
    """A new head ends every worker, unless the cluster's state is kept outside it."""
    if not _is_ray_head(eviction.pod):  # the hosts of one replica are replaced together
        return eviction.causes(Effect.RESTARTED, within_label="ray.io/worker-group-replica-name")
    annotations = annotations_of(eviction.workload)
    if annotations.get("ray.io/disable-provisioned-head-restart") == "true":
        return eviction.causes(Effect.FAILS, "its head is not started again")
    has_options = value_at(eviction.workload, "spec", "gcsFaultToleranceOptions") is not None
    is_fault_tolerant = has_options or annotations.get("ray.io/ft-enabled", "").lower() == "true"
    return Loss() if is_fault_tolerant else eviction.causes(Effect.RESTARTED)


def _of_ray_job(eviction: Eviction) -> Loss:
    """An attempt ends with the head, on which the driver runs, or with the submitter's Job. It may with a worker."""
    has_attempt_left = eviction.number("status.failed") < eviction.number("spec.backoffLimit")
    if _is_ray_head(eviction.pod) or eviction.below.is_failure:
        why = "that ends its attempt, and its backoffLimit allows no other"
        return eviction.causes(Effect.RESTARTED) if has_attempt_left else eviction.causes(Effect.FAILS, why)
    if has_attempt_left or "ray.io/node-type" not in labels_of(eviction.pod):
        return eviction.below
    return eviction.causes(Effect.MAY_FAIL, "its program may need that worker, and its backoffLimit allows no retry")


RAY_CLUSTER = LossRule(_of_ray_cluster, ("spec.gcsFaultToleranceOptions",))
RAY_JOB = LossRule(_of_ray_job, ("spec.backoffLimit", "status.failed"))


def kubeflow_job(specs: str, survives_with: tuple[str, ...]) -> LossRule:
    """Returns the rule of a training job whose field `specs` maps each role to its replicas.

    The operator takes a terminating pod for a failed one. `survives_with` are the restart policies under which this
    kind replaces such a pod.
    """

    def judge(eviction: Eviction) -> Loss:
        job, role = eviction.workload, labels_of(eviction.pod).get("training.kubeflow.org/replica-type")
        if job["apiVersion"].endswith("/v2beta1"):
            return _of_mpi_operator(eviction)
        roles = value_at(job, "spec", specs)
        policies = {str(name).lower(): value_at(roles, name, "restartPolicy") for name in _mapping(roles)}
        # The pod has its role's policy, also where that is a default, but Never in place of ExitCode.
        policy = policies.get(role or "") or eviction.pod["spec"].get("restartPolicy", "Always")
        if role == "worker" and value_at(job, "spec", "enableDynamicWorker") is True:
            return Loss()
        if policy == "ExitCode":
            return eviction.causes(
                Effect.MAY_FAIL, "under the restartPolicy ExitCode that depends on how the pod exits"
            )
        if policy not in survives_with:
            return eviction.causes(Effect.FAILS, f"its operator does not replace a pod whose restartPolicy is {policy}")
        if "Never" in policies.values() or _lacks_restarts_for_peers(eviction):
            return eviction.causes(Effect.MAY_FAIL, "it allows too few restarts of the pods that exit for lack of this")
        return Loss()

    return LossRule(judge, (f"spec.{specs}", "spec.enableDynamicWorker", "spec.runPolicy.backoffLimit"))


def _lacks_restarts_for_peers(eviction: Eviction) -> bool:
    """Whether one restart of each other pod uses up the backoffLimit, which is on the restarts of all containers."""
    if (limit := eviction.number("spec.runPolicy.backoffLimit", -1)) < 0:
        return False
    peers = [pod for pod in eviction.pods if is_active(pod) and uid_of(pod) != uid_of(eviction.pod)]
    statuses = (each for pod in peers for each in pod.get("status", {}).get("containerStatuses", ()))
    return len(peers) + sum(each.get("restartCount", 0) for each in statuses) >= limit


def _of_mpi_operator(eviction: Eviction) -> Loss:
    """The launcher runs in a Job, which decides for the whole."""
    if labels_of(eviction.pod).get("training.kubeflow.org/job-role") != "launcher":
        return eviction.causes(Effect.MAY_FAIL, "its launcher fails again and again while a worker is missing")
    return eviction.causes(eviction.below.effect, eviction.below.why)


def _of_leader_worker_set(eviction: Eviction) -> Loss:
    """It deletes a whole group when one of its pods goes, unless that is turned off. A leader owns its workers."""
    if value_at(eviction.workload, "spec", "leaderWorkerTemplate", "restartPolicy") in ("None", "Default"):
        return Loss()
    return eviction.causes(Effect.RESTARTED, within_label="leaderworkerset.sigs.k8s.io/group-index")


LEADER_WORKER_SET = LossRule(_of_leader_worker_set, ("spec.leaderWorkerTemplate.restartPolicy",))


def _of_job_set(eviction: Eviction) -> Loss:
    """It acts only once one of its Jobs has failed. We can't foresee that Job's reason, so any rule may match."""
    if not eviction.below.is_failure:
        return eviction.below
    name = labels_of(eviction.pod).get("jobset.sigs.k8s.io/replicatedjob-name")
    actions = set()
    for rule in _mappings(value_at(eviction.workload, "spec", "failurePolicy", "rules")):
        if name in (_list(rule.get("targetReplicatedJobs")) or [name]):
            actions.add(str(rule.get("action")))
            if not (rule.get("onJobFailureReasons") or rule.get("onJobFailureMessagePatterns")):
                break
    else:
        actions.add("RestartJobSet")
    of_jobs = _mappings(value_at(eviction.workload, "status", "replicatedJobsStatus"))
    restarts = eviction.number("status.restartsCountTowardsMax") + sum(
        count for each in of_jobs for count in _list(each.get("jobRestartsCountTowardsMax")) if isinstance(count, int)
    )
    has_restarts = restarts < eviction.number("spec.failurePolicy.maxRestarts")
    survives = [each.endswith("IgnoreMaxRestarts") or (each.startswith("Restart") and has_restarts) for each in actions]
    if all(survives):
        return eviction.causes(Effect.RESTARTED)
    why = f"one of its Jobs would fail, as {eviction.below.why}, and its failurePolicy allows no restart for that"
    return eviction.causes(Effect.MAY_FAIL if any(survives) else eviction.below.effect, why)


JOB_SET = LossRule(
    _of_job_set,
    (
        *("spec.failurePolicy.maxRestarts", "spec.failurePolicy.rules.action"),
        *("spec.failurePolicy.rules.targetReplicatedJobs", "spec.failurePolicy.rules.onJobFailureReasons"),
        *("spec.failurePolicy.rules.onJobFailureMessagePatterns", "status.restartsCountTowardsMax"),
        "status.replicatedJobsStatus.jobRestartsCountTowardsMax",
    ),
)


def _of_volcano_job(eviction: Eviction) -> Loss:
    """An eviction raises PodEvicted, and PodFailed too if the controller sees the pod end."""
    task, spec = labels_of(eviction.pod).get("volcano.sh/task-spec"), eviction.workload.get("spec")
    tasks = (each for each in _mappings(value_at(spec, "tasks")) if task in (None, each.get("name")))
    policies = [policy for each in (*tasks, spec) for policy in _mappings(value_at(each, "policies"))]

    def action(event: str, exit_code: int | None) -> str:
        for policy in policies:
            events = [policy.get("event"), *_list(policy.get("events"))]
            if event in events or "*" in events or (exit_code and policy.get("exitCode") == exit_code):
                return str(policy.get("action"))
        return ""

    def loss(action: str, if_it_ends: Effect) -> Loss:
        if action in ("AbortJob", "TerminateJob", "CompleteJob"):
            return eviction.causes(if_it_ends, f"its policies say {action}")
        if not action.startswith("Restart"):
            return Loss()
        # The controller adds a retry before it compares, and one restart of the whole job serves for every pod.
        retries = eviction.number("status.retryCount") + (1 if action == "RestartJob" else eviction.lost_pods)
        if retries >= eviction.number("spec.maxRetry", 3):
            return eviction.causes(if_it_ends, f"its policies say {action}, and its maxRetry allows no more")
        return eviction.causes(Effect.RESTARTED) if action == "RestartJob" else Loss()

    possible = (loss(action("PodFailed", code), Effect.MAY_FAIL) for code in EXIT_CODES)
    return max(loss(action("PodEvicted", None), Effect.FAILS), *possible, key=lambda each: each.effect)


VOLCANO_JOB = LossRule(
    _of_volcano_job,
    (
        *("spec.maxRetry", "spec.tasks.name", "status.retryCount"),
        *(
            f"{parent}.policies.{name}"
            for parent in ("spec", "spec.tasks")
            for name in ("event", "events", "exitCode", "action")
        ),
    ),
)


def _of_app_wrapper(eviction: Eviction) -> Loss:
    """It takes a missing pod for a fault, and starts everything that it wraps again, up to its retry limit."""
    wrapper, controller = eviction.workload, controller_of(eviction.pod)
    if controller and controller["uid"] == uid_of(wrapper):
        return eviction.causes(Effect.FAILS, "it does not make a plain pod again")
    if "status" not in wrapper:
        return eviction.causes(Effect.MAY_FAIL, "we can't read how many of its retries are left")
    if annotations_of(wrapper).keys() & APP_WRAPPER_EXIT_CODES:
        return eviction.causes(Effect.MAY_FAIL, "whether it tries again depends on how its pods exit")
    limit = count_in(annotations_of(wrapper).get("workload.codeflare.dev.appwrapper/retryLimit"))
    if eviction.number("status.resettingCount") < (3 if limit is None else limit):
        return eviction.causes(Effect.RESTARTED)
    return eviction.causes(max(eviction.below.effect, Effect.MAY_FAIL), "it has used up its retries")


APP_WRAPPER = LossRule(_of_app_wrapper, ("status.resettingCount",))


def _list(value: object) -> list[Any]:
    """A custom kind may hold any value in any field, so this and the next two take one of another type as empty."""
    return value if isinstance(value, list) else []


def _mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _mappings(value: object) -> Iterator[Json]:
    return (each for each in _list(value) if isinstance(each, dict))
