"""What every step of planning a pin or an unpin knows about the cluster and the rules."""

from contextlib import suppress

from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.objects import Pod, PodSpec, Workload
from kubectl_pool.core.workloads.templates import Template
from kubectl_pool.engine.fit.expected_pods import ExpectedPod, expected_pod, want_for_expected_pods
from kubectl_pool.engine.pin.edits import summary
from kubectl_pool.engine.pin.selectors import CanMeet, can_meet_on
from kubectl_pool.engine.pin.subjects import Subjects, as_pod
from kubectl_pool.engine.pin.targets import PinTargets
from kubectl_pool.engine.pin_spec.records import pins_of
from kubectl_pool.engine.pin_spec.spec import without_pin
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.pools.growth import Growth
from kubectl_pool.engine.pools.matching import want_for_matchers
from kubectl_pool.engine.pools.pin_policies import PinPolicies
from kubectl_pool.model.messages import Message
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.pin_plan import Change, Outcome
from kubectl_pool.model.pin_record import PinRecord, RecordError
from kubectl_pool.model.rules import RuleSet

BY_HAND = "asked for on the command line"


def want_for_pin_policies(needs: Needs, rules: RuleSet | None) -> None:
    """Asks for what is needed to tell the home of a workload's pods, and which PinPolicies match them."""
    want_for_expected_pods(needs)
    if rules:
        want_for_matchers(needs, [*rules.pool_matchers(), *rules.pin_matchers()])


class PinContext:
    """The views of one `ClusterView` that planning needs, each of which works its answers out only once."""

    def __init__(self, view: ClusterView, *, replace_selector: bool = False) -> None:
        self.view = view
        self.policies = PinPolicies(view)
        self.targets = PinTargets(view)
        self.growth = Growth(view)
        self.pods = view.workload_pods
        self.subjects = Subjects(view, self.pods)
        self.replace_selector = replace_selector

    def unpinned_pod(self, template: Template) -> Pod:
        """Returns the pod that the template would give without our pin.

        The policies are matched against that pod, so that a pin can't change whether its own policy applies.
        """
        spec = template.spec
        with suppress(RecordError):
            spec = without_pin(spec, pins_of(template.workload).get(template.key))
        return self.expected_pod(template, spec).pod

    def expected_pod(self, template: Template, spec: PodSpec) -> ExpectedPod:
        """Returns the pod that the template would give if it had this spec."""
        pod_maker = self.view.ownership.pod_maker(template.workload)
        return expected_pod(self.view.snapshot, template, spec, pod_maker=pod_maker)

    def can_meet(self, record: PinRecord) -> CanMeet:
        """Returns the `CanMeet` of the pin's target, with the nodes that it has and those that it could get."""
        nodes = self.view.snapshot.nodes
        new_nodes = self.growth.new_nodes(record.pool) if record.pool else []
        return can_meet_on(record, nodes.items if nodes.complete else None, new_nodes)

    def pods_of(self, workload: Workload) -> list[Pod]:
        """Returns the active pods of a subject, which may be a pod itself."""
        return [as_pod(workload)] if kind_of(workload) == kinds.POD else self.pods.of_workload(workload)

    def change(self, template: Template, outcome: Outcome, reason: str, spec: PodSpec, record: PinRecord) -> Change:
        """Returns the change that gives the template this spec."""
        before = template.spec
        return Change(
            template.workload,
            outcome,
            Message(reason),
            template,
            record,
            spec if spec != before else None,
            summary(before, spec) or ("record the pin" if outcome is Outcome.PINNED else "remove the pin's record",),
            self.pods.restarts(template, spec) if spec != before else 0,
            known_pod_maker=self.view.ownership.pod_maker(template.workload),
        )
