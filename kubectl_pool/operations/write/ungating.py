"""Lets one pod go from behind the gate, and tells apart the reasons for which the server may reject that."""

from functools import partial

from kubectl_pool.cluster.errors import ApiError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.errors import NotFoundError
from kubectl_pool.model.hold import hold_toleration
from kubectl_pool.model.queue import is_queued, release_of
from kubectl_pool.model.queue_plan import Admission
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.operations.read.pods import present_pod
from kubectl_pool.operations.write.failures import StepFailedError, is_rejection
from kubectl_pool.operations.write.run import Deadline


def release_pod(live: LiveCluster, writer: Writer, admission: Admission, hold: str | None, deadline: Deadline) -> None:
    """Removes the gate from one pod. `hold` is the value of the taint that it must tolerate, if its node is held."""
    try:
        deadline.retry(partial(writer.release, admission, hold_toleration(hold) if hold else None))
    except ApiError as error:
        if not is_rejection(error):
            raise
        if (now := present_pod(live, admission.pod)) is None:
            raise NotFoundError("it was deleted") from None
        if is_queued(now):
            raise
        # An earlier attempt of ours may have been made though no answer came.
        if (release := release_of(now)) is None or (release.pool, release.node) != (admission.pool, admission.node):
            raise StepFailedError(Refusal(RefusalCode.CHANGED_SINCE_PLAN, "someone else has let it go")) from None
