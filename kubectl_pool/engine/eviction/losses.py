"""What evictions do to workloads: whether each goes on, restarts or fails, and what is lost with that."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import Fields, is_below
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.metadata import controller_of, name_of, uid_of
from kubectl_pool.core.objects import Metadata, OwnerReference, Pod, Workload
from kubectl_pool.core.pods.state import PodId, display_name, is_active, is_terminating, pod_id
from kubectl_pool.core.workloads.kind import Lifetime, PodRole
from kubectl_pool.core.workloads.pod_loss import Effect, Eviction, Loss, LossRule
from kubectl_pool.core.workloads.table import JOB, workload_kind_of
from kubectl_pool.engine.eviction.job_failures import failures_so_far, is_counted, loss_to_job
from kubectl_pool.engine.eviction.lost_groups import Consequences, LostGroup, LostGroups
from kubectl_pool.engine.eviction.suspension import suspendable_workload
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.model.hold import hold_on
from kubectl_pool.model.reclaim_plan import LostGang, Replacement, Victim


class Losses:
    """Foresees what evictions do to the workloads of one snapshot.

    Several evictions may do more than each alone. So the methods take `evictions`, which is how many pods each
    controller loses by a plan, as `counted` returns that. Without it, the victim is taken to be the only one.
    """

    def __init__(self, view: ClusterView, *, may_suspend: bool) -> None:
        self._may_suspend = may_suspend and bool(view.rules.queues)
        self._snapshot, self._ownership, self._gangs = view.snapshot, view.ownership, view.gangs
        self._view, self._groups = view, LostGroups(view)
        self._losses: dict[tuple[PodId, int], Loss] = {}
        self._is_counted: dict[PodId, bool] = {}
        self._lost_before: dict[str, int] = {}

    def counted(self, victims: Iterable[Pod]) -> Counter[str]:
        """Returns how many pods each controller loses with these, by its UID, less those whose loss it ignores."""
        return Counter(owner["uid"] for pod in victims if (owner := controller_of(pod)) and self._counts_for_owner(pod))

    def of(self, victim: Pod, evictions: Mapping[str, int] | None = None) -> Loss:
        """Returns what evicting the pod does. `evictions` include the pod's own."""
        controller = controller_of(victim)
        planned = max(evictions.get(controller["uid"], 0), 1) if controller and evictions else 1
        if (key := (pod_id(victim), planned)) not in self._losses:
            loss = self._by_suspending(victim) or self._to_its_owners(victim, planned)
            self._losses[key] = loss if loss.is_failure else self._to_a_job_that_it_owns(victim) or loss
        return self._losses[key]

    def failures(self, victims: Iterable[Pod], earlier: Counter[str]) -> Iterator[tuple[Pod, Loss]]:
        """Yields each victim whose eviction, after the earlier evictions and victims, fails a workload or may."""
        evictions = earlier.copy()
        for victim in victims:
            evictions.update(self.counted([victim]))
            if (loss := self.of(victim, evictions)).is_failure:
                yield victim, loss

    def consequences(self, victim: Pod, evictions: Mapping[str, int] | None = None) -> Consequences:
        return self._groups.of(victim, self.of(victim, evictions))

    def lost_with(self, victim: Pod, evictions: Mapping[str, int] | None = None) -> LostGroup | None:
        """Returns all the pods that lose their work if this one is evicted, or None if no other does."""
        return self.consequences(victim, evictions).group

    def with_dependents(self, victims: Iterable[Pod]) -> list[Pod]:
        """Returns the victims, and the pods that Kubernetes or an operator then ends."""
        pods = {pod_id(pod): pod for pod in victims}
        for victim in list(pods.values()):
            pods.update(self.consequences(victim).ended)
        return list(pods.values())

    def as_victim(self, pod: Pod, evictions: Mapping[str, int], replacement: Replacement) -> Victim:
        """Returns the pod with all that a plan says of its eviction."""
        loss, (group, ended) = self.of(pod, evictions), self.consequences(pod, evictions)
        report = None
        if group:
            report = LostGang(group.namespace, group.name, len(group.running), group.devices)
            if dependents := sorted(name_of(each) for key, each in ended.items() if key != pod_id(pod)):
                report.dependents = dependents
        failure = None
        if loss.is_failure and loss.workload:
            failure = f"{'fails' if loss.effect is Effect.FAILS else 'may fail'} {typed_name(loss.workload)}"
        return Victim(
            pod,
            replacement,
            report,
            failure,
            self._ownership.workloads_above(pod),
            loss.workload if loss.is_by_suspending else None,
        )

    def _by_suspending(self, victim: Pod) -> Loss | None:
        """A job whose pods work each by itself keeps the others, as long as it can afford to lose this one."""
        if not self._may_suspend or not (workload := suspendable_workload(self._view, victim)):
            return None
        has_others = sum(map(is_active, self._groups.pods_below(uid_of(workload)))) > 1
        if has_others and not self._gangs.of(victim) and not self._to_its_owners(victim, 1).is_failure:
            return None
        return Loss(Effect.RESTARTED, workload, is_by_suspending=True)

    def _to_its_owners(self, victim: Pod, planned: int) -> Loss:
        """Asks each workload above the pod in turn, since one may restart what has failed below it."""
        chain, loss = self._ownership.owner_chain(victim), Loss()
        workloads = [*chain.owners, *map(_known_by_name_only, chain.references[len(chain.owners) :])]
        for workload in workloads:
            is_controller, entry = workload is workloads[0], workload_kind_of(workload)
            if kind_of(workload) == kinds.POD and not self._gangs.of(victim):  # what is above that pod loses nothing
                break
            if kind_of(workload) == JOB and is_controller:
                loss = self._to_its_job(victim, workload, planned)
            elif entry.on_pod_loss and self._ownership.kinds.role_of(entry.kind) is entry.pods:
                pods, lost = self._groups.pods_below(uid_of(workload)), planned + self._lost_already(workloads[0])
                loss = self._by_rule(entry.on_pod_loss, Eviction(victim, workload, loss, lost, pods))
            elif is_controller and self._is_gang_that_may_not_restart(victim, workload):
                loss = Loss(Effect.MAY_FAIL, workload, "we know of nothing that would start its pods again")
        return loss

    def _to_its_job(self, victim: Pod, job: Workload, planned: int) -> Loss:
        gang, pods = self._gangs.of(victim), self._groups.pods_below(uid_of(job))
        peers = max(gang.running_by_controller[uid_of(job)] - planned, 0) if gang and not gang.is_broken else 0
        loss = loss_to_job(victim, job, planned + self._lost_already(job), peers)
        if loss.is_failure and (others := self._victims_of_other_runs) and others & set(map(display_name, pods)):
            return loss._replace(why=f"{loss.why} with what another run is about to evict, so try again after that run")
        return loss

    def _by_rule(self, rule: LossRule, eviction: Eviction) -> Loss:
        """Returns what the operator's rule says, unless the fields that it goes by could not be read."""
        workload = eviction.workload
        for path in sorted(Fields.of(*rule.fields).declared):
            if (missing := self._snapshot.missing_field(kind_of(workload), path)) and is_below(path, missing):
                return eviction.causes(Effect.MAY_FAIL, f"the snapshot lacks its {'.'.join(path)}")
        loss = rule.judge(eviction)
        if loss.is_failure and loss.workload is workload and "spec" not in workload:
            return eviction.causes(Effect.MAY_FAIL, "it could not be read, so we can't tell whether it would try again")
        return loss

    def _to_a_job_that_it_owns(self, victim: Pod) -> Loss | None:
        for pod in self._groups.with_owned([victim]):
            for owner in self._ownership.owner_chain(pod).owners if pod is not victim else ():
                if kind_of(owner) == kinds.POD:
                    break
                if workload_kind_of(owner).lifetime is Lifetime.UNTIL_COMPLETE:
                    return Loss(Effect.FAILS, owner, "the pod owns it, so Kubernetes would delete it")
        return None

    def _is_gang_that_may_not_restart(self, pod: Pod, controller: Workload) -> bool:
        is_gang = self._ownership.kinds.role_of(kind_of(controller)) is PodRole.GANG
        return is_gang and pod["spec"].get("restartPolicy") == "Never"

    def _counts_for_owner(self, pod: Pod) -> bool:
        if (key := pod_id(pod)) not in self._is_counted:
            controller = next(iter(self._ownership.owner_chain(pod).owners), None)
            self._is_counted[key] = not controller or kind_of(controller) != JOB or is_counted(pod, controller)
        return self._is_counted[key]

    def _lost_already(self, controller: Workload) -> int:
        """Returns how many pods the controller has lost, or is about to, apart from those of this plan."""
        if (uid := uid_of(controller)) not in self._lost_before:
            pods = self._groups.pods_below(uid)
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


def _known_by_name_only(reference: OwnerReference) -> Workload:
    """Stands for a workload that was not read. With no spec and no status, its rule finds that it allows no retry."""
    metadata = Metadata(name=reference["name"], uid=reference["uid"])
    return Workload(apiVersion=reference["apiVersion"], kind=reference["kind"], metadata=metadata)
