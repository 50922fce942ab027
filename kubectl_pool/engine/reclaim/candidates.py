"""The pods that take part in reclaiming one pool: its waiting pods, its own pods and its guests."""

from datetime import timedelta
from itertools import groupby

from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import (
    DEFAULT_SCHEDULER,
    PodId,
    display_name,
    gates_of,
    is_responsible_for,
    is_terminating,
    node_of,
    pod_id,
    scheduler_of,
)
from kubectl_pool.core.times import parse_time
from kubectl_pool.engine.pools.membership import Member, Membership
from kubectl_pool.engine.pools.ranking import rank
from kubectl_pool.engine.workloads.gangs import Gangs
from kubectl_pool.model.hold import hold_on
from kubectl_pool.model.policy import Pool, Reclaim
from kubectl_pool.model.refusal import Refusal, RefusalCode, code_of
from kubectl_pool.model.reports import Standing

_LONGEST_OVERRUN = timedelta(minutes=5)


def pool_refusal(pool: Pool) -> Refusal | None:
    """Returns why nothing may be reclaimed for the pool, if its rule says so."""
    if pool.reclaim is Reclaim.NEVER:
        return Refusal(RefusalCode.RECLAIM_NEVER, f'pool "{pool.name}" has reclaim: Never ({pool.location})')
    return None


class Candidates:
    """The pods of one pool as the snapshot has them. Planning does not change this; `ReclaimState` holds what does."""

    def __init__(self, membership: Membership, pool: Pool) -> None:
        """Every hold in the snapshot is taken to be that of another run that is still alive."""
        self._membership, self.pool, snapshot = membership, pool, membership.snapshot
        self.nodes = [name for name in map(name_of, snapshot.nodes.items) if membership.pool_of_node(name) == pool.name]
        self.waiting: list[Pod] = []
        """The pods that wait for the pool and are not gated, the most important first."""
        self.guests: dict[str, list[Pod]] = {name: [] for name in self.nodes}
        """The guests of each node that are not terminating, the least important first."""
        self.gangs = Gangs(snapshot, membership.ownership)
        self._importance: dict[PodId, int] = {}
        self._holds = {name: hold for node in snapshot.nodes.items if (hold := hold_on(node)) for name in hold.pods}

        pods = (pod for pod in snapshot.pods.items if not node_of(pod) or node_of(pod) in self.guests)
        members = list(map(membership.member, pods))
        self.own = [
            each.pod for each in members if each.home == pool.name and each.standing in (Standing.OWN, Standing.WAITING)
        ]
        """The pool's own pods, whether they are on its nodes or wait."""
        for ranking in rank(membership, filter(self._takes_part, members)):
            self.waiting = [member.pod for member in ranking.members if member.standing is Standing.WAITING]
            guests = [member.pod for member in reversed(ranking.members) if member.standing.is_guest]
            for importance, (_, equals) in enumerate(groupby(guests, ranking.order.sort_key)):
                for pod in equals:
                    self.guests[node_of(pod) or ""].append(pod)
                    self._importance[pod_id(pod)] = importance

    def is_own(self, pod: Pod) -> bool:
        """Whether the pod runs on the pool's nodes and has it as its home."""
        return node_of(pod) in self.guests and self._membership.home(pod) == self.pool.name

    def is_leaving(self, pod: Pod) -> bool:
        """Whether the pod is terminating and can be expected to go. Its deletionTimestamp is its deadline."""
        deadline = parse_time(pod["metadata"].get("deletionTimestamp"))
        return deadline is not None and self._membership.snapshot.now - deadline < _LONGEST_OVERRUN

    def is_guest(self, pod: Pod) -> bool:
        return pod_id(pod) in self._importance

    def importance(self, guest: Pod) -> int:
        """Returns the guest's place in the pool's order, from 0 for the least important.

        Guests that differ only in their names get the same number, so that a name never decides between two nodes.
        """
        return self._importance[pod_id(guest)]

    def refusal(self, pod: Pod) -> Refusal | None:
        """Returns why nothing may be evicted for the pod, whatever room there is."""
        if refusal := self._why_not_waiting_for_pool(self._membership.member(pod)) or pool_refusal(self.pool):
            return refusal
        if hold := self._holds.get(display_name(pod)):
            return Refusal(RefusalCode.HELD_BY_ANOTHER_RUN, f"another run, of {hold.holder}, is making room for it")
        return None

    def _takes_part(self, member: Member) -> bool:
        if member.standing is Standing.WAITING:
            return code_of(self._why_not_waiting_for_pool(member)) in (None, RefusalCode.OTHER_SCHEDULER)
        return member.standing.is_guest and not is_terminating(member.pod)

    def _why_not_waiting_for_pool(self, member: Member) -> Refusal | None:
        pod = member.pod
        if member.standing is not Standing.WAITING or is_terminating(pod):
            state = "terminating" if is_terminating(pod) else member.standing
            return Refusal(RefusalCode.NOT_WAITING, f"it is not waiting: it is {state}")
        if member.home != self.pool.name:
            return Refusal(RefusalCode.OTHER_HOME, f'its home is not pool "{self.pool.name}"')
        if gates_of(pod):
            return Refusal(RefusalCode.GATED, f"it has scheduling gates: {', '.join(gates_of(pod))}")
        if not is_responsible_for(DEFAULT_SCHEDULER, pod):
            return Refusal(
                RefusalCode.OTHER_SCHEDULER,
                f"it waits for another scheduler, {scheduler_of(pod)}, whose rules we do not know",
            )
        return None
