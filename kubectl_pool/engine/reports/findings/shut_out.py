"""Findings about what the admission policies do, or would do, to the workloads that run now and to teams' shares."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress

from kubectl_pool.core import kinds
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.metadata import controller_of, name_of, namespace_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.pods.state import is_terminating
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.core.workloads.kind import Lifetime
from kubectl_pool.core.workloads.table import workload_kind_of
from kubectl_pool.engine.admission.decisions import PolicyDecision, PolicyDecisions, RuleDemand
from kubectl_pool.engine.admission.gating import gated_again
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.admission.node_sets import TooManyTermsError
from kubectl_pool.engine.fit.expected_pods import ExpectedPod
from kubectl_pool.engine.fit.observed_admission import ObservedAdmission
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster
from kubectl_pool.engine.pin.context import PinContext
from kubectl_pool.engine.pin_spec.admission_additions import spec_before_admission
from kubectl_pool.engine.pin_spec.spec import with_tolerations
from kubectl_pool.engine.reports.findings.next_pods import Misfit, NextPods, Replacing
from kubectl_pool.engine.reports.findings.pins import ReviewedTemplate
from kubectl_pool.engine.reports.findings.shares import share_finding
from kubectl_pool.engine.teams.teams import Teams
from kubectl_pool.engine.workloads.rollout_status import ending_of
from kubectl_pool.engine.workloads.update_strategy import is_paused
from kubectl_pool.model.findings import Finding, FindingCode, finding, template_finding
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.rules import Location, Mode, RuleSet
from kubectl_pool.text.wording import some_of


def confines_anything(rules: RuleSet) -> bool:
    """Whether the rules keep any pod off any node, for good or until its turn in a queue."""
    has_lending = any(pool.is_closed or pool.borrow_from is not None for pool in rules.pools.values())
    return has_lending or bool(rules.queues) or any(each.pin.mode is Mode.REQUIRED for each in rules.pins)


class ShutOutFindings:
    """Judges the next pods of each workload by the policies that `decisions` stands for."""

    def __init__(
        self, context: PinContext, cluster: SimulatedCluster, decisions: PolicyDecisions, installed: InstalledPolicies
    ) -> None:
        self._context, self._view, self._cluster = context, context.view, cluster
        self._decisions, self._installed = decisions, installed
        self._admission = ObservedAdmission(self._view, installed)

    def of(self, reviewed: Sequence[ReviewedTemplate]) -> Iterator[Finding]:
        reviewed = [*reviewed, *(old for each in reviewed for old in self._on_older_template(each))]
        demands = [self._decisions.demand(each.pod) for each in reviewed]
        findings, admitted = [], []
        for each, demand in zip(reviewed, demands, strict=True):
            workload = each.subject.workload
            if isinstance(demand, RuleDemand) and _makes_more_pods(workload):
                pods, decision = self._next_pods(each, demand)
                if decision and (objection := self._objection(pods, decision)):
                    findings.append(objection)
                elif self._view.snapshot.nodes.complete and not pods.enforced["spec"].get("nodeName"):
                    admitted.append(pods)
        named = set[NextPods]()
        for misfit in Replacing(self._context, self._cluster).misfits(admitted):
            findings += self._of_misfit(misfit, named)
            named.update(misfit.rivals, [misfit.pods])
        # Pods that come from no present template are reviewed one by one.
        yield from {(each.kind, each.namespace, each.name, each.template): each for each in reversed(findings)}.values()
        if self._view.rules.has_shares:
            yield from self._unreachable_shares([each.pod for each in reviewed], demands)

    def _on_older_template(self, reviewed: ReviewedTemplate) -> list[ReviewedTemplate]:
        """Returns the pods that a partition or a pause would bring back as they are, and not from the template."""
        if (template := reviewed.template) is None:
            return []
        pods, kept = self._context.pods, self._context.pods.kept_by_partition(template)
        if is_paused(template.workload):
            kept = [pod for pod in pods.of(template) if not pods.has_spec_already(pod, template.spec)]
        return [ReviewedTemplate(reviewed.subject, None, pod) for pod in kept]

    def _next_pods(self, reviewed: ReviewedTemplate, demand: RuleDemand) -> tuple[NextPods, PolicyDecision | None]:
        """Returns the template's next pods, and what the policies would make of them, if that can be told."""
        subject, template, pod = reviewed
        present = self._context.pods.of(template) if template else [pod]
        if template:
            sent = self._admission.without_our_policies(self._context.expected_pod(template, template.spec), template)
            is_running_job = present and workload_kind_of(subject.workload).lifetime is Lifetime.UNTIL_COMPLETE
            count = len(present) if is_running_job else template.replicas or 1
        else:
            spec = gated_again(pod, spec_before_admission(pod))
            sent, count = ExpectedPod({**pod, "spec": spec | {"nodeName": ""}}), 1
        decision = None
        with suppress(TooManyTermsError):  # `enforce` reports such rules
            if isinstance(found := self._decisions.of(sent.pod), PolicyDecision):
                decision = found
        spec = decision.mutated if decision and self._decisions.options.mutate else sent.pod["spec"]
        # To lose a toleration that the mutating policy has given its pods so far is the work of enforcing too.
        given = [
            *spec.get("tolerations", ()),
            *(each for old in present[:1] for each in old["spec"].get("tolerations", ())),
        ]
        free = sent._replace(pod={**sent.pod, "spec": with_tolerations(sent.pod["spec"], given)})
        return NextPods(reviewed, demand, free, {**sent.pod, "spec": spec}, present, count), decision

    def _objection(self, pods: NextPods, decision: PolicyDecision) -> Finding | None:
        mutates = self._decisions.options.mutate
        if not (why := decision.why_invalid(is_mutated=mutates)):
            return None
        is_now = bool(self._installed.admitted(pods.free.pod).refusal)
        lead = "the admission policies shut out" if is_now else "policies that deny would shut out"
        way_out, skipped = "add it to the pods of a Pool", decision.objection_of_queue(is_mutated=mutates)
        if pods.enforced["spec"].get("nodeName"):
            way_out = "replace the nodeName in its template with a node affinity"
        elif skipped:
            way_out = skipped.way_out
        elif pods.demand.home or pods.demand.is_pinned:
            can_pin = not pods.reviewed.subject.obstacle
            confine = "pin it to a pool" if can_pin else "create it again with a node affinity for those nodes"
            way_out = "change its selectors or the rules" if mutates else confine
        code = FindingCode.SHUT_OUT if is_now else FindingCode.WOULD_BE_SHUT_OUT
        message = Message(f"{lead} its next pod: {why}; {way_out}", Hint.EXEMPT_NAMESPACE)
        return _about(pods, code, message, skipped.location if skipped else None)

    def _of_misfit(self, misfit: Misfit, named: Container[NextPods]) -> Iterator[Finding]:
        """Workloads that compete for room are all named, since whichever is replaced last is the one that waits."""
        pods, rivals = misfit.pods, list(misfit.rivals)
        if misfit.only_waits:
            text = f"its next pod would wait, though other nodes have room: it may use only {pods.demand}; there, "
            yield _about(pods, FindingCode.KEPT_FROM_ROOM, Message(text + misfit.why))
        elif not rivals:
            yield self._left_no_node(pods, f"there, {misfit.why}")
        elif pods.follows_others:
            yield self._left_no_node(pods, f"there, once {_names(rivals)} had moved, {misfit.why}")
        else:
            why = f"they have no room for all of {_names([pods, *rivals])}, which must move there"
            yield from (self._left_no_node(each, why) for each in (pods, *rivals) if each not in named)

    def _left_no_node(self, pods: NextPods, why: str) -> Finding:
        is_now = self._decisions.options.mutate and self._installed.confines(pods.free.pod)
        lead = "the admission policies shut out" if is_now else "enforcing the rules would shut out"
        which = "its next pod" if pods.count == 1 else f"one or more of its {pods.count} pods"
        has_rule = pods.demand.home or pods.demand.is_pinned
        way_out = "change the workload or the rules" if has_rule else "add it to the pods of a Pool"
        message = Message(f"{lead} {which}: it may use only {pods.demand}; {why}; {way_out}", Hint.EXEMPT_NAMESPACE)
        return _about(pods, FindingCode.SHUT_OUT if is_now else FindingCode.WOULD_BE_SHUT_OUT, message)

    def _unreachable_shares(
        self, pods: Sequence[Pod], demands: Sequence[RuleDemand | Unknown | None]
    ) -> Iterator[Finding]:
        teams, rules = Teams(self._view), self._view.rules
        by_team: dict[object, list[RuleDemand | Unknown | None]] = {}
        for pod, demand in zip(pods, demands, strict=True):
            if not rules.kinds.is_system(pod):
                by_team.setdefault(teams.of(pod).name, []).append(demand)
        for team in (each for each in rules.teams.values() if each.name in by_team):
            known = [each for each in by_team[team.name] if isinstance(each, RuleDemand)]
            for share in team.shares.values() if len(known) == len(by_team[team.name]) else ():
                # If lending alone keeps them all out, that is the finding ShareForbidden.
                lent_to = [
                    each
                    for each in known
                    if not each.home or each.home == share.pool or rules.may_borrow(each.home, share.pool)
                ]
                if lent_to and not any(self._reaches(each, share.pool) for each in lent_to):
                    message = (
                        f'where the rules are enforced, none of its pods can reach pool "{share.pool}": '
                        f"they may use only {lent_to[0]}; give them a home or a pin that allows the pool, "
                        "or remove the share"
                    )
                    yield share_finding(FindingCode.SHARE_UNREACHABLE, team, share, message)

    def _reaches(self, demand: RuleDemand, pool: str) -> bool:
        named = map(self._view.pool_of_node, demand.allowed.nodes)
        return pool in demand.allowed.pools and (
            not demand.allowed.nodes or any(each in (pool, UNKNOWN) for each in named)
        )


def _makes_more_pods(workload: Workload) -> bool:
    is_bare_pod = kind_of(workload) == kinds.POD and not controller_of(workload)
    return not (is_bare_pod or ending_of(workload) or is_terminating(workload))


def _about(pods: NextPods, code: FindingCode, message: Message, rule: Location | None = None) -> Finding:
    """By default the finding cites the rule that says where the pods may run."""
    workload, template, rule = pods.reviewed.subject.workload, pods.reviewed.template, rule or pods.demand.rule
    if template:
        return template_finding(code, template, message, rule)
    return finding(code, workload["kind"], namespace_of(workload), name_of(workload), message, rule)


def _names(workloads: Sequence[NextPods]) -> str:
    return some_of([typed_name(each.reviewed.subject.workload) for each in workloads])
