"""Places the replicas of a workload one after another, so that each uses up room for the next."""

import heapq
from collections.abc import Collection, Iterable

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.placing.scores import emptiest


class ReplicaPlacer:
    """Places pods that are alike.

    Like the scheduler, it takes the emptiest node. Packing them tightly would promise a fit that the scheduler may
    miss.
    """

    def __init__(self, fit: Fit, nodes: Iterable[NodeInfo], preferred: Collection[str] = ()) -> None:
        self.fit = fit
        self.unknowns: set[str] = set()
        """What is unknown about the fit on the nodes that were chosen."""
        self._nodes = {info.name: info for info in nodes}
        self._preferred = preferred
        self._queue: list[tuple[bool, float, str]] = []

    def place(self, pod: Pod) -> NodeInfo | None:
        """Places the pod and returns its node, or None if it fits none. An unknown fit counts as a fit."""
        info = self._next()
        if info is None:  # a node that was passed over may have been freed since
            self._queue = sorted(map(self._entry, self._nodes.values()))
            info = self._next()
        if info:
            self.fit.place(pod, info)
            heapq.heappush(self._queue, self._entry(info))
        return info

    def _next(self) -> NodeInfo | None:
        while self._queue:
            info = self._nodes[heapq.heappop(self._queue)[-1]]
            fits = self.fit.fits(info)
            if fits is UNKNOWN:
                self.unknowns.update(reason.text for reason in self.fit.reasons(info))
            if fits is not False:
                return info
        return None

    def _entry(self, info: NodeInfo) -> tuple[bool, float, str]:
        return info.name not in self._preferred, emptiest(info), info.name
