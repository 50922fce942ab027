"""Tells of the pods that are refused or have failed: in the log, in the counters, and by Events on their workloads."""

from collections.abc import Iterable, Sequence

from kubectl_pool.core.metadata import name_of, namespace_of, uid_of
from kubectl_pool.core.pods.state import display_name, pod_id
from kubectl_pool.model.reclaim_plan import ReclaimStep, StepOutcome
from kubectl_pool.model.refusal import RefusalCode, code_of
from kubectl_pool.operations.resident.term import Term
from kubectl_pool.operations.write.events import Events, owners_as_objects

_MOST_WORKLOADS_IN_A_CYCLE = 20
"""Events are written one by one, so a great many refusals at once must not hold up the next cycle."""


class Refusals:
    """Tells of a job once for as long as its code stays the same, and records one Event for all pods of a workload."""

    def __init__(self, term: Term) -> None:
        self._term = term
        self._recorded: set[tuple[str, RefusalCode]] = set()

    def report(self, steps: Iterable[ReclaimStep], events: Events) -> None:
        """The steps are all of one cycle."""
        refused: dict[tuple[object, RefusalCode], ReclaimStep] = {}
        for step in steps:
            if (code := code_of(step.reason)) and code is not RefusalCode.NOT_WAITING:
                refused.setdefault(
                    ((namespace_of(step.pod), step.gang) if step.is_all_or_none else pod_id(step.pod), code), step
                )
        lines = {
            key: f"{step.outcome.lower()} {display_name(step.pod)}: {key[1]}: {step.reason.text}"
            for key, step in refused.items()
        }
        for key in self._term.log.while_so("refusals", lines):
            self._term.process.counters.refusals[self._term.pool, key[1]] += 1
        self._record([(step, key[1]) for key, step in refused.items() if step.outcome != StepOutcome.SKIPPED], events)

    def _record(self, refused: Sequence[tuple[ReclaimStep, RefusalCode]], events: Events) -> None:
        by_workload = {(s.owners[0]["uid"] if s.owners else uid_of(s.pod), code): s for s, code in reversed(refused)}
        self._recorded &= by_workload.keys()
        new = [key for key in reversed(by_workload) if key not in self._recorded]
        for key in new[:_MOST_WORKLOADS_IN_A_CYCLE]:
            step, pool = by_workload[key], self._term.pool
            # The reason may name pods of other namespaces, so it is left to the log.
            text = f'No room was made for pod {name_of(step.pod)} in pool "{pool}", with the code {key[1]}'
            subjects = owners_as_objects(step.pod, step.owners) or [step.pod]
            events.record(subjects, f"Reclaim{step.outcome}", text, is_warning=True)
            self._recorded.add(key)
        if len(new) > _MOST_WORKLOADS_IN_A_CYCLE:
            self._term.process.cycles.make_due_in(1)
