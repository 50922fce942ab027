"""Whether a pin's target could ever take the pods, and the words for why not."""

from collections.abc import Sequence
from dataclasses import replace

from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.node_affinity import NodeTerms
from kubectl_pool.core.objects import Workload
from kubectl_pool.engine.fit import summary as fit_summary
from kubectl_pool.engine.fit.expected_pods import Expected, replica
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause, Reason
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pin.planner import Pinning
from kubectl_pool.engine.pin_spec.pool_terms import selects_no_node
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.policy import Mode
from kubectl_pool.text.wording import did_you_mean

OWN_SELECTORS = (Cause.NODE_SELECTOR, Cause.NODE_AFFINITY)
_LASTING = (*OWN_SELECTORS, Cause.ADMISSION, Cause.CORDON, Cause.TAINT, Cause.VOLUME)


class StrandedError(PoolError):
    """Pods would be left Pending."""


class TargetChecks:
    def __init__(self, pinning: Pinning, *, force: bool) -> None:
        self.pinning = pinning
        self.force = force
        self.room = SimulatedCluster(pinning.membership.snapshot)
        self._targets: dict[str, list[NodeInfo]] = {}

    def stranding(self, change: Change, error: StrandedError) -> Change:
        if self.force:
            return replace(change, warnings=(*change.warnings, f"forced: {error}"))
        return replace(change, outcome=Outcome.REFUSED, reason=f"{error} (--force pins it anyway)", warnings=())

    def target_nodes(self, record: PinRecord) -> list[NodeInfo]:
        if record.target not in self._targets:
            terms = NodeTerms(record.terms)
            self._targets[record.target] = [
                info for info in self.room.nodes if not record.terms or terms.match(info.labels, info.name)
            ]
        return self._targets[record.target]

    def check_target_exists(self, record: PinRecord) -> None:
        for name in record.nodes:
            if name not in self.room.infos:
                raise StrandedError(f'there is no node "{name}"{did_you_mean(name, (i.name for i in self.room.nodes))}')
        if not self.target_nodes(record):
            raise StrandedError(f'pool "{record.pool}" has no nodes')

    def why_not(self, fit: Fit, nodes: Sequence[NodeInfo]) -> str:
        """In words, with the way out of a taint. Nodes that its own selectors rule out matter only if all are."""
        found = [(info, [r for r in reasons if r.certain]) for info, reasons in fit_summary.findings(fit, nodes)]
        eligible = [(info, reasons) for info, reasons in found if not any(r.cause in OWN_SELECTORS for r in reasons)]
        groups = fit_summary.grouped(eligible or found, None, self.pinning.membership)
        text = ". Also, ".join(group.reason for group in groups)
        if not eligible:
            return f"its own selectors clash with the target: {text}"
        taints = sorted({r.subject for _, reasons in eligible for r in reasons if r.cause is Cause.TAINT})
        if taints := [taint for taint in taints if not taint.startswith("node.kubernetes.io/")]:
            flags = " ".join(f"--toleration {taint}" for taint in taints)
            return f"{text}; add {flags}, or the same to the PinPolicy's tolerations"
        return text

    def checked_without_pods(self, change: Change) -> Change:
        """For a manifest, which will meet another cluster than today's: only what would strand it for good."""
        if change.outcome is not Outcome.PINNED or not change.spec:
            return change
        try:
            return replace(
                change, warnings=tuple(self.check_target(change, self.pinning.expected(change.subject, change.spec)))
            )
        except StrandedError as error:
            return self.stranding(change, error)

    def check_target(self, change: Change, expected: Expected) -> list[str]:
        """The warnings. Raises StrandedError."""
        assert change.record and change.spec
        try:
            if self.room.snapshot.nodes.complete:
                self.check_target_exists(change.record)
                self._check_lasting(change.driver or change.subject, expected, self.target_nodes(change.record))
            elif selects_no_node(change.spec):
                raise StrandedError("its own selectors clash with the target: no node could match both")
        except StrandedError as error:
            if change.record.mode is Mode.REQUIRED:
                raise
            return [f"the preference will have no effect: {error}"]
        return []

    def _check_lasting(self, workload: Workload, expected: Expected, target: Sequence[NodeInfo]) -> None:
        """What no amount of waiting would mend, so it matters even at no replicas."""
        fit = Fit(self.room, replica(expected.pod, workload, 0), expected.reasons)

        def lasts(reason: Reason, info: NodeInfo) -> bool:
            if reason.cause is Cause.RESOURCES:
                return fit.resources.needs[reason.subject] > info.allocatable.get(reason.subject, 0)
            return reason.cause in _LASTING

        if all(any(lasts(reason, info) for reason in fit.reasons(info)) for info in target):
            raise StrandedError(f"no node of the target can take its pods: {self.why_not(fit, target)}")


def unknown_fit(doubts: set[str]) -> list[str]:
    """One warning for all the doubts, or none."""
    more = f" (and {len(doubts) - 1} more)" if len(doubts) > 1 else ""
    return [f"can't tell whether it fits: {min(doubts)}{more}"] if doubts else []
