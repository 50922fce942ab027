"""Elects the one copy of a process that acts on a pool, through a Lease.

It follows client-go's rule: each copy goes by its own clock alone, and a leader that can't renew stops well before any
other copy may take over. The `kubernetes` package's LeaseLock lets a leader go on while its server stalls.
"""

import hashlib
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kubectl_pool.cluster.errors import ApiError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.cluster.resources import STATE_RESOURCES
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.selectors import is_subdomain
from kubectl_pool.core.times import Clock

_LEASE_SECONDS = 15
"""Another copy takes over once it has seen no renewal for so long."""
_ACTING_SECONDS = 10
"""The leader acts for so long after it began its last renewal that succeeded."""
_RENEW_SECONDS, _POLL_SECONDS, _REQUEST_SECONDS = 2.0, 1.0, 4.0


class Lease:
    """One copy's part in the election for one pool. It takes part, in a thread of its own, until `leave`."""

    def __init__(
        self, cluster: LiveCluster, namespace: str, pool: str, identity: str, clock: Clock, wake: Callable[[], None]
    ) -> None:
        """`wake` is called, from that thread, whenever this copy has become the leader."""
        self._cluster, self._writer = cluster, Writer(cluster, seconds_left=lambda: _REQUEST_SECONDS)
        self._namespace, self._name, self._identity = namespace, lease_name(pool), identity
        self._clock, self._wake = clock, wake
        self.holder = ""
        """The identity of the leader as it was last seen."""
        self.failure: str | None = None
        """Why the last attempt to read or write the Lease failed, if it did."""
        self._term, self._acts_until = 0, 0.0
        self._ours: Any = None
        """The Lease as we last wrote it, which spares reading it before a renewal."""
        self._seen: tuple[Any, float] = None, 0.0
        self._lock, self._left = threading.Lock(), threading.Event()
        threading.Thread(target=self._take_part, daemon=True).start()

    @property
    def term(self) -> int | None:
        """A number that differs each time that this copy becomes the leader, or None while it is not."""
        term = self._term
        return term if self.seconds_left(term) > 0 else None

    def seconds_left(self, term: int) -> float:
        """Returns for how long the leader of that term may still act."""
        left = self._acts_until - self._clock.monotonic()
        return left if term == self._term else 0

    def leave(self) -> None:
        """Stops taking part. A leader gives up the Lease, so that another copy can have it at once."""
        self._left.set()
        with self._lock, suppress(PoolError):  # it then ends by itself
            ours, self._ours, self._acts_until = self._ours, None, 0
            if ours:
                self._writer.save(ours | {"spec": ours["spec"] | {"holderIdentity": ""}})

    def has_other_holder(self) -> bool:
        with suppress(PoolError):
            return self._read().get("spec", {}).get("holderIdentity", "") not in ("", self._identity)
        return False

    def try_to_lead(self) -> None:
        """Renews the Lease, or takes it if nobody has it."""
        try:
            with self._lock:
                self._try_to_lead()
            self.failure = None
        except PoolError as error:
            is_race = isinstance(error, ApiError) and error.status == 409  # another copy was quicker
            self.failure = None if is_race else str(error)

    def _take_part(self) -> None:
        while not self._left.is_set():
            self.try_to_lead()
            self._left.wait(_RENEW_SECONDS if self._ours else _POLL_SECONDS)

    def _try_to_lead(self) -> None:
        lease, self._ours = self._ours, None
        lease = lease or self._read()
        # Whoever had a Lease that has been deleted may not know yet, and so keeps it for the time that was left.
        spec, started = lease["spec"] if "spec" in lease else self._seen[0] or {}, self._clock.monotonic()
        if spec != self._seen[0]:
            self._seen = spec, started
        self.holder = spec.get("holderIdentity", "")
        now = f"{self._clock.now():%Y-%m-%dT%H:%M:%S.%fZ}"
        if self.holder != self._identity:
            self._acts_until = 0
            if self.holder and started < self._seen[1] + max(spec.get("leaseDurationSeconds", 0), _LEASE_SECONDS):
                return
            spec = {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        spec = spec | {"holderIdentity": self._identity, "leaseDurationSeconds": _LEASE_SECONDS, "renewTime": now}
        self._ours, self.holder = self._writer.save(lease | {"spec": spec}), self._identity
        is_new_term = self.term is None
        self._term += is_new_term
        self._acts_until = started + _ACTING_SECONDS
        if is_new_term:
            self._wake()

    def _read(self) -> Any:
        """Returns the Lease, or one with no spec if there is none."""
        path = STATE_RESOURCES[kinds.LEASE].path(self._namespace, self._name)
        try:
            return self._cluster.api.get_within(path, _REQUEST_SECONDS)
        except ApiError as error:
            if error.status != 404:
                raise
        metadata = {"name": self._name, "namespace": self._namespace}
        return {"apiVersion": f"{kinds.LEASE.group}/v1", "kind": kinds.LEASE.kind, "metadata": metadata}


def lease_name(pool: str) -> str:
    """A pool's name may have capitals and underscores, which an object's may not."""
    if not is_subdomain(pool):
        pool = f"{re.sub('[^a-z0-9]', '-', pool.lower())}-{hashlib.sha256(pool.encode()).hexdigest()[:8]}"
    return f"kubectl-pool-{pool}"
