"""Lets the pods of some jobs go from behind the gate, each to the node that was chosen for it.

A pod's affinity can't be widened again. If another pod took its node's cpu first, it would be Pending there for good.
So the nodes are held first, and the pods are let go only once it is sure that their room is still there.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from kubectl_pool.cluster.errors import ApiError
from kubectl_pool.cluster.live.holds import Holds
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import (
    DEFAULT_SCHEDULER,
    display_name,
    gates_of,
    is_active,
    is_finished,
    is_unschedulable,
    node_of,
    scheduler_of,
)
from kubectl_pool.engine.queue.planner import QueuePlanner
from kubectl_pool.model.messages import Message
from kubectl_pool.model.queue import release_of
from kubectl_pool.model.queue_plan import Admission
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.read.pods import last_seen_pod
from kubectl_pool.operations.write.failures import is_rejection, refusal_for
from kubectl_pool.operations.write.parallel import side_by_side
from kubectl_pool.operations.write.run import INTERRUPTED, Run
from kubectl_pool.operations.write.ungating import release_pod

_SECONDS_TO_SEE_A_HOLD = 0.03
_SECONDS_TO_BIND, _MOST_SECONDS_TO_BIND = 0.15, 2


@dataclass(frozen=True)
class Releaser:
    """Carries out the admissions of one plan."""

    watched: WatchedCluster
    writer: Writer
    holds: Holds
    run: Run
    timeout: float
    """For how long a server that fails is tried again."""

    def release(
        self, planner: QueuePlanner, jobs: Sequence[Sequence[Admission]], not_held: Mapping[str, PoolError]
    ) -> list[Refusal | None]:
        """Returns for each job why it was not let go whole, if it was not. `not_held` are the holds that failed.

        A cluster that forbids changing nodes gets its pods with no hold, since they could otherwise never start.
        """
        nodes = sorted({each.node for job in jobs for each in job if each.node})
        if nodes:
            self._let_scheduler_finish()
        present = dict(zip(nodes, side_by_side(self._pods_on, nodes), strict=True))
        refusals = [self._why_not_now(planner, job, present, not_held) for job in jobs]
        return side_by_side(lambda each: each[1] or self._let_go(each[0], not_held), zip(jobs, refusals, strict=True))

    def _let_scheduler_finish(self) -> None:
        """Waits for the pods that the scheduler may have chosen a held node for just before it saw the hold."""

        def is_racing(pod: Pod) -> bool:
            return not (node_of(pod) or gates_of(pod) or release_of(pod)) and is_active(pod)

        def is_untried(pod: Pod) -> bool:
            seen = last_seen_pod(self.watched, pod)
            return seen is not None and is_racing(seen) and not is_unschedulable(seen)

        self.run.clock.sleep(_SECONDS_TO_SEE_A_HOLD)
        if racing := list(filter(is_racing, self.watched.all_last_seen(kinds.POD))):
            self.run.clock.sleep(_SECONDS_TO_BIND)  # one that was tried before shows no sign of being tried again
            ours = [pod for pod in racing if scheduler_of(pod) == DEFAULT_SCHEDULER]
            self.run.ignoring_stop().deadline(_MOST_SECONDS_TO_BIND).wait_until(lambda: not any(map(is_untried, ours)))

    def _pods_on(self, node: str) -> list[Pod]:
        read = partial(self.watched.live.list, kinds.POD, None, DECLARED, field_selector=f"spec.nodeName={node}")
        return [pod for pod in self.run.deadline(self.timeout).retry(read) if not is_finished(pod)]

    def _why_not_now(
        self,
        planner: QueuePlanner,
        job: Sequence[Admission],
        present: Mapping[str, Sequence[Pod]],
        not_held: Mapping[str, PoolError],
    ) -> Refusal | None:
        for pod, _, node, _ in job:
            if node in not_held and not is_forbidden(error := not_held[node or ""]):
                return refusal_for(error)
            if node and not planner.still_fits(pod, present[node]):
                return Refusal(RefusalCode.CHANGED_SINCE_PLAN, f"another pod has taken its room on {node}")
        return INTERRUPTED if self.run.stop.requested else None

    def _let_go(self, job: Sequence[Admission], not_held: Mapping[str, PoolError]) -> Refusal | None:
        """Once one pod of a gang has gone, each of the others is tried, whatever happens."""
        failures = []
        for admission in job:
            value = None if admission.node in not_held else self.holds.values.get(admission.node or "")
            try:
                release_pod(self.watched.live, self.writer, admission, value, self.run.deadline(self.timeout))
            except PoolError as error:
                failures.append(refusal_for(error).prefixed(f"can't let {display_name(admission.pod)} go: "))
                if admission is job[0]:
                    break
        return failures[0] if failures else None


def is_forbidden(error: PoolError) -> bool:
    return isinstance(error, ApiError) and is_rejection(error) and error.status not in (404, 409, 429)


def without_holds_warning(not_held: Mapping[str, PoolError]) -> list[Message]:
    text = "nodes can't be held, so a pod with no gate may take an admitted pod's room and leave it Pending"
    return [Message(f"{text}: {error}") for error in filter(is_forbidden, not_held.values())][:1]
