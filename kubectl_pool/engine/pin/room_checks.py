"""Refuses the pins whose rollouts would not end. The pins of one plan use up, and free, the same room."""

from collections.abc import Sequence

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.pods import node_of, pod_id
from kubectl_pool.core.workload_kind import Lifetime, PodRole, RolloutStyle
from kubectl_pool.core.workload_kinds import workload_kind_of
from kubectl_pool.core.workloads import desired_replicas
from kubectl_pool.engine.fit.expected_pods import ExpectedPod
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause
from kubectl_pool.engine.pin.attachment import AttachmentCheck
from kubectl_pool.engine.pin.left_out import LeftOutChecks
from kubectl_pool.engine.pin.quota import quota_refusal
from kubectl_pool.engine.pin.rollout_simulation import RolloutSimulation, Stall
from kubectl_pool.engine.pin.target_checks import TargetChecks, unknown_fit
from kubectl_pool.engine.workloads.update_strategy import has_ordinals, partition_of, rollout_style, why_pods_stay
from kubectl_pool.model.messages import Message
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.pin_plan import Change, ObjectChange, Outcome
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.policy import Mode
from kubectl_pool.model.refusal import Refusal, RefusalCode


def want_for_room_checks(needs: Needs) -> None:
    """Asks for what `RoomChecks` reads from the workloads' own namespaces, beside what `Fit` does."""
    needs.want_optional(kinds.RESOURCE_QUOTA, DECLARED)


class RoomChecks:
    """Simulates the rollouts of a plan one after another, in the simulated cluster of its `TargetChecks`."""

    def __init__(self, targets: TargetChecks) -> None:
        self._targets = targets
        self._planner, self._cluster = targets.planner, targets.cluster
        self._left_out = LeftOutChecks(self._cluster.snapshot)
        self._attachments = AttachmentCheck(self._cluster.snapshot, self._left_out)

    def checked(self, objects: Sequence[ObjectChange]) -> list[ObjectChange]:
        """Returns the objects with their refusals and warnings. One that needs room which another frees moves back."""
        results = dict(enumerate(objects))
        waiting = [index for index, each in results.items() if any(map(_is_to_be_checked, each.changes))]
        is_retry = False
        while waiting:
            refused = []
            for index in waiting:
                results[index], is_refused = self._check_object(objects[index])
                if is_refused:
                    refused.append(index)
                elif is_retry:
                    results[index] = results.pop(index)  # this moves it to the end
            if len(refused) == len(waiting):
                break
            waiting, is_retry = refused, True
        self._left_out.add_note_to(self._planner.membership.warnings)
        return list(results.values())

    def _check_object(self, planned: ObjectChange) -> tuple[ObjectChange, bool]:
        """Returns the checked changes, and whether any failed. If so, the simulated cluster is left as it was."""
        checkpoint, changes, has_failed = self._cluster.checkpoint(), [], False
        for change in planned.changes:
            result = self._check(change) if _is_to_be_checked(change) else change
            has_failed |= isinstance(result, Refusal)
            changes.append(
                self._targets.refuse_unless_forced(change, result) if isinstance(result, Refusal) else result
            )
        if has_failed:
            self._cluster.roll_back(checkpoint)
        return ObjectChange.whole_or_none(changes), has_failed

    def _check(self, change: Change) -> Change | Refusal:
        """Leaves the simulated cluster as the rollout of one template would."""
        assert change.template and change.record
        expected, snapshot = self._targets.expected_pod(change), self._cluster.snapshot
        for kind in (kinds.NAMESPACE, kinds.RESOURCE_QUOTA):
            self._left_out.note_if_unread(kind, namespace_of(change.subject))
        if isinstance(checked := self._targets.check(change, expected), Refusal):
            return checked
        if not snapshot.nodes.complete:
            return change.with_warnings(*unknown_fit(["the nodes could not be read"]))
        if not self._planner.pods.are_all_known(change.template):
            return checked.with_warnings(*unknown_fit(["its pods could not be read, or not told apart by template"]))

        rollout = self._simulation(change, expected)
        can_grow = self._can_grow(change.record, rollout)
        if refusal := quota_refusal(rollout, snapshot) or self._attachment_refusal(rollout, can_grow=can_grow):
            return refusal
        if change.template.role is PodRole.PER_NODE:
            result = self._check_each_node(rollout)
        else:
            result = self._check_replicas(rollout, can_grow=can_grow)
        return result if isinstance(result, Refusal) else checked.with_warnings(*result)

    def _simulation(self, change: Change, expected: ExpectedPod) -> RolloutSimulation:
        assert change.record and change.template
        workload, template, pods = change.pod_maker, change.template, self._planner.pods
        replicas = template.replicas if workload is change.subject else desired_replicas(workload)
        old = pods.of(template)
        replicas = len(old) if replicas is None else replicas
        if partition := partition_of(workload):
            kept = set(map(pod_id, pods.kept_by_partition(template)))
            replicas -= partition if has_ordinals(workload) else len(kept)
            old = [pod for pod in old if pod_id(pod) not in kept]
        target = self._targets.target(change.record)
        return RolloutSimulation(
            self._cluster,
            workload,
            template,
            expected,
            replicas=max(replicas, 0),
            old=old,
            nodes=target.usable if change.record.mode is Mode.REQUIRED else self._cluster.nodes,
            target={info.name for info in target.nodes},
        )

    def _can_grow(self, record: PinRecord, rollout: RolloutSimulation) -> bool:
        """Whether an autoscaler could add a node to the target that takes a new pod while the old pods still run."""
        if not (record.pool and self._planner.growth.new_nodes(record.pool)):
            return False
        fit = Fit(self._cluster, rollout.new_pod(0), rollout.expected.reasons)
        with fit.without(() if rollout.overlap else rollout.old):
            nodes = self._targets.new_nodes(record, fit)
            return any(not fit.lasting_reasons(info) and not _is_volume_in_use(fit, info) for info in nodes)

    def _attachment_refusal(self, rollout: RolloutSimulation, *, can_grow: bool) -> Refusal | None:
        """A workload that runs only at set times may find its volume free by then."""
        is_scheduled = workload_kind_of(rollout.workload).lifetime is Lifetime.SCHEDULED
        return None if is_scheduled else self._attachments.refusal(rollout, can_grow=can_grow)

    def _check_replicas(self, rollout: RolloutSimulation, *, can_grow: bool) -> list[Message] | Refusal:
        checkpoint = self._cluster.checkpoint()
        refusal = self._why_it_stalls(rollout, stall, checkpoint) if (stall := rollout.run()) else None
        if workload_kind_of(rollout.workload).lifetime is Lifetime.SCHEDULED:  # there may be room when it next runs
            self._cluster.roll_back(checkpoint)
            return [refusal.prefixed("if it ran now, ")] if refusal and not can_grow else unknown_fit(rollout.unknowns)
        if refusal and not can_grow:
            self._planner.growth.warn_if_unread()
            return refusal
        if why_pods_stay(rollout.workload):
            self._put_back_outside_target(rollout)
        needs_nodes = [Message("some of its pods will be Pending until the pool has grown")] if refusal else []
        return needs_nodes + unknown_fit(rollout.unknowns)

    def _why_it_stalls(self, rollout: RolloutSimulation, stall: Stall, checkpoint: int) -> Refusal:
        """Tells a rollout that deadlocks from one whose pods would not all fit even once the old ones are gone."""
        midway = self._targets.why_no_node(stall.fit, stall.nodes, RefusalCode.ROLLOUT_DEADLOCK)
        self._cluster.roll_back(checkpoint)
        if final := rollout.run_end_state():
            why = self._targets.why_no_node(final.fit, final.nodes, RefusalCode.NO_ROOM)
            return why.prefixed(f"only {final.placed} of its {rollout.replicas} pods would fit: ")
        way_out = rollout.way_out_of_overlap("free more room on the target first")
        text = f"its rollout would deadlock while old pods still run: {midway.text}; {way_out}"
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
        kept_on = {None, *rollout.target, *(info.name for info in rollout.nodes)}
        removed = sorted(name_of(pod) for pod in rollout.old if node_of(pod) not in kept_on)
        warnings = unknown_fit(rollout.unknowns)
        if removed and rollout_style(rollout.workload) is RolloutStyle.PER_NODE:
            text = f"its {len(removed)} pods outside the target, such as {removed[0]}, are deleted at once"
            return [Message(text), *warnings]
        return warnings


def _is_to_be_checked(change: Change) -> bool:
    return change.outcome is Outcome.PINNED and change.spec is not None


def _is_volume_in_use(fit: Fit, info: NodeInfo) -> bool:
    return any(reason.cause is Cause.VOLUME_IN_USE for reason in fit.reasons(info))
