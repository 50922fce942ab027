"""Refuses the pins and unpins whose rollouts would not end, for want of a target, a quota, a volume or room.

The changes of one plan use up, and free, the same room.
"""

from collections.abc import Mapping, Sequence

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import node_of, pod_id
from kubectl_pool.core.workloads.kind import Lifetime, PodRole, RolloutStyle
from kubectl_pool.core.workloads.pods import desired_replicas
from kubectl_pool.core.workloads.table import KNOWN_WORKLOADS, workload_kind_of
from kubectl_pool.core.workloads.template_paths import path_text
from kubectl_pool.core.workloads.templates import Template
from kubectl_pool.engine.fit.expected_pods import ExpectedPod
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.pin.attachment import AttachmentCheck
from kubectl_pool.engine.pin.growth_check import why_growth_would_not_help
from kubectl_pool.engine.pin.left_out import LeftOutChecks
from kubectl_pool.engine.pin.quota import quota_refusal
from kubectl_pool.engine.pin.rollout_simulation import RolloutSimulation
from kubectl_pool.engine.pin.target_checks import TargetChecks, is_to_be_checked, pin_after, unknown_fit
from kubectl_pool.engine.workloads.update_strategy import has_ordinals, partition_of, rollout_style, why_pods_stay
from kubectl_pool.model.messages import Message
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.pin_plan import Change, ObjectChange
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import Mode


def want_for_rollout_checks(needs: Needs) -> None:
    """Asks for what `RolloutChecks` reads from the workloads' own namespaces, beside what `Fit` does."""
    needs.want_optional(kinds.RESOURCE_QUOTA, DECLARED)


class RolloutChecks:
    """Simulates the rollouts of a plan one after another, in the simulated cluster of its `TargetChecks`."""

    def __init__(self, targets: TargetChecks) -> None:
        self._targets = targets
        self._context, self._cluster = targets.context, targets.cluster
        self._left_out = LeftOutChecks(self._cluster.snapshot)
        self._attachments = AttachmentCheck(self._cluster.snapshot, self._left_out)
        self._lacked_room: set[RolloutSimulation] = set()

    def checked(self, objects: Sequence[ObjectChange]) -> list[ObjectChange]:
        """Returns the objects with their refusals and warnings. One that needs the room of another comes after it."""
        results = dict(enumerate(objects))
        waiting = [index for index, each in results.items() if any(map(is_to_be_checked, each.changes))]
        simulations = {index: self._rollouts(objects[index]) for index in waiting}
        rollouts, failed_after = 0, dict[int, int]()
        # An object is tried again only if some other has been rolled out since it last failed.
        while waiting := [index for index in waiting if failed_after.get(index) != rollouts]:
            for index in waiting:
                results[index], has_failed = self._check_object(objects[index], simulations[index])
                if has_failed:
                    failed_after[index] = rollouts
                    continue
                rollouts += 1
                if failed_after.pop(index, None) is not None:
                    results[index] = results.pop(index)  # this moves it to the end
            waiting = sorted(failed_after)
        self._left_out.add_note_to(self._context.view.warnings)
        return list(results.values())

    def _check_object(
        self, planned: ObjectChange, rollouts: Mapping[str, RolloutSimulation]
    ) -> tuple[ObjectChange, bool]:
        """Returns the checked changes, and whether any failed. If so, the simulated cluster is left as it was."""
        checkpoint, changes, has_failed = self._cluster.checkpoint(), [], False
        for change in planned.changes:
            result = self._check(change, rollouts) if is_to_be_checked(change) else change
            has_failed |= isinstance(result, Refusal)
            changes.append(
                self._targets.refuse_unless_forced(change, result) if isinstance(result, Refusal) else result
            )
        if has_failed:
            self._cluster.roll_back(checkpoint)
        else:
            self._cluster.remove_all(
                p for each in rollouts.values() if each.keeps_old_pods_to_the_end for p in each.old
            )
        return ObjectChange.whole_or_none(changes), has_failed

    def _rollouts(self, planned: ObjectChange) -> dict[str, RolloutSimulation]:
        """Returns a simulation, which has not run yet, for each template whose pods would be replaced, by its key."""
        rollouts = {}
        for change in filter(is_to_be_checked, planned.changes):
            assert change.template
            rollouts[change.template.key] = self._simulation(change.template, change)
        if any(each.keeps_old_pods_to_the_end for each in rollouts.values()):  # it makes all its pods anew
            for template in self._context.view.ownership.templates(planned.subject):
                if template.key not in rollouts:
                    rollouts[template.key] = self._simulation(template, None)
        return rollouts

    def _check(self, change: Change, rollouts: Mapping[str, RolloutSimulation]) -> Change | Refusal:
        """Checks the rollout of one template, and leaves the simulated cluster as that would."""
        assert change.template
        rollout = rollouts[change.template.key]
        for kind in (kinds.NAMESPACE, kinds.RESOURCE_QUOTA):
            self._left_out.note_if_unread(kind, namespace_of(change.subject))
        if isinstance(checked := self._targets.check(change, rollout.expected), Refusal):
            return checked
        if why := self._targets.why_nodes_are_unknown(change):
            return change.with_warnings(*unknown_fit([why]))
        if not self._context.pods.are_all_known(change.template):
            return checked.with_warnings(*unknown_fit(["its pods could not be read, or not told apart by template"]))

        if change.template.replicas is None and not rollout.old and kind_of(rollout.workload) not in KNOWN_WORKLOADS:
            checked = checked.with_warnings(*unknown_fit(["it does not say how many pods it will have"]))
        target = self._targets.target(pin_after(change))
        why_not = why_growth_would_not_help(rollout, target) if target.sources else None
        can_grow = bool(target.sources) and not why_not
        is_first = rollout is next(iter(rollouts.values()))
        refusal = self._refusal_for_all_templates([*rollouts.values()]) if is_first else None
        if refusal := refusal or self._attachment_refusal(rollout, can_grow=can_grow):
            return refusal
        if change.template.role is PodRole.PER_NODE:
            result = self._check_each_node(rollout)
        else:
            result = self._check_replicas(rollout, can_grow=can_grow)
        if not isinstance(result, Refusal):
            return checked.with_warnings(*result)
        if not why_not:
            return result
        code, lead = (result.code, f"{result.text}; ") if rollout.nodes else (RefusalCode.NO_ROOM, "")
        return Refusal(code, f"{lead}new nodes would not take all its pods: {why_not}", *result.advice)

    def _refusal_for_all_templates(self, rollouts: Sequence[RolloutSimulation]) -> Refusal | None:
        """Checks the quotas, and places the new pods of the templates that do not change."""
        if refusal := quota_refusal(rollouts, self._cluster.snapshot):
            return refusal
        for rollout in (each for each in rollouts if not each.is_changed):
            if isinstance(result := self._check_replicas(rollout, can_grow=False), Refusal):
                return result.prefixed(f"the pods of {path_text(rollout.template.path)} are replaced too, and ")
        return None

    def _simulation(self, template: Template, change: Change | None) -> RolloutSimulation:
        """Returns the rollout of a template. With no change, it keeps its spec and its pods may go to any node."""
        spec = change.spec if change and change.spec else template.spec
        workload, pods = self._context.view.ownership.pod_maker(template.workload), self._context.pods
        replicas = template.replicas if workload is template.workload else desired_replicas(workload)
        old = pods.of(template)
        replicas = len(old) if replicas is None else replicas
        if partition := partition_of(workload):
            kept = set(map(pod_id, pods.kept_by_partition(template)))
            replicas -= partition if has_ordinals(workload) else len(kept)
            old = [pod for pod in old if pod_id(pod) not in kept]
        if change:
            replaced = [pod for pod in old if not (node_of(pod) and self._context.pods.has_spec_already(pod, spec))]
            replicas, old = replicas - (len(old) - len(replaced)), replaced
        expected, pin = self._targets.expected_pod(template, spec), pin_after(change) if change else None
        target, is_preferred = self._targets.target(pin), pin and pin.mode is Mode.PREFERRED
        names = target.names if change else frozenset()
        if change and not pin and template.role is not PodRole.PER_NODE:
            names = self._nodes_still_allowed(old, expected)
        return RolloutSimulation(
            self._cluster,
            workload,
            template,
            expected,
            replicas=max(replicas, 0),
            old=old,
            nodes=target.usable if change and not is_preferred else self._cluster.nodes,
            target=names,
            is_changed=change is not None,
        )

    def _nodes_still_allowed(self, old: Sequence[Pod], expected: ExpectedPod) -> frozenset[str]:
        """Returns those nodes of the old pods on which a new pod could take the room that they free."""
        fit, infos = Fit(self._cluster, expected.pod, expected.reasons), self._cluster.infos
        names = {name for pod in old if (name := node_of(pod)) and name in infos}
        return frozenset(name for name in names if not fit.lasting_reasons(infos.get(name)))

    def _attachment_refusal(self, rollout: RolloutSimulation, *, can_grow: bool) -> Refusal | None:
        """Checks the volumes, except of a workload that runs at set times, which may find them free by then."""
        is_scheduled = workload_kind_of(rollout.workload).lifetime is Lifetime.SCHEDULED
        return None if is_scheduled else self._attachments.refusal(rollout, can_grow=can_grow)

    def _check_replicas(self, rollout: RolloutSimulation, *, can_grow: bool) -> list[Message] | Refusal:
        checkpoint = self._cluster.checkpoint()
        rollout.unknowns.clear()
        refusal = self._why_it_stalls(rollout)
        if workload_kind_of(rollout.workload).lifetime is Lifetime.SCHEDULED:  # there may be room when it next runs
            self._cluster.roll_back(checkpoint)
            return [refusal.prefixed("if it ran now, ")] if refusal and not can_grow else unknown_fit(rollout.unknowns)
        if refusal and not can_grow:
            self._context.growth.warn_if_unread()
            return refusal
        if rollout.template.ends_before_others:
            self._cluster.roll_back(checkpoint)
        elif why_pods_stay(rollout.workload):
            self._put_back_outside_target(rollout)
        needs_nodes = [Message("some of its pods will be Pending until the pool has grown")] if refusal else []
        return needs_nodes + unknown_fit(rollout.unknowns)

    def _why_it_stalls(self, rollout: RolloutSimulation) -> Refusal | None:
        """Tells a rollout that deadlocks from one whose pods would not all fit even once the old ones are gone."""
        checkpoint = self._cluster.checkpoint()
        # The end state is quicker to check, so it goes first for a rollout that has lacked room before.
        if rollout not in self._lacked_room and not rollout.run():
            return None
        self._cluster.roll_back(checkpoint)
        if final := rollout.run_end_state():
            self._lacked_room.add(rollout)
            why = self._targets.why_no_node(final.fit, final.nodes, RefusalCode.NO_ROOM)
            some = f"only {final.placed}" if final.placed else "none"
            lead = (
                "its pod would not fit" if rollout.replicas == 1 else f"{some} of its {rollout.replicas} pods would fit"
            )
            return why.prefixed(f"{lead}: ")
        self._cluster.roll_back(checkpoint)
        if not (stall := rollout.run()):
            return None
        midway = self._targets.why_no_node(stall.fit, stall.nodes, RefusalCode.ROLLOUT_DEADLOCK)

        def is_enough(max_unavailable: int) -> bool:
            self._cluster.roll_back(checkpoint)
            return not rollout.run_with_surge(max_unavailable)

        way_out = rollout.way_out_of_overlap("free more room for its new pods first", is_enough)
        text = f"its rollout would deadlock while old pods still run: {midway.text}; {way_out}"
        return Refusal(RefusalCode.ROLLOUT_DEADLOCK, text, *midway.advice)

    def _put_back_outside_target(self, rollout: RolloutSimulation) -> None:
        """Puts back the old pods of a workload that does not replace them, so that they free no room for others."""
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
