"""Gives jobs their turns in the queue's order, in which a team falls back with each job of its own that starts."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from kubectl_pool.core.pods.ordering import BY_NAME
from kubectl_pool.core.pods.state import pod_id
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.pools.ranking import order_by
from kubectl_pool.engine.queue.jobs import QueuedJob
from kubectl_pool.engine.teams.recent_use import RecentUse
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.model.rules import By, Queue


class Turns:
    """The order of one queue's jobs. A gang has the place of its first pod."""

    def __init__(
        self, view: ClusterView, shares: Shares, pool: str, queue: Queue, use: RecentUse, jobs: Iterable[QueuedJob]
    ) -> None:
        keys = view.rules.order_of_queue(queue)
        self._use_at = next((index for index, key in enumerate(keys) if key.by is By.RECENT_USE), None)
        homes = {pod_id(pod): job.home for job in jobs for pod in job.pods}
        fixed = [key for key in keys if key.by is not By.RECENT_USE]
        order = order_by(fixed, pool, view, lambda pod: homes[pod_id(pod)], shares).then(BY_NAME)
        self._keys = {job: min(map(order.sort_key, job.pods)) for job in jobs}
        self.accounts = {job: use.account_of(job.pods[0]) for job in self._keys}
        self._sorted = sorted(self._keys, key=self._keys.__getitem__)

    def of(self, is_wanted: Callable[[QueuedJob], bool], use_of: Callable[[str], float]) -> Iterator[QueuedJob]:
        """Yields the jobs that are wanted at the start. An account's use is asked for again after each of its jobs."""
        lines: dict[str, deque[QueuedJob]] = {}
        for job in filter(is_wanted, self._sorted):
            lines.setdefault(self.accounts[job], deque()).append(job)

        def first_of(account: str) -> tuple[list[Any], str]:
            key, at = self._keys[lines[account][0]], self._use_at
            return key if at is None else [*key[:at], use_of(account), *key[at:]], account

        heap = sorted(map(first_of, lines))
        while heap:
            _, account = heapq.heappop(heap)
            yield lines[account].popleft()
            if lines[account]:
                heapq.heappush(heap, first_of(account))
