"""Finds the pods whose condition `kubectl-pool/Queued` is to be written, or removed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta

from kubectl_pool.core.metadata import annotations_of
from kubectl_pool.core.objects import Condition, Pod
from kubectl_pool.core.pods.state import pod_id
from kubectl_pool.model.queue import RELEASED_ANNOTATION, is_queued
from kubectl_pool.model.queue_plan import QueueCause, QueueEntry
from kubectl_pool.model.queued_condition import QueuedCondition
from kubectl_pool.model.snapshot import Snapshot

_RECENT = timedelta(seconds=35)


def conditions_to_write(
    snapshot: Snapshot, entries: Iterable[QueueEntry], least_seconds: float = 0
) -> Iterator[tuple[Pod, Condition | None]]:
    """Yields each pod with its new condition, or None to remove it. A job that has waited less is not told yet.

    A job that waits in several queues is told of its best position.
    """
    counts, best = Counter[object](), dict[object, tuple[QueueEntry, int]]()
    for entry in (each for each in entries if each.item.cause is not QueueCause.READY):
        counts[entry.item.pool] += 1
        if (key := pod_id(entry.pods[0])) not in best or counts[entry.item.pool] < best[key][1]:
            best[key] = entry, counts[entry.item.pool]
    yield from ((pod, None) for pod in snapshot.pods.items if _still_says_it_waits(pod))
    for entry, position in best.values():
        new = QueuedCondition.for_item(entry.item, position, snapshot.now)
        for pod in entry.pods if entry.item.waiting_seconds >= least_seconds else ():
            old = QueuedCondition.of(pod)
            # The leader of another pool may have told it, and the two must not take turns at that.
            is_others = old and old.pool != new.pool and old.pool in entry.other_pools
            if new.is_worth_writing_over(old) and not (old and is_others and not old.is_outdated(snapshot.now)):
                yield pod, new.condition()


def may_be_told_soon(snapshot: Snapshot, entry: QueueEntry) -> bool:
    """Whether a write may be due in a moment though nothing changes, since the job or its condition is new."""
    told = QueuedCondition.of(entry.pods[0])
    is_outdated = told is None or (told.cause is not entry.item.cause and snapshot.now - told.time < _RECENT)
    return (
        entry.item.cause is not QueueCause.READY
        and is_outdated
        and (bool(told) or entry.item.waiting_seconds < _RECENT.seconds)
    )


def _still_says_it_waits(pod: Pod) -> bool:
    return RELEASED_ANNOTATION in annotations_of(pod) and not is_queued(pod) and QueuedCondition.of(pod) is not None
