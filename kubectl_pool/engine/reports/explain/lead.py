"""Chooses the pod and the verdict with which an explanation leads."""

from collections.abc import Sequence

from kubectl_pool.core.kinds import typed_name
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods import is_active, node_of
from kubectl_pool.core.times import parse_time
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.fit.expected_pods import ExpectedPod
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.funnel import Funnel
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.fit.summary import reasons_by_node
from kubectl_pool.engine.pools.membership import Member, Membership
from kubectl_pool.engine.reports.explain import before_scheduling
from kubectl_pool.engine.reports.explain.scheduling import Candidate, Scheduling
from kubectl_pool.engine.reports.explain.verdict import Verdict
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.model.explanation import PodExplanation, Waiting
from kubectl_pool.model.messages import Message
from kubectl_pool.text.wording import counted


class Lead:
    """Fills in the verdict of an item, and the fields that go with it."""

    def __init__(self, membership: Membership, cluster: SimulatedCluster, shares: Shares) -> None:
        self._membership, self._cluster, self._shares = membership, cluster, shares

    def add_for_pod(self, item: PodExplanation, member: Member, funnel: Funnel) -> None:
        settled = before_scheduling.of_pod(member)
        if not settled:
            item.waiting = self._waiting(member.pod)
        self._add(item, Candidate(member, funnel, "it", "it waits", f"pod/{item.name}"), settled)

    def add_for_workload(
        self,
        item: PodExplanation,
        workload: Workload,
        pods: Sequence[Pod],
        expected: ExpectedPod,
        member: Member,
        funnel: Funnel,
    ) -> None:
        """The verdict is about the pod that has waited longest, if any waits, and otherwise about the next pod.

        `expected`, `member` and `funnel` are those of the next pod.
        """
        active = list(filter(is_active, pods))
        waiting = [pod for pod in active if not node_of(pod)]
        settled = before_scheduling.of_workload(workload)
        if not waiting or (isinstance(item.replicas, int) and len(active) < item.replicas):
            settled = settled or before_scheduling.of_next_pod(workload, expected, self._membership.snapshot)
        if not waiting:
            scheduled = f"it has {counted(len(active), 'pod')} on nodes, and " if active and not settled else ""
            called = "one more" if scheduled else "its next pod"
            self._add(item, Candidate(member, funnel, called, f"{called} would wait", None), settled, scheduled)
            return
        pod = min(waiting, key=lambda each: (each["metadata"].get("creationTimestamp", ""), name_of(each)))
        fit, item.waiting = Fit(self._cluster, pod), self._waiting(pod)
        funnel = Funnel(fit, reasons_by_node(fit, self._cluster.nodes))
        called = "its waiting pod" if len(waiting) == 1 else "its first waiting pod"
        waits = "one of its pods waits" if len(waiting) == 1 else f"{len(waiting)} of its pods wait"
        self._add(item, Candidate(self._membership.member(pod), funnel, called, waits, typed_name(workload)), settled)

    def _add(self, item: PodExplanation, candidate: Candidate, settled: Verdict | None, prefix: str = "") -> None:
        verdict = (
            settled
            or before_scheduling.of_gates(candidate.member.pod, candidate.called)
            or Scheduling(self._membership, self._shares, candidate).verdict(item.new_nodes or ())
        )
        item.verdict, item.cause = verdict._replace(text=prefix + verdict.text).sentence, verdict.cause
        item.funnel = candidate.funnel.steps(candidate.member.home, self._membership)
        item.next_command = Message("", verdict.next_step) if verdict.next_step else None

    def _waiting(self, pod: Pod) -> Waiting:
        created = parse_time(pod["metadata"].get("creationTimestamp"))
        seconds = max(int((self._membership.snapshot.now - created).total_seconds()), 0) if created else UNKNOWN
        conditions = pod.get("status", {}).get("conditions", ())
        message = next((each.get("message") for each in conditions if each.get("type") == "PodScheduled"), None)
        return Waiting(name_of(pod), seconds, message or None)
