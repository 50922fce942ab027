"""Which other pods lose their work with an evicted pod, and which of those are ended with it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.metadata import labels_of, namespace_of, uid_of
from kubectl_pool.core.objects import Object, Pod
from kubectl_pool.core.pods.requests import Resources, add_to
from kubectl_pool.core.pods.state import PodId, is_active, node_of, pod_id
from kubectl_pool.core.workloads.pod_loss import Effect, Loss
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.resources.counts import may_be_device
from kubectl_pool.engine.workloads.gangs import Gang


@dataclass(eq=False)
class LostGroup:
    """All the pods that lose their work with one of them. Victims that lose the same pods share one such object."""

    namespace: str
    name: str
    members: Sequence[Pod]
    devices: Resources
    """The extended resources, such as GPUs, that its running pods hold."""
    gang: Gang | None
    """The gang that has just these pods, if there is one."""

    @cached_property
    def running(self) -> list[Pod]:
        return list(filter(node_of, self.members))

    @property
    def is_broken(self) -> bool:
        """Whether it is a gang that lacks pods already, and so has no work to lose."""
        return self.gang is not None and self.gang.is_broken


class Consequences(NamedTuple):
    """What becomes of other pods if one is evicted."""

    group: LostGroup | None
    ended: Mapping[PodId, Pod]
    """The running pods that Kubernetes or an operator then ends. The rest of the group only lose their work."""


class _Cause(NamedTuple):
    """All that the consequences of an eviction depend on."""

    gang: Gang | None
    workload: str | None
    """The UID of the workload that restarts or fails."""
    part: str | None
    """The value of `Loss.within_label` that the restarted pods have."""
    owner: str | None
    """The victim's own UID, if it owns pods."""


_NO_CAUSE, _NO_CONSEQUENCES = _Cause(None, None, None, None), Consequences(None, {})


class LostGroups:
    """Follows a loss from pod to pod: to those that an operator ends, to those that each owns, and to their gangs."""

    def __init__(self, view: ClusterView) -> None:
        self._pods, self._ownership = view.snapshot.pods.items, view.ownership
        self._gangs, self._counts = view.gangs, view.counts
        self._by_cause = {_NO_CAUSE: _NO_CONSEQUENCES}
        self._by_members: dict[frozenset[PodId], LostGroup] = {}

    def of(self, victim: Pod, loss: Loss) -> Consequences:
        """Returns the consequences of evicting the pod, given what that does to its workload."""
        part = labels_of(victim).get(loss.within_label) if loss.within_label else None
        ends_others = loss.effect > Effect.REPLACED and (part is not None or not loss.within_label)
        workload = loss.workload if ends_others else None
        owner = uid_of(victim) if uid_of(victim) in self._owned else None
        cause = _Cause(self._gangs.of(victim), uid_of(workload) if workload else None, part, owner)
        if cause not in self._by_cause:
            ended, name = list(self._owned.get(owner or "", ())), typed_name(victim)
            if workload:
                pods, label = filter(is_active, self.pods_below(uid_of(workload))), loss.within_label
                ended += (pod for pod in pods if not label or labels_of(pod).get(label) == part)
                name = typed_name(workload) + (f"[{part}]" if part else "")
            elif cause.gang:
                name = cause.gang.name
            ended = list(self.with_owned(ended))
            running = {pod_id(pod): pod for pod in ended if node_of(pod)}
            self._by_cause[cause] = Consequences(self._group(victim, ended, name), running)
        return self._by_cause[cause]

    def pods_below(self, uid: str) -> Sequence[Pod]:
        """Returns the pods, finished or not, that the workload with this UID controls, itself or through others."""
        return self._below.get(uid, ())

    def with_owned(self, pods: Iterable[Pod]) -> Iterator[Pod]:
        """Yields the pods, and those that the garbage collector deletes once they are gone."""
        pending, seen = list(pods), set[PodId]()
        while pending:
            if pod_id(pod := pending.pop()) not in seen:
                seen.add(pod_id(pod))
                pending += self._owned.get(uid_of(pod), ())
                yield pod

    def _group(self, victim: Pod, ended: Sequence[Pod], name: str) -> LostGroup | None:
        gangs = dict.fromkeys(filter(None, map(self._gangs.of, (victim, *ended))))
        of_gangs = (pod for gang in gangs for pod in gang.members)
        members, gang = {pod_id(pod): pod for pod in (*of_gangs, victim, *ended)}, self._gangs.of(victim)
        if len(members) == 1 and not gang:
            return None
        if (key := frozenset(members)) not in self._by_members:
            gang = gang if gang and len(gang.members) == len(members) else None
            pods = list(members.values())
            group = LostGroup(namespace_of(victim), gang.name if gang else name, pods, self._devices(pods), gang)
            self._by_members[key] = group
        return self._by_members[key]

    def _devices(self, pods: Iterable[Pod]) -> Resources:
        total: Resources = {}
        for requests in map(self._counts.requests, filter(node_of, pods)):
            add_to(total, {name: amount for name, amount in requests.items() if may_be_device(name) and amount})
        return total

    @cached_property
    def _below(self) -> dict[str, list[Pod]]:
        by_owner: dict[str, list[Pod]] = {}
        for pod in self._pods:
            for owner in self._ownership.owner_chain(pod).references:
                by_owner.setdefault(owner["uid"], []).append(pod)
        return by_owner

    @cached_property
    def _owned(self) -> dict[str, list[Pod]]:
        """The active pods that each pod owns, itself or through workloads, as their controller or not, by its UID."""
        by_owner: dict[str, list[Pod]] = {}
        for pod in filter(is_active, self._pods):
            objects: tuple[Object, ...] = (pod, *self._ownership.owner_chain(pod).owners)
            for owner in (each for obj in objects for each in obj["metadata"].get("ownerReferences", ())):
                if owner["kind"] == kinds.POD.kind and owner["uid"] and kind_of(owner) == kinds.POD:
                    by_owner.setdefault(owner["uid"], []).append(pod)
        return by_owner
