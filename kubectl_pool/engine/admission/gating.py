"""Which new pods must wait behind the gate. `enforce/gate.py` says the same in CEL."""

from collections.abc import Iterator
from typing import NamedTuple

from kubectl_pool.core.device_objects import IMPLICIT_PREFIX
from kubectl_pool.core.objects import Pod, PodSpec
from kubectl_pool.core.quantities import nanos
from kubectl_pool.engine.resources.counts import may_be_device
from kubectl_pool.model.queue import GATE, is_queued, release_of
from kubectl_pool.model.rules import Location, Queue


class SkippedQueue(NamedTuple):
    """A queue in which a new pod must wait, and would not as it was sent."""

    pool: str
    resource: str
    location: Location
    names_node: bool
    """Whether the pod sets nodeName, beside which the server allows no gate."""

    def __str__(self) -> str:
        cause = "sets nodeName" if self.names_node else f"lacks the scheduling gate {GATE}"
        return f'it {cause}, and so would skip the queue for {self.resource} in pool "{self.pool}"'

    @property
    def way_out(self) -> str:
        if self.names_node:
            return "replace the nodeName with a node affinity"
        return f"add schedulingGates: [{{name: {GATE}}}] to the pod's spec"


def queued_resource(queue: Queue, spec: PodSpec) -> str | None:
    """Returns one of the queue's resources that the pod may be asking for.

    Admission sees neither the class of a claim, nor the extended resource that a DeviceClass stands behind.
    """
    asked = set(_asked_for(spec))
    names_class = bool(spec.get("resourceClaims")) or any(name.startswith(IMPLICIT_PREFIX) for name in asked)

    def may_be_asked_for(resource: str) -> bool:
        if resource in asked or (names_class and may_be_device(resource)):
            return True
        return resource.startswith(IMPLICIT_PREFIX) and any(map(may_be_device, asked))

    return next(filter(may_be_asked_for, queue.resources), None)


def with_gate(spec: PodSpec) -> PodSpec:
    return {**spec, "schedulingGates": [*spec.get("schedulingGates", ()), {"name": GATE}]}


def without_gate(pod: Pod) -> Pod:
    """Returns the pod as it is once its turn has come. Any other gates stay."""
    if not is_queued(pod):
        return pod
    others = [each for each in pod["spec"]["schedulingGates"] if each["name"] != GATE]
    return {**pod, "spec": pod["spec"] | {"schedulingGates": others}}


def gated_again(pod: Pod, spec: PodSpec) -> PodSpec:
    """Returns the spec for a copy of the pod, which has the gate if the pod was created with it."""
    return with_gate(spec) if release_of(pod) else spec


def _asked_for(spec: PodSpec) -> Iterator[str]:
    containers = (*spec.get("containers", ()), *spec.get("initContainers", ()))
    for resources in (spec.get("resources", {}), *(each.get("resources", {}) for each in containers)):
        for amounts in (resources.get("requests", {}), resources.get("limits", {})):
            yield from (name for name, amount in amounts.items() if nanos(amount))
