"""What a queue leaves on pods and workloads. Every version that was released must stay readable."""

from contextlib import suppress
from typing import Literal, TypeVar

import msgspec

from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import Object, Pod
from kubectl_pool.core.pods.state import gates_of
from kubectl_pool.model.state import Time

T = TypeVar("T")
GATE = "kubectl-pool/queue"
"""The scheduling gate behind which a pod waits for its turn."""
RELEASED_ANNOTATION = "kubectl-pool/released"
SUSPENDED_ANNOTATION = "kubectl-pool/suspended"
ADMIT_GROUP, ADMIT_RESOURCE, ADMIT_VERB = "kubectl-pool", "queues", "admit"
"""The right to remove the gate. The server has no such resource, but RBAC can grant it all the same."""


class Release(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """How a pod was let go from behind the gate, and what was added to each of its required affinity terms for that."""

    version: Literal[1]
    pool: str | None = None
    """The pool whose queue has admitted it. None means that it was let go without a turn."""
    node: str | None = None
    """The node that each term's last `matchFields` demands, if one was chosen."""
    expressions: int = 0
    """How many `matchExpressions` were appended."""


class Suspension(msgspec.Struct, frozen=True, kw_only=True):
    """Says that we have suspended a workload to send it back to the queue, and so must resume it."""

    version: Literal[1]
    time: Time


def is_queued(pod: Pod) -> bool:
    return "schedulingGates" in pod.get("spec", ()) and GATE in gates_of(pod)


def gates_in_the_way(pod: Pod, *, has_queue: bool) -> list[str]:
    """Returns the gates that keep `reclaim` from serving the pod. In a pool with a queue, it may remove ours."""
    return [gate for gate in gates_of(pod) if gate != GATE or not has_queue]


def release_of(pod: Pod) -> Release | None:
    """A pod that is queued has none, though it may have been copied from one that has."""
    return None if is_queued(pod) else _decoded(pod, RELEASED_ANNOTATION, Release)


def suspension_of(workload: Object) -> Suspension | None:
    return _decoded(workload, SUSPENDED_ANNOTATION, Suspension)


def _decoded(obj: Object, key: str, shape: type[T]) -> T | None:
    if text := annotations_of(obj).get(key):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(text, type=shape)
    return None
