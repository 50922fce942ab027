"""One run of `admit --force`, which lets pods go whatever the queue says. It needs no rules, and chooses no node."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.holds import LEASE, Holds
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError, UsageError
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.metadata import name_of, uid_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import pod_id
from kubectl_pool.core.workloads.template_search import WorkloadKinds
from kubectl_pool.engine.eviction.suspension import want_for_resuming, workloads_to_resume
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.workloads.ownership import Ownership
from kubectl_pool.model.hold import hold_on
from kubectl_pool.model.messages import Message
from kubectl_pool.model.queue import is_queued
from kubectl_pool.model.queue_plan import Admission, AdmitOutcome, AdmitPlan, AdmitStep
from kubectl_pool.model.queued_condition import QueuedCondition
from kubectl_pool.model.refusal import RefusalCode
from kubectl_pool.model.rules import ObjectName, RuleSet
from kubectl_pool.operations.admit.server_check import checked_by_server
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.scope import get_named
from kubectl_pool.operations.write.failures import attempt, refusal_for
from kubectl_pool.operations.write.parallel import side_by_side
from kubectl_pool.operations.write.run import INTERRUPTED, Run
from kubectl_pool.operations.write.sequence import WritingOperation
from kubectl_pool.operations.write.suspending import resume
from kubectl_pool.operations.write.ungating import release_pod
from kubectl_pool.text.wording import some_of

_SECONDS_FOR_A_POLICY_TO_GO = 2
"""A server goes on gating pods for about a second after the mutating policy has been deleted."""


class ForceOperation(WritingOperation[AdmitPlan]):
    """Lets go the pods of the named objects or, with no names, all the pods of a namespace or of the cluster."""

    def __init__(self, names: Sequence[ObjectName], namespace: str | None, timeout: float) -> None:
        self._names, self._namespace, self._timeout = names, namespace, timeout

    def plan(self, cluster: Cluster) -> AdmitPlan:
        named = [get_named(cluster, cluster.namespace, name) for name in self._names]
        if other := next((each for each in named if kind_of(each) in kinds.NOT_WORKLOADS - {kinds.POD}), None):
            raise UsageError(f"only a pod or a workload can be let go, and {typed_name(other)} is neither")
        reader = SnapshotReader(cluster, cluster.namespace if named else self._namespace)
        reader.want(kinds.POD, DECLARED)
        if named:
            reader.want_owners()
        else:
            want_for_resuming(reader)
            reader.want_optional(kinds.NODE, DECLARED)
        snapshot, uids = reader.read(required=[kinds.POD]), set(map(uid_of, named))
        owners = Ownership(snapshot, WorkloadKinds()).workloads_above

        def is_meant(pod: Pod) -> bool:
            return not named or not uids.isdisjoint([uid_of(pod), *(owner["uid"] for owner in owners(pod))])

        reason = Message("it is let go whatever the queue says")
        pods = (pod for pod in snapshot.pods.items if is_queued(pod) and is_meant(pod))
        steps = [AdmitStep([Admission(pod)], None, AdmitOutcome.ADMITTED, reason) for pod in pods]
        to_resume = [] if named else workloads_to_resume(ClusterView(RuleSet({}), snapshot))
        held = [] if self._namespace else [name_of(node) for node in snapshot.nodes.items if hold_on(node)]
        return AdmitPlan(steps, snapshot.now, snapshot.unreadable, to_resume=to_resume, expired_holds=held)

    def server_dry_run(self, cluster: LiveCluster, plan: AdmitPlan) -> AdmitPlan:
        return checked_by_server(cluster, plan)

    def apply(self, cluster: LiveCluster, plan: AdmitPlan, run: Run) -> AdmitPlan:
        """With no names it looks once more afterwards, since it is then how a queue is turned off."""
        steps = side_by_side(partial(self._let_go, cluster, run), plan.steps)
        for workload in plan.to_resume:
            resume(cluster, Writer(cluster), workload, run)
        if not self._names and run.sleep(_SECONDS_FOR_A_POLICY_TO_GO):
            done = {pod_id(step.admissions[0].pod) for step in steps}
            later = (step for step in self.plan(cluster).steps if pod_id(step.admissions[0].pod) not in done)
            steps += side_by_side(partial(self._let_go, cluster, run), later)
        return replace(plan, steps=steps, warnings=_clear_holds(cluster, plan.expired_holds, run))

    def _let_go(self, cluster: LiveCluster, run: Run, step: AdmitStep) -> AdmitStep:
        if step.outcome is not AdmitOutcome.ADMITTED:
            return step
        if run.stop.requested:
            return step.as_failed(INTERRUPTED)
        [admission], writer = step.admissions, Writer(cluster)
        if error := attempt(partial(release_pod, cluster, writer, admission, None, run.deadline(self._timeout))):
            refusal = refusal_for(error)
            if refusal.code not in (RefusalCode.DELETED, RefusalCode.CHANGED_SINCE_PLAN):  # or it is not gated anyway
                return step.as_failed(refusal)
        elif QueuedCondition.of(admission.pod):
            attempt(partial(writer.set_queued_condition, admission.pod, None))
        return step


def _clear_holds(cluster: LiveCluster, nodes: Sequence[str], run: Run) -> list[Message]:
    """Clears the holds that have expired, or do within their lease. Returns a warning of any that a run keeps alive."""
    holds, left = Holds(cluster, Writer(cluster), "", run.clock), set(nodes)

    def clear() -> bool:
        for node in sorted(left):
            if holds.clear_expired(node):
                run.tell(f"cleared the expired hold on {node}")
            if (present := cluster.get(kinds.NODE, "", node)) is None or not hold_on(present):
                left.remove(node)
        return not left

    with suppress(PoolError):
        run.deadline(LEASE.total_seconds() + 2).wait_until(clear, pause=1)
    text = f"still held: {some_of(sorted(left))}; stop any admit or reclaim that is running, and run this again"
    return [Message(text)] if left else []
