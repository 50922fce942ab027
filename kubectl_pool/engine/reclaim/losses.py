"""What is lost when a pod is evicted: whether its workload fails, and which other pods end with it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import Fields, is_below
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.metadata import controller_of, labels_of, name_of, namespace_of, uid_of
from kubectl_pool.core.objects import Metadata, Object, OwnerReference, Pod, Workload
from kubectl_pool.core.pod_loss import Effect, Eviction, Loss
from kubectl_pool.core.pods import PodId, display_name, is_active, is_terminating, pod_id
from kubectl_pool.core.workload_kind import PodRole
from kubectl_pool.core.workload_kinds import JOB, workload_kind_of
from kubectl_pool.engine.pools.membership import Membership
from kubectl_pool.engine.reclaim.job_failures import failures_so_far, is_counted, loss_to_job
from kubectl_pool.engine.workloads.gangs import Gang, Gangs
from kubectl_pool.model.hold import hold_on
from kubectl_pool.model.reclaim_plan import LostGang, Replacement, Victim

NONE_LOST = Counter[str]()


class Losses:
    """Foresees what evictions do to the workloads of one snapshot.

    Several evictions may do more than each alone. So the methods take `lost`, which is how many pods each controller
    loses by a plan, by the controller's UID, as `counted` returns that.
    """

    def __init__(self, membership: Membership, gangs: Gangs) -> None:
        self._snapshot, self._ownership, self._gangs = membership.snapshot, membership.ownership, gangs
        self._counts = membership.counts
        self._losses: dict[tuple[PodId, int], Loss] = {}
        self._is_counted: dict[PodId, bool] = {}
        self._lost_before: dict[str, int] = {}
        self._groups: dict[Hashable, Gang | None] = {}

    def counted(self, victims: Iterable[Pod]) -> Counter[str]:
        """Returns how many pods each controller loses with these, less those whose loss it ignores."""
        return Counter(owner["uid"] for pod in victims if (owner := controller_of(pod)) and self._counts_for_owner(pod))

    def of(self, victim: Pod, lost: Counter[str] = NONE_LOST) -> Loss:
        """Returns what evicting the pod does. `lost` includes the pod, or else that is taken to be the only one."""
        controller = controller_of(victim)
        key = pod_id(victim), max(lost[controller["uid"]], 1) if controller else 1
        if key not in self._losses:
            self._losses[key] = self._judged(victim, key[1])
        return self._losses[key]

    def failures(self, victims: Iterable[Pod], earlier: Counter[str]) -> Iterator[tuple[Pod, Loss]]:
        """Yields each victim whose eviction, after the earlier losses and victims, fails a workload or may."""
        lost = earlier.copy()
        for victim in victims:
            lost.update(self.counted([victim]))
            if (loss := self.of(victim, lost)).is_failure:
                yield victim, loss

    def lost_with(self, victim: Pod, lost: Counter[str] = NONE_LOST) -> Gang | None:
        """Returns all the pods that lose their work if this one is evicted, or None if no other does.

        That is its gang, unless pods outside that depend on it. It is then a wider group, which has `dependents`.
        """
        gang, loss = self._gangs.of(victim), self.of(victim, lost)
        part = labels_of(victim).get(loss.within_label) if loss.within_label else ""
        workload = loss.workload if loss.effect > Effect.REPLACED and part is not None else None
        if not (workload or gang or uid_of(victim) in self._owned):
            return None
        key = gang, (uid_of(workload), part) if workload else None if gang else pod_id(victim)
        if key not in self._groups:
            pods = filter(is_active, self._pods_of.get(uid_of(workload), ()) if workload else ())
            ending = [pod for pod in pods if not loss.within_label or labels_of(pod).get(loss.within_label) == part]
            name = typed_name(workload) + (f"[{part}]" if part else "") if workload else None
            self._groups[key] = self._group(victim, gang, ending, name)
        return self._groups[key]

    def with_dependents(self, victims: Iterable[Pod]) -> list[Pod]:
        """Returns the victims, and the pods that Kubernetes or an operator then ends."""
        pods = {pod_id(pod): pod for pod in victims}
        for group in filter(None, map(self.lost_with, list(pods.values()))):
            pods |= group.dependents
        return list(pods.values())

    def as_victim(self, pod: Pod, lost: Counter[str], replacement: Replacement) -> Victim:
        """Returns the pod with all that a plan says of its eviction."""
        loss, group = self.of(pod, lost), self.lost_with(pod, lost)
        report = None
        if group:
            report = LostGang(group.namespace, group.name, len(group.running), group.devices)
            if dependents := sorted(name_of(each) for key, each in group.dependents.items() if key != pod_id(pod)):
                report.dependents = dependents
        failure = None
        if loss.is_failure and loss.workload:
            failure = f"{'fails' if loss.effect is Effect.FAILS else 'may fail'} {typed_name(loss.workload)}"
        return Victim(pod, replacement, report, failure)

    def _group(self, victim: Pod, gang: Gang | None, ending: list[Pod], name: str | None) -> Gang | None:
        """Follows the loss from pod to pod: to those that each owns, and to the gangs of those."""
        found: dict[PodId, Pod] = {}
        pending, gangs = [victim, *ending], set[Gang]()
        while pending:
            if pod_id(pod := pending.pop()) not in found:
                found[pod_id(pod)] = pod
                pending += self._owned.get(uid_of(pod), ())
                if (other := self._gangs.of(pod)) and other not in gangs:
                    gangs.add(other)
                    pending += other.members
        if len(found) == (len(gang.members) if gang else 1):
            return gang
        group = Gang(namespace_of(victim), name or (gang.name if gang else typed_name(victim)), 1, None, self._counts)
        group.members += found.values()
        group.dependents |= {pod_id(pod): pod for pod in group.running if not gang or self._gangs.of(pod) is not gang}
        return group

    def _judged(self, victim: Pod, planned: int) -> Loss:
        """Asks each workload above the pod in turn, since one may restart what has failed below it."""
        chain, loss = self._ownership.owner_chain(victim), Loss()
        workloads = [*chain.owners, *map(_known_by_name_only, chain.references[len(chain.owners) :])]
        for workload in workloads:
            if kind_of(workload) == kinds.POD:  # what is above that pod loses nothing
                break
            is_controller, entry = workload is workloads[0], workload_kind_of(workload)
            if kind_of(workload) == JOB and is_controller:
                loss = loss_to_job(victim, workload, planned + self._lost_already(workload))
            elif entry.on_pod_loss and self._ownership.kinds.role_of(entry.kind) is entry.pods:
                lost = planned + self._lost_already(workloads[0])
                loss = self._unsaved(workload) or entry.on_pod_loss.judge(Eviction(victim, workload, loss, lost))
            elif is_controller and self._is_gang_that_may_not_restart(victim, workload):
                loss = Loss(Effect.MAY_FAIL, workload, "we know of nothing that would start its pods again")
        return loss

    def _is_gang_that_may_not_restart(self, pod: Pod, controller: Workload) -> bool:
        is_gang = self._ownership.kinds.role_of(kind_of(controller)) is PodRole.GANG
        return is_gang and pod["spec"].get("restartPolicy") == "Never"

    def _unsaved(self, workload: Workload) -> Loss | None:
        rule = workload_kind_of(workload).on_pod_loss
        for path in sorted(Fields.of(*rule.fields).declared) if rule else ():
            if (missing := self._snapshot.missing_field(kind_of(workload), path)) and is_below(path, missing):
                return Loss(Effect.MAY_FAIL, workload, f"the snapshot lacks its {'.'.join(path)}")
        return None

    def _counts_for_owner(self, pod: Pod) -> bool:
        if (key := pod_id(pod)) not in self._is_counted:
            controller = next(iter(self._ownership.owner_chain(pod).owners), None)
            self._is_counted[key] = not controller or kind_of(controller) != JOB or is_counted(pod, controller)
        return self._is_counted[key]

    def _lost_already(self, controller: Workload) -> int:
        """Returns how many pods the controller has lost, or is about to, apart from those of this plan."""
        if (uid := uid_of(controller)) not in self._lost_before:
            pods = self._pods_of.get(uid, [])
            if kind_of(controller) == JOB:
                self._lost_before[uid] = failures_so_far(controller, pods, self._is_evicted)
            else:
                self._lost_before[uid] = sum(is_terminating(pod) or self._is_evicted(pod) for pod in pods)
        return self._lost_before[uid]

    def _is_evicted(self, pod: Pod) -> bool:
        """Whether the pod has been evicted or preempted, or another run is about to evict it."""
        conditions = pod.get("status", {}).get("conditions", ())
        is_target = any(each.get("type") == "DisruptionTarget" and each.get("status") == "True" for each in conditions)
        return is_target or display_name(pod) in self._victims_of_other_runs

    @cached_property
    def _victims_of_other_runs(self) -> set[str]:
        holds = filter(None, map(hold_on, self._snapshot.nodes.items))
        return {name for hold in holds if hold.expires > self._snapshot.now for name in hold.victims}

    @cached_property
    def _pods_of(self) -> dict[str, list[Pod]]:
        """The pods below each workload, by its UID."""
        by_owner: dict[str, list[Pod]] = {}
        for pod in self._snapshot.pods.items:
            for owner in self._ownership.owner_chain(pod).references:
                by_owner.setdefault(owner["uid"], []).append(pod)
        return by_owner

    @cached_property
    def _owned(self) -> dict[str, list[Pod]]:
        """The active pods that each pod owns, itself or through workloads, as their controller or not, by its UID."""
        by_owner: dict[str, list[Pod]] = {}
        for pod in filter(is_active, self._snapshot.pods.items):
            objects: tuple[Object, ...] = (pod, *self._ownership.owner_chain(pod).owners)
            for owner in (each for obj in objects for each in obj["metadata"].get("ownerReferences", ())):
                if owner["kind"] == kinds.POD.kind and owner["uid"] and kind_of(owner) == kinds.POD:
                    by_owner.setdefault(owner["uid"], []).append(pod)
        return by_owner


def _known_by_name_only(reference: OwnerReference) -> Workload:
    """Stands for a workload that was not read. With no spec and no status, its rule finds that it allows no retry."""
    metadata = Metadata(name=reference["name"], uid=reference["uid"])
    return Workload(apiVersion=reference["apiVersion"], kind=reference["kind"], metadata=metadata)
