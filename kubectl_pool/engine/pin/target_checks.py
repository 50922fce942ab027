"""Checks whether the nodes of a pin's target could ever take the pods, however empty they were."""

from collections.abc import Collection, Sequence

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.node_affinity import NodeTerms
from kubectl_pool.engine.fit.expected_pods import ExpectedPod, replica
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause, Reason
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.fit.summary import group_by_reason, reasons_by_node
from kubectl_pool.engine.pin.planner import PinPlanner
from kubectl_pool.engine.pin_spec.pool_terms import selects_no_node
from kubectl_pool.model.messages import AddTolerations, Hint, Message
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.policy import Mode
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.text.wording import did_you_mean

OWN_SELECTORS = (Cause.NODE_SELECTOR, Cause.NODE_AFFINITY)
_LASTING = (*OWN_SELECTORS, Cause.ADMISSION, Cause.CORDON, Cause.TAINT, Cause.VOLUME)
_CODE_IF_ON_EVERY_NODE = {Cause.TAINT: RefusalCode.UNTOLERATED_TAINT, Cause.VOLUME: RefusalCode.VOLUME_UNREACHABLE}


class TargetChecks:
    """Checks pins against the nodes of one snapshot. The other checks of a plan share its simulated cluster."""

    def __init__(self, planner: PinPlanner, *, force: bool) -> None:
        self.planner = planner
        self.force = force
        self.cluster = SimulatedCluster(planner.membership.snapshot)
        self._nodes_by_target: dict[str, list[NodeInfo]] = {}

    def refuse_unless_forced(self, change: Change, refusal: Refusal) -> Change:
        """Returns the change as Refused because its pods would not run or, if it is forced, with a warning of that."""
        if self.force:
            return change.with_warnings(refusal.prefixed("forced: "))
        return change.not_made(Outcome.REFUSED, refusal.with_advice(Hint.FORCE))

    def target_nodes(self, record: PinRecord) -> list[NodeInfo]:
        if record.target not in self._nodes_by_target:
            terms = NodeTerms(record.terms)
            self._nodes_by_target[record.target] = [
                info for info in self.cluster.nodes if not record.terms or terms.match(info.labels, info.name)
            ]
        return self._nodes_by_target[record.target]

    def missing_target(self, record: PinRecord) -> Refusal | None:
        for name in record.nodes:
            if name not in self.cluster.infos:
                hint = did_you_mean(name, (info.name for info in self.cluster.nodes))
                return Refusal(RefusalCode.NODE_NOT_FOUND, f'there is no node "{name}"{hint}')
        if not self.target_nodes(record):
            return Refusal(RefusalCode.POOL_EMPTY, f'pool "{record.pool}" has no nodes')
        return None

    def why_no_node(self, fit: Fit, nodes: Sequence[NodeInfo], code: RefusalCode) -> Refusal:
        """Says why none of the nodes takes the pod. `code` is used unless one lasting cause rules them all out."""
        found = [(info, [each for each in reasons if each.certain]) for info, reasons in reasons_by_node(fit, nodes)]
        # The nodes that the pod's own selectors rule out are worth a mention only if there are no others.
        selected = [(info, reasons) for info, reasons in found if not any(r.cause in OWN_SELECTORS for r in reasons)]
        groups = group_by_reason(selected or found, None, self.planner.membership)
        text = ". Also, ".join(group.reason for group in groups)
        if not selected:
            return Refusal(RefusalCode.SELECTOR_CONFLICT, f"its own selectors clash with the target: {text}")
        shared = set.intersection(*({reason.cause for reason in reasons} for _, reasons in selected))
        code = next((each for cause, each in _CODE_IF_ON_EVERY_NODE.items() if cause in shared), code)
        taints = {reason.subject for _, reasons in selected for reason in reasons if reason.cause is Cause.TAINT}
        tolerable = tuple(sorted(taint for taint in taints if not taint.startswith("node.kubernetes.io/")))
        return Refusal(code, text, AddTolerations(tolerable)) if tolerable else Refusal(code, text)

    def checked_without_pods(self, change: Change) -> Change:
        """Checks a change to a manifest. That will be applied to a later cluster, so room is not checked."""
        if change.outcome is not Outcome.PINNED or not change.spec:
            return change
        result = self.check(change, self.planner.expected_pod(change.subject, change.spec))
        return self.refuse_unless_forced(change, result) if isinstance(result, Refusal) else result

    def check(self, change: Change, expected: ExpectedPod) -> Change | Refusal:
        """Refuses a Required pin whose target can take none of its pods. A Preferred one only gets a warning."""
        assert change.record
        if not (refusal := self._lasting_obstacle(change, expected)):
            return change
        if change.record.mode is Mode.REQUIRED:
            return refusal
        return change.with_warnings(refusal.prefixed("the preference will have no effect: "))

    def _lasting_obstacle(self, change: Change, expected: ExpectedPod) -> Refusal | None:
        """Finds what no amount of waiting would mend, which matters even for a workload with no replicas."""
        assert change.record and change.spec
        if not self.cluster.snapshot.nodes.complete:
            text = "its own selectors clash with the target: no node could match both"
            return Refusal(RefusalCode.SELECTOR_CONFLICT, text) if selects_no_node(change.spec) else None
        if refusal := self.missing_target(change.record):
            return refusal
        target = self.target_nodes(change.record)
        fit = Fit(self.cluster, replica(expected.pod, change.pod_maker, 0), expected.reasons)

        def lasts(reason: Reason, info: NodeInfo) -> bool:
            if reason.cause is Cause.RESOURCES:
                return fit.resources.needs[reason.subject] > info.allocatable.get(reason.subject, 0)
            return reason.cause in _LASTING

        if not all(any(lasts(reason, info) for reason in fit.reasons(info)) for info in target):
            return None
        why = self.why_no_node(fit, target, RefusalCode.NO_SUITABLE_NODE)
        return why.prefixed("no node of the target can take its pods: ")


def unknown_fit(unknowns: Collection[str]) -> list[Message]:
    """Returns one warning for all that is unknown about a fit, or no warning if nothing is."""
    more = f" (and {len(unknowns) - 1} more)" if len(unknowns) > 1 else ""
    return [Message(f"can't tell whether it fits: {min(unknowns)}{more}")] if unknowns else []
