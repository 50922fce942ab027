"""Findings about what the admission policies do, or would do, to the workloads that run now and to teams' shares."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import Fields
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import node_of
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.core.workload_kind import Lifetime
from kubectl_pool.core.workload_kinds import workload_kind_of
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.admission.node_sets import TooManyTermsError
from kubectl_pool.engine.admission.verdicts import RuleDemand, Verdict, Verdicts
from kubectl_pool.engine.fit.empty_nodes import EmptyNodes, want_for_empty_nodes
from kubectl_pool.engine.pin.context import PinContext
from kubectl_pool.engine.pin_spec.admission_additions import spec_before_admission
from kubectl_pool.engine.pin_spec.spec import with_tolerations
from kubectl_pool.engine.reports.findings.pins import ReviewedTemplate
from kubectl_pool.engine.reports.findings.shares import share_finding
from kubectl_pool.engine.teams.teams import Teams
from kubectl_pool.model.findings import Finding, FindingCode, finding, template_finding
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.policy import Mode, Policy


def confines_anything(policy: Policy) -> bool:
    """Whether the rules keep any pod off any node."""
    has_lending = any(pool.lend_to is not None or pool.borrow_from is not None for pool in policy.pools.values())
    return has_lending or any(each.pin.mode is Mode.REQUIRED for each in policy.pins)


def want_for_shut_out(needs: Needs) -> None:
    """Asks for what `ShutOutFindings` reads, beside what the findings about pins do."""
    needs.want(kinds.POD, Fields.of("spec.priority", "spec.priorityClassName"))
    want_for_empty_nodes(needs)


class ShutOutFindings:
    """Judges the next pod of each workload by the policies that `verdicts` stands for."""

    def __init__(self, context: PinContext, verdicts: Verdicts, installed: InstalledPolicies) -> None:
        self._context, self._membership = context, context.membership
        self._verdicts, self._installed = verdicts, installed
        self._nodes = EmptyNodes(self._membership.counts)

    def of(self, reviewed: Sequence[ReviewedTemplate]) -> Iterator[Finding]:
        demands = [self._verdicts.demand(each.pod) for each in reviewed]
        found = (
            self._of_workload(each, demand)
            for each, demand in zip(reviewed, demands, strict=True)
            if isinstance(demand, RuleDemand)
        )
        # A workload with no template is reviewed once for each of its pods.
        yield from {(each.kind, each.namespace, each.name, each.template): each for each in found if each}.values()
        if self._membership.policy.has_shares:
            yield from self._unreachable_shares([each.pod for each in reviewed], demands)

    def _of_workload(self, reviewed: ReviewedTemplate, demand: RuleDemand) -> Finding | None:
        subject, template, pod = reviewed
        pods = self._context.pods.of(template) if template else [pod]
        nodes = list(filter(None, map(node_of, pods)))
        is_continuous = workload_kind_of(subject.workload).lifetime is Lifetime.CONTINUOUS
        wants_pods = pods or (template and template.replicas and is_continuous)
        has_node_name = bool(template and template.spec.get("nodeName"))
        is_in_place = any(self._allows(demand, node) for node in nodes)
        if not wants_pods or (is_in_place and self._verdicts.options.mutate and not has_node_name):
            return None
        if template:
            pod = self._context.expected_pod(template, template.spec).pod
        else:
            pod = {**pod, "spec": spec_before_admission(pod) | {"nodeName": ""}}
        if not (why := self._why_shut_out(pod, demand)):
            return None
        is_now = self._installed.admitted(pod).refusal or (self._installed.confines(pod) and not has_node_name)
        code = FindingCode.SHUT_OUT if is_now else FindingCode.WOULD_BE_SHUT_OUT
        lead = "the admission policies shut out" if is_now else "enforcing the rules would shut out"
        way_out = "add it to the pods of a Pool"
        if has_node_name:
            way_out = "replace the nodeName in its template with a node affinity"
        elif demand.home or demand.is_pinned:
            confine = "create it again with a node affinity for those nodes" if subject.obstacle else "pin it to a pool"
            way_out = "change its selectors or the rules" if self._verdicts.options.mutate else confine
        message = Message(f"{lead} its next pod: {why}; {way_out}", Hint.EXEMPT_NAMESPACE)
        if template:
            return template_finding(code, template, message, demand.rule)
        workload = subject.workload
        return finding(code, workload["kind"], namespace_of(workload), name_of(workload), message, demand.rule)

    def _why_shut_out(self, pod: Pod, demand: RuleDemand) -> str | None:
        with suppress(TooManyTermsError):  # `enforce` reports such rules, and the nodes still tell us enough
            verdict = self._verdicts.of(pod)
            if isinstance(verdict, Verdict) and (why := verdict.why_invalid(is_mutated=self._verdicts.options.mutate)):
                return why
        if not (self._verdicts.options.mutate and self._membership.snapshot.nodes.complete):
            return None
        tolerating = with_tolerations(pod["spec"], demand.pin.tolerations if demand.pin else ())
        nodes = self._nodes.that_could_run({**pod, "spec": tolerating})
        may_grow = any(pool and self._context.growth.new_nodes(pool) for pool in demand.allowed.pools)
        if not nodes or may_grow or any(self._allows(demand, node) for node in nodes):
            return None
        return f"it may use only {demand}, and no such node has the labels, taints and size that suit it"

    def _allows(self, demand: RuleDemand, node: str) -> bool:
        pool = self._membership.pool_of_node(node)
        return pool is UNKNOWN or demand.allowed.includes(node, pool)

    def _unreachable_shares(
        self, pods: Sequence[Pod], demands: Sequence[RuleDemand | Unknown | None]
    ) -> Iterator[Finding]:
        teams, policy = Teams(self._membership), self._membership.policy
        by_team: dict[object, list[RuleDemand | Unknown | None]] = {}
        for pod, demand in zip(pods, demands, strict=True):
            if not policy.kinds.is_system(pod):
                by_team.setdefault(teams.of(pod).name, []).append(demand)
        for team in (each for each in policy.teams.values() if each.name in by_team):
            known = [each for each in by_team[team.name] if isinstance(each, RuleDemand)]
            for share in team.shares.values() if len(known) == len(by_team[team.name]) else ():
                # If lending alone keeps them all out, that is the finding ShareForbidden.
                lent_to = [
                    each
                    for each in known
                    if not each.home or each.home == share.pool or policy.may_borrow(each.home, share.pool)
                ]
                if lent_to and not any(self._reaches(each, share.pool) for each in lent_to):
                    message = (
                        f'where the rules are enforced, none of its pods can reach pool "{share.pool}": '
                        f"they may use only {lent_to[0]}; give them a home or a pin that allows the pool, "
                        "or remove the share"
                    )
                    yield share_finding(FindingCode.SHARE_UNREACHABLE, team, share, message)

    def _reaches(self, demand: RuleDemand, pool: str) -> bool:
        named = map(self._membership.pool_of_node, demand.allowed.nodes)
        return pool in demand.allowed.pools and (
            not demand.allowed.nodes or any(each in (pool, UNKNOWN) for each in named)
        )
