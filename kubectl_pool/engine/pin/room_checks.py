"""Refuses the pins whose rollouts would run out of room. The pins of one plan use up, and free, the same room."""

from collections.abc import Sequence

from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.pods import node_of
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.core.workload_kind import Lifetime, RolloutStyle
from kubectl_pool.core.workload_kinds import workload_kind_of
from kubectl_pool.core.workloads import replicas_while_running
from kubectl_pool.engine.fit.expected_pods import ExpectedPod
from kubectl_pool.engine.pin.rollout_simulation import RolloutSimulation, Stall
from kubectl_pool.engine.pin.target_checks import TargetChecks, unknown_fit
from kubectl_pool.engine.workloads.update_strategy import has_ordinals, surge_limits, why_pods_stay
from kubectl_pool.model.messages import Message
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.policy import Mode
from kubectl_pool.model.refusal import Refusal, RefusalCode


class RoomChecks:
    """Simulates the rollouts of a plan one after another, in the simulated cluster of its `TargetChecks`."""

    def __init__(self, targets: TargetChecks) -> None:
        self._targets = targets
        self._planner, self._cluster = targets.planner, targets.cluster

    def checked(self, changes: Sequence[Change]) -> list[Change]:
        """Returns the changes with their refusals and warnings. One that needs room which another frees moves back."""
        results = dict(enumerate(changes))
        waiting = [index for index, change in results.items() if change.outcome is Outcome.PINNED and change.spec]
        is_retry = False
        while waiting:
            refusals = {}
            for index in waiting:
                if isinstance(result := self._check(changes[index]), Refusal):
                    refusals[index] = result
                    continue
                if is_retry:
                    del results[index]  # so that it is added again at the end
                results[index] = result
            if len(refusals) == len(waiting):
                for index, refusal in refusals.items():
                    results[index] = self._targets.refuse_unless_forced(changes[index], refusal)
                break
            waiting, is_retry = list(refusals), True
        return list(results.values())

    def _check(self, change: Change) -> Change | Refusal:
        """Leaves the simulated cluster as the rollout would, or as it was if the change is refused."""
        assert change.spec
        expected, checkpoint = self._planner.expected_pod(change.subject, change.spec), self._cluster.checkpoint()
        if isinstance(checked := self._targets.check(change, expected), Refusal):
            return checked
        if not self._cluster.snapshot.nodes.complete:
            return change.with_warnings(*unknown_fit(["the nodes could not be read"]))
        if not self._planner.pods.are_all_known(change.subject):
            return checked.with_warnings(*unknown_fit(["its pods could not be read"]))
        rollout = self._simulation(change, expected)
        is_per_node = workload_kind_of(rollout.workload).rollout is RolloutStyle.PER_NODE
        result = self._check_each_node(rollout) if is_per_node else self._check_replicas(rollout)
        if isinstance(result, Refusal):
            self._cluster.roll_back(checkpoint)
            return result
        return checked.with_warnings(*result)

    def _simulation(self, change: Change, expected: ExpectedPod) -> RolloutSimulation:
        assert change.record and change.spec
        workload, old = change.pod_maker, self._planner.pods.of(change.subject)
        if has_ordinals(workload) and not why_pods_stay(workload):  # its partition may keep some
            replaced = self._planner.pods.replaced_by(workload, change.spec)
            old = old if replaced is UNKNOWN else replaced
        replicas, target = replicas_while_running(workload), self._targets.target_nodes(change.record)
        return RolloutSimulation(
            self._cluster,
            workload,
            expected,
            replicas=len(old) if replicas is None else replicas,
            old=old,
            nodes=target if change.record.mode is Mode.REQUIRED else self._cluster.nodes,
            target={info.name for info in target},
        )

    def _check_replicas(self, rollout: RolloutSimulation) -> list[Message] | Refusal:
        checkpoint = self._cluster.checkpoint()
        refusal = (stall := rollout.run()) and self._why_it_stalls(rollout, stall, checkpoint)
        if workload_kind_of(rollout.workload).lifetime is Lifetime.SCHEDULED:  # there may be room when it next runs
            self._cluster.roll_back(checkpoint)
            return [refusal.prefixed("if it ran now, ")] if refusal else unknown_fit(rollout.unknowns)
        if not refusal and why_pods_stay(rollout.workload):
            self._put_back_outside_target(rollout)
        return refusal or unknown_fit(rollout.unknowns)

    def _why_it_stalls(self, rollout: RolloutSimulation, stall: Stall, checkpoint: int) -> Refusal:
        """Tells a rollout that deadlocks from one whose pods would not all fit even once the old ones are gone."""
        midway = self._targets.why_no_node(stall.fit, stall.nodes, RefusalCode.ROLLOUT_DEADLOCK)
        self._cluster.roll_back(checkpoint)
        if final := rollout.run_end_state():
            why = self._targets.why_no_node(final.fit, final.nodes, RefusalCode.NO_ROOM)
            return why.prefixed(f"only {final.placed} of its {rollout.replicas} pods would fit: ")
        text = f"its rollout would deadlock while old pods still run: {midway.text}; {_way_out_of_deadlock(rollout)}"
        return Refusal(RefusalCode.ROLLOUT_DEADLOCK, text, *midway.advice)

    def _put_back_outside_target(self, rollout: RolloutSimulation) -> None:
        """Pods that no rollout replaces free no room for the rest of the plan."""
        for pod in rollout.old:
            node = node_of(pod) or ""
            if node in self._cluster.infos and node not in rollout.target and not self._cluster.placement(pod):
                self._cluster.move(pod, self._cluster.infos.get(node), 1)

    def _check_each_node(self, rollout: RolloutSimulation) -> list[Message] | Refusal:
        if stall := rollout.run():
            [info] = stall.nodes
            is_beside = rollout.surges_on_each_node and any(node_of(pod) == info.name for pod in rollout.old)
            beside = " beside the old one, as its maxSurge demands" if is_beside else ""
            why = self._targets.why_no_node(stall.fit, stall.nodes, RefusalCode.NO_ROOM)
            return why.prefixed(f"its pod on {info.name} would not fit{beside}: ")
        kept_on = {None, *(info.name for info in rollout.nodes)}
        warnings = unknown_fit(rollout.unknowns)
        if removed := sorted(name_of(pod) for pod in rollout.old if node_of(pod) not in kept_on):
            text = f"its {len(removed)} pods outside the target, such as {removed[0]}, are deleted at once"
            return [Message(text), *warnings]
        return warnings


def _way_out_of_deadlock(rollout: RolloutSimulation) -> str:
    if workload_kind_of(rollout.workload).rollout is not RolloutStyle.SURGE:
        return "free more room on the target first"
    _, unavailable = surge_limits(rollout.workload, rollout.replicas)
    return f"raise its maxUnavailable (now {unavailable}), or use the Recreate strategy"
