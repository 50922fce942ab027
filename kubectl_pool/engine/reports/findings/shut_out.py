"""Findings about what the admission policies do, or would do, to the workloads that run now and to teams' shares."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from kubectl_pool.core import kinds
from kubectl_pool.core.fields import Fields
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods import node_of
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.admission.node_sets import TooManyTermsError
from kubectl_pool.engine.admission.verdicts import Ruling, Verdict, Verdicts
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
        rulings = [self._verdicts.ruling(each.pod) for each in reviewed]
        found = (
            self._of_workload(each, ruling)
            for each, ruling in zip(reviewed, rulings, strict=True)
            if isinstance(ruling, Ruling)
        )
        # A workload with no template is reviewed once for each of its pods.
        yield from {(each.kind, each.namespace, each.name, each.template): each for each in found if each}.values()
        if self._membership.policy.has_shares:
            yield from self._unreachable_shares([each.pod for each in reviewed], rulings)

    def _of_workload(self, reviewed: ReviewedTemplate, ruling: Ruling) -> Finding | None:
        subject, template, pod = reviewed
        nodes = list(filter(None, map(node_of, self._context.pods.of(template) if template else [pod])))
        has_node_name = bool(template and template.spec.get("nodeName"))
        is_in_place = any(self._allows(ruling, node) for node in nodes)
        if not nodes or (is_in_place and self._verdicts.options.mutate and not has_node_name):
            return None
        if template:
            pod = self._context.expected_pod(template, template.spec).pod
        else:
            pod = {**pod, "spec": spec_before_admission(pod) | {"nodeName": ""}}
        if not (why := self._why_shut_out(pod, ruling)):
            return None
        is_now = self._installed.admitted(pod).refusal or (self._installed.confines(pod) and not has_node_name)
        code = FindingCode.SHUT_OUT if is_now else FindingCode.WOULD_BE_SHUT_OUT
        lead = "the admission policies shut out" if is_now else "enforcing the rules would shut out"
        way_out = (
            "pin it, or change its selectors or the rules" if ruling.home or ruling.is_pinned else "claim it in a pool"
        )
        message = Message(f"{lead} its next pod: {why}; {way_out}", Hint.EXEMPT_NAMESPACE)
        if template:
            return template_finding(code, template, message, ruling.rule)
        workload = subject.workload
        return finding(code, workload["kind"], namespace_of(workload), name_of(workload), message, ruling.rule)

    def _why_shut_out(self, pod: Pod, ruling: Ruling) -> str | None:
        with suppress(TooManyTermsError):  # `enforce` reports such rules, and the nodes still tell us enough
            verdict = self._verdicts.of(pod)
            if isinstance(verdict, Verdict) and (why := verdict.why_invalid(is_mutated=self._verdicts.options.mutate)):
                return why
        if not (self._verdicts.options.mutate and self._membership.snapshot.nodes.complete):
            return None
        tolerating = with_tolerations(pod["spec"], ruling.pin.tolerations if ruling.pin else ())
        nodes = self._nodes.that_could_run({**pod, "spec": tolerating})
        may_grow = any(pool and self._context.growth.new_nodes(pool) for pool in ruling.allowed.pools)
        if not nodes or may_grow or any(self._allows(ruling, node) for node in nodes):
            return None
        return f"it may use only {ruling}, and no such node has the labels, taints and size that suit it"

    def _allows(self, ruling: Ruling, node: str) -> bool:
        pool = self._membership.pool_of_node(node)
        return pool is UNKNOWN or ruling.allowed.includes(node, pool)

    def _unreachable_shares(self, pods: Sequence[Pod], rulings: Sequence[Ruling | Unknown | None]) -> Iterator[Finding]:
        teams, policy = Teams(self._membership), self._membership.policy
        by_team: dict[object, list[Ruling | Unknown | None]] = {}
        for pod, ruling in zip(pods, rulings, strict=True):
            if not policy.kinds.is_system(pod):
                by_team.setdefault(teams.of(pod).name, []).append(ruling)
        for team in (each for each in policy.teams.values() if each.name in by_team):
            known = [each for each in by_team[team.name] if isinstance(each, Ruling)]
            for share in team.shares.values() if len(known) == len(by_team[team.name]) else ():
                # If lending alone keeps them all out, that is the finding ShareForbidden.
                others = [
                    each
                    for each in known
                    if each.home in (None, share.pool) or policy.may_borrow(each.home or "", share.pool)
                ]
                if others and not any(self._reaches(each, share.pool) for each in others):
                    message = (
                        f'where the rules are enforced, none of its pods can reach pool "{share.pool}": '
                        f"they may use only {others[0]}; give them a home or a pin that allows the pool, "
                        "or remove the share"
                    )
                    yield share_finding(FindingCode.SHARE_UNREACHABLE, team, share, message)

    def _reaches(self, ruling: Ruling, pool: str) -> bool:
        named = map(self._membership.pool_of_node, ruling.allowed.nodes)
        return pool in ruling.allowed.pools and (
            not ruling.allowed.nodes or any(each in (pool, UNKNOWN) for each in named)
        )
