"""Refuses the pins whose rollouts would run out of room. The whole plan shares one SimulatedCluster."""

from collections.abc import Sequence
from dataclasses import replace

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import value_at
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import Workload
from kubectl_pool.core.pods import node_of
from kubectl_pool.core.workloads import desired_replicas
from kubectl_pool.engine.fit.expected_pods import Expected, replica
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause
from kubectl_pool.engine.pin.rollout_simulation import Rehearsal, rolling_limits
from kubectl_pool.engine.pin.target_checks import OWN_SELECTORS, StrandedError, TargetChecks, unknown_fit
from kubectl_pool.engine.workloads.restarts import why_pods_stay
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.policy import Mode
from kubectl_pool.model.reports import UNKNOWN


class RoomChecks:
    def __init__(self, targets: TargetChecks) -> None:
        self._targets = targets
        self.pinning, self.room = targets.pinning, targets.room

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
                results |= {index: self._targets.stranding(changes[index], error) for index, error in errors.items()}
                break
            waiting, is_retry = list(errors), True
        return list(results.values())

    def _check(self, change: Change) -> list[str]:
        """The warnings. Raises StrandedError, and then leaves the room as it was."""
        assert change.record and change.spec
        workload, target = change.driver or change.subject, self._targets.target_nodes(change.record)
        expected, mark = self.pinning.expected(change.subject, change.spec), self.room.mark()
        warnings = self._targets.check_target(change, expected)
        if not self.room.snapshot.nodes.complete:
            return ["can't tell whether it fits: the nodes could not be read"]
        if not self.pinning.restarts.saw_pods_of(change.subject):
            return [*warnings, "can't tell whether it fits: its pods could not be read"]
        nodes = target if change.record.mode is Mode.REQUIRED else self.room.nodes
        try:
            if kind_of(workload) == kinds.DAEMON_SET:
                return warnings + self._check_daemons(change, expected, nodes)
            return warnings + self._check_room(change, expected, nodes)
        except StrandedError:
            self.room.roll_back(mark)
            raise

    def _check_room(self, change: Change, expected: Expected, nodes: Sequence[NodeInfo]) -> list[str]:
        rehearsal, mark = self._rehearsal(change, expected, nodes), self.room.mark()
        is_cron_job, stays = kind_of(rehearsal.workload) == kinds.CRON_JOB, why_pods_stay(rehearsal.workload)
        warnings = []
        if stuck := rehearsal.all_at_once() if stays else rehearsal.rolling():
            why = self._targets.why_not(stuck, nodes)
            self.room.roll_back(mark)
            if not (stuck := rehearsal.all_at_once()):
                raise StrandedError(
                    f"its rollout would deadlock while old pods still run: {why}; {_way_out(rehearsal)}"
                )
            why = self._targets.why_not(stuck, nodes)
            shortage = f"only {rehearsal.placed} of its {rehearsal.replicas} pods would fit: {why}"
            if not is_cron_job:
                raise StrandedError(shortage)
            warnings.append(f"if it ran now, {shortage}")
        if is_cron_job:  # it holds no room until it runs
            self.room.roll_back(mark)
        elif stays:
            self._put_back_outside(rehearsal)
        return warnings or unknown_fit(rehearsal.doubts)

    def _rehearsal(self, change: Change, expected: Expected, nodes: Sequence[NodeInfo]) -> Rehearsal:
        assert change.record and change.spec
        workload, restarts = change.driver or change.subject, self.pinning.restarts
        old = restarts.pods_of(change.subject)
        if workload["kind"] == "StatefulSet" and not why_pods_stay(workload):  # its partition may keep some
            replaced = restarts.replaced(workload, change.spec)
            old = old if replaced is UNKNOWN else replaced
        replicas, target = _replicas(workload), {info.name for info in self._targets.target_nodes(change.record)}
        return Rehearsal(self.room, workload, expected, len(old) if replicas is None else replicas, old, nodes, target)

    def _put_back_outside(self, rehearsal: Rehearsal) -> None:
        """Pods that no rollout replaces free no room for the rest of the plan."""
        for pod in rehearsal.old:
            node = node_of(pod) or ""
            if node in self.room.infos and node not in rehearsal.target and not self.room.placement(pod):
                self.room.move(pod, self.room.infos.get(node), 1)

    def _check_daemons(self, change: Change, expected: Expected, nodes: Sequence[NodeInfo]) -> list[str]:
        """A DaemonSet wants a pod on each node that it selects and tolerates, and on no other."""
        fit, doubts = Fit(self.room, expected.pod, expected.reasons), set[str]()
        old = self.pinning.restarts.pods_of(change.subject)
        surge = value_at(change.subject, "spec", "updateStrategy", "rollingUpdate", "maxSurge")
        surges = surge not in (None, 0, "0%") and not why_pods_stay(change.subject)
        for index, info in enumerate(nodes):
            predecessors = [pod for pod in old if node_of(pod) == info.name]
            for pod in () if surges else predecessors:
                fit.remove(pod)
            reasons = fit.reasons(info)
            if any(reason.cause in (*OWN_SELECTORS, Cause.TAINT) for reason in reasons):
                continue
            if any(reason.certain for reason in reasons):
                beside = " beside the old one, as its maxSurge demands" if surges and predecessors else ""
                raise StrandedError(
                    f"its pod on {info.name} would not fit{beside}: {self._targets.why_not(fit, [info])}"
                )
            doubts.update(reason.text for reason in reasons)
            fit.place(replica(expected.pod, change.subject, index), info)
            for pod in predecessors:
                fit.remove(pod)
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
