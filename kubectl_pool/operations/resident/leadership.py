"""Takes part in the election for each pool, and keeps a `Term` for each that this copy leads."""

import secrets
from collections.abc import Collection

from kubectl_pool.cluster.live.holds import process_name
from kubectl_pool.cluster.live.leases import Lease
from kubectl_pool.model.snapshot import Snapshot
from kubectl_pool.operations.resident.log import Log
from kubectl_pool.operations.resident.term import Process, Term

_SUCCESSOR_SECONDS, _POLL_SECONDS = 5, 0.2
"""Even on a busy machine, a copy that stands by takes a Lease that was given up within the first."""


class Leadership:
    """The Leases and terms of one copy."""

    def __init__(self, process: Process) -> None:
        self._process, self._tell, self._log = process, process.run.tell, Log(process.run.tell)
        self._identity = f"{process_name()} {secrets.token_hex(4)}"
        self.leases: dict[str, Lease] = {}
        self.terms: dict[str, Term] = {}

    def update(self, pools: Collection[str]) -> list[Term]:
        """Takes part for just these pools, ends the terms that are over, and returns those that have begun."""
        process, begun = self._process, []
        self.leave(self.leases.keys() - pools)
        for pool in pools:
            if pool not in self.leases:
                wake = process.watched.changed.set
                self.leases[pool] = Lease(
                    process.watched.live, process.namespace, pool, self._identity, process.run.clock, wake
                )
            lease, number = self.leases[pool], self.leases[pool].term
            if pool in self.terms and self.terms[pool].number != number:
                self.terms.pop(pool).holds.stop_renewing()
                self._tell(f'no longer the leader of pool "{pool}", since its Lease was not renewed in time')
            if number is not None and pool not in self.terms:
                begun.append(self.terms.setdefault(pool, Term(process, pool, lease, number)))
                self._tell(f'now the leader of pool "{pool}"')
            self._log_standing(pool, lease)
        return begun

    def leave(self, pools: Collection[str]) -> None:
        """Gives these pools up. Their holds go to the next leader or, if no other copy takes over, are released.

        Releasing them at once would give the room that was made back to the victims' replacements.
        """
        leases = {pool: self.leases.pop(pool) for pool in list(pools)}
        terms = [self.terms.pop(pool) for pool in leases if pool in self.terms]
        for term in terms:
            term.holds.stop_renewing()
            term.store(is_ending=True)
        for lease in leases.values():
            lease.leave()
        holding = [term for term in terms if term.holds.values]
        deadline = self._process.run.ignoring_stop().deadline(_SUCCESSOR_SECONDS)
        deadline.wait_until(lambda: all(leases[term.pool].has_other_holder() for term in holding), _POLL_SECONDS)
        for term in holding:
            self._release_if_nobody_leads(term, leases[term.pool])

    def still_held(self) -> str | None:
        return "; ".join(filter(None, (term.holds.still_held() for term in list(self.terms.values())))) or None

    def _release_if_nobody_leads(self, ended: Term, lease: Lease) -> None:
        lease.try_to_lead()
        if (number := lease.term) is None:
            self._tell(f"left the holds on {', '.join(sorted(ended.holds.values))} to the next leader")
            return
        last = Term(self._process, ended.pool, lease, number)
        last.holds.values = ended.holds.values
        self._tell(f"no other copy takes over, so the room on {', '.join(sorted(last.holds.values))} is given up")
        for node, error in last.hold_only(Snapshot({})).items():
            self._tell(f"error: {node} is still held: {error}; the next reclaim clears it")
        lease.leave()

    def _log_standing(self, pool: str, lease: Lease) -> None:
        failure = lease.failure and f'can\'t take part in the election for pool "{pool}": {lease.failure}'
        self._log.problem(f"failure of {pool}", failure, f'the Lease of pool "{pool}" can be reached again')
        is_other = lease.holder not in ("", self._identity)
        self._log.while_so(pool, {lease.holder: f'standing by: {lease.holder} leads pool "{pool}"'} if is_other else {})
