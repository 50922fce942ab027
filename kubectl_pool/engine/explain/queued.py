"""The verdict on a pod that waits behind our gate."""

from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.engine.explain.verdict import Verdict
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.queue.ends import has_running_deadline
from kubectl_pool.engine.queue.standing import NOTHING_ADMITS, best_entry_of, is_admitting
from kubectl_pool.model.explanation import VerdictCause
from kubectl_pool.model.messages import NextStep, Step
from kubectl_pool.model.queue import is_queued


def of_queue(pod: Pod, subject: str, view: ClusterView) -> Verdict | None:
    """`subject` is what the sentence calls the pod."""
    if not is_queued(pod):
        return None
    if (entry := best_entry_of(view, pod)) is None:
        text = f"{subject} is behind the gate but need wait in no queue, so admit lets it go as soon as it runs"
        return Verdict(VerdictCause.QUEUED, text)
    item, pool = entry.item, entry.item.pool if isinstance(entry.item.pool, str) else ""
    where = f"is at position {item.position} in the queue of pool {pool}" if pool else "waits in a queue"
    text = f"{subject} {where}: {item.reason}"
    if item.starts_by:
        text += f"; it starts by {item.starts_by:%Y-%m-%dT%H:%M:%SZ}"
    if has_running_deadline(pod, view.ownership):
        text += "; its workload's activeDeadlineSeconds runs while it waits, which one in the pod template would not"
    if is_admitting(view, entry) is False:
        text += f"; {NOTHING_ADMITS}, so it waits until an administrator runs admit"
    namespace = "" if view.snapshot.pods.complete else namespace_of(pod)
    return Verdict(VerdictCause.QUEUED, text, NextStep(Step.SEE_QUEUE, namespace=namespace, pool=pool))
