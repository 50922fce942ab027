"""Refuses the pins that would strand pods. The whole plan shares one Room."""

from collections.abc import Sequence
from dataclasses import replace

from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError, did_you_mean
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.node_affinity import NodeTerms
from kubectl_pool.core.objects import Workload, name_of, value_at
from kubectl_pool.core.pods import node_of
from kubectl_pool.core.workloads import desired_replicas
from kubectl_pool.engine import fit_summary
from kubectl_pool.engine.expected_pods import Expected, replica
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause, Reason
from kubectl_pool.engine.fit.room import Room
from kubectl_pool.engine.pinning import Pinning
from kubectl_pool.engine.pool_terms import selects_no_node
from kubectl_pool.engine.restarts import why_pods_stay
from kubectl_pool.engine.rollouts import Rehearsal, rolling_limits
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.plan import Change, Outcome
from kubectl_pool.model.policy import Mode
from kubectl_pool.model.reports import UNKNOWN

_OWN_SELECTORS = (Cause.NODE_SELECTOR, Cause.NODE_AFFINITY)
_LASTING = (*_OWN_SELECTORS, Cause.ADMISSION, Cause.CORDON, Cause.TAINT, Cause.VOLUME)


class StrandedError(PoolError):
    """Pods would be left Pending."""


class PinChecks:
    def __init__(self, pinning: Pinning, *, force: bool) -> None:
        self.pinning = pinning
        self.force = force
        self.room = Room(pinning.membership.snapshot)
        self._targets: dict[str, list[NodeInfo]] = {}

    def checked(self, changes: Sequence[Change]) -> list[Change]:
        """A pin that needs the room which another frees is moved behind it."""
        results = dict(enumerate(changes))
        waiting = [index for index, change in results.items() if change.outcome is Outcome.PINNED and change.spec]
        is_retry = False
        while waiting:
            errors = {}
            for index in waiting:
                try:
                    warnings = self._check(changes[index])
                except StrandedError as error:
                    errors[index] = error
                    continue
                if is_retry:
                    del results[index]
                results[index] = replace(changes[index], warnings=(*changes[index].warnings, *warnings))
            if len(errors) == len(waiting):
                results |= {index: self.stranding(changes[index], error) for index, error in errors.items()}
                break
            waiting, is_retry = list(errors), True
        return list(results.values())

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
        eligible = [(info, reasons) for info, reasons in found if not any(r.cause in _OWN_SELECTORS for r in reasons)]
        groups = fit_summary.grouped(eligible or found, None, self.pinning.membership)
        text = ". Also, ".join(group.reason for group in groups)
        if not eligible:
            return f"its own selectors clash with the target: {text}"
        taints = sorted({r.subject for _, reasons in eligible for r in reasons if r.cause is Cause.TAINT})
        if taints := [taint for taint in taints if not taint.startswith("node.kubernetes.io/")]:
            flags = " ".join(f"--toleration {taint}" for taint in taints)
            return f"{text}; add {flags}, or the same to the PinPolicy's tolerations"
        return text

    def _check(self, change: Change) -> list[str]:
        """The warnings. Raises StrandedError, and then leaves the room as it was."""
        assert change.record and change.spec
        workload, target = change.driver or change.subject, self.target_nodes(change.record)
        expected, mark = self.pinning.expected(change.subject, change.spec), self.room.mark()
        warnings = self._check_target(change, expected)
        if not self.room.snapshot.nodes.complete:
            return ["can't tell whether it fits: the nodes could not be read"]
        if not self.pinning.restarts.saw_pods_of(change.subject):
            return [*warnings, "can't tell whether it fits: its pods could not be read"]
        nodes = target if change.record.mode is Mode.REQUIRED else self.room.nodes
        try:
            if kind_of(workload) == kinds.DAEMON_SET:
                return warnings + self._check_daemons(change, expected, nodes)
            return warnings + self._check_room(change, workload, expected, nodes)
        except StrandedError:
            self.room.roll_back(mark)
            raise

    def checked_without_pods(self, change: Change) -> Change:
        """For a manifest, which will meet another cluster than today's: only what would strand it for good."""
        if change.outcome is not Outcome.PINNED or not change.spec:
            return change
        try:
            return replace(
                change, warnings=tuple(self._check_target(change, self.pinning.expected(change.subject, change.spec)))
            )
        except StrandedError as error:
            return self.stranding(change, error)

    def _check_target(self, change: Change, expected: Expected) -> list[str]:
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

    def _check_room(
        self, change: Change, workload: Workload, expected: Expected, nodes: Sequence[NodeInfo]
    ) -> list[str]:
        assert change.record and change.spec
        restarts, target = self.pinning.restarts, {info.name for info in self.target_nodes(change.record)}
        replicas, stays = _replicas(workload), why_pods_stay(workload)
        old = restarts.pods_of(change.subject)
        if (
            workload["kind"] == "StatefulSet"
            and not stays
            and (replaced := restarts.replaced(workload, change.spec)) is not UNKNOWN
        ):
            old = replaced
        rehearsal = Rehearsal(
            self.room, workload, expected, len(old) if replicas is None else replicas, old, nodes, target
        )

        mark = self.room.mark()
        if stuck := rehearsal.all_at_once() if stays else rehearsal.rolling():
            deadlock = self.why_not(stuck, nodes)
            self.room.roll_back(mark)
            if not (stuck := rehearsal.all_at_once()):
                raise StrandedError(
                    f"its rollout would deadlock while old pods still run: {deadlock}; {_way_out(rehearsal)}"
                )
            shortage = (
                f"only {rehearsal.placed} of its {rehearsal.replicas} pods would fit: {self.why_not(stuck, nodes)}"
            )
            if kind_of(workload) != kinds.CRON_JOB:
                raise StrandedError(shortage)
            self.room.roll_back(mark)
            return [f"if it ran now, {shortage}"]

        if kind_of(workload) == kinds.CRON_JOB:  # it holds no room until it runs
            self.room.roll_back(mark)
        elif stays:  # nor do its old pods free any elsewhere
            for pod in old:
                if (
                    (node := node_of(pod))
                    and node in self.room.infos
                    and node not in target
                    and not self.room.placement(pod)
                ):
                    self.room.move(pod, self.room.infos.get(node), 1)
        return unknown_fit(rehearsal.doubts)

    def _check_daemons(self, change: Change, expected: Expected, nodes: Sequence[NodeInfo]) -> list[str]:
        """A DaemonSet wants a pod on each node that it selects and tolerates, and on no other."""
        fit, doubts = Fit(self.room, expected.pod, expected.reasons), set[str]()
        old = self.pinning.restarts.pods_of(change.subject)
        surge = value_at(change.subject, "spec", "updateStrategy", "rollingUpdate", "maxSurge")
        surges = surge not in (None, 0, "0%") and not why_pods_stay(change.subject)
        for index, info in enumerate(nodes):
            predecessors = [pod for pod in old if node_of(pod) == info.name]
            for pod in () if surges else predecessors:
                fit.lift(pod)
            reasons = fit.reasons(info)
            if any(reason.cause in (*_OWN_SELECTORS, Cause.TAINT) for reason in reasons):
                continue
            if any(reason.certain for reason in reasons):
                beside = " beside the old one, as its maxSurge demands" if surges and predecessors else ""
                raise StrandedError(f"its pod on {info.name} would not fit{beside}: {self.why_not(fit, [info])}")
            doubts.update(reason.text for reason in reasons)
            fit.place(replica(expected.pod, change.subject, index), info)
            for pod in predecessors:
                fit.lift(pod)
        names = {info.name for info in nodes}
        removed = sorted(name_of(pod) for pod in old if node_of(pod) and node_of(pod) not in names)
        losses = [
            f"its {len(removed)} pods outside the target, such as {name}, are deleted at once" for name in removed[:1]
        ]
        return losses + unknown_fit(doubts)


def _replicas(workload: Workload) -> int | None:
    if kind_of(workload) == kinds.CRON_JOB:
        return desired_replicas({**workload, "kind": "Job", "spec": value_at(workload, "spec", "jobTemplate", "spec")})
    return desired_replicas(workload)


def _way_out(rehearsal: Rehearsal) -> str:
    if kind_of(rehearsal.workload) != kinds.DEPLOYMENT:
        return "free more room on the target first"
    _, unavailable = rolling_limits(rehearsal.workload, rehearsal.replicas)
    return f"raise its maxUnavailable (now {unavailable}), or use the Recreate strategy"


def unknown_fit(doubts: set[str]) -> list[str]:
    """One warning for all the doubts, or none."""
    more = f" (and {len(doubts) - 1} more)" if len(doubts) > 1 else ""
    return [f"can't tell whether it fits: {min(doubts)}{more}"] if doubts else []
