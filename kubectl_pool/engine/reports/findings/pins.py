"""Findings about pins: each pod template is compared with what the PinPolicies want for it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubectl_pool.core.kinds import typed_name
from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.workloads.kind import Lifetime, PodRole
from kubectl_pool.core.workloads.table import KNOWN_WORKLOADS, workload_kind_of
from kubectl_pool.core.workloads.templates import Template
from kubectl_pool.engine.admission.installed import InstalledPolicies
from kubectl_pool.engine.pin.context import PinContext
from kubectl_pool.engine.pin.decisions import changes_for
from kubectl_pool.engine.pin.subjects import Subject
from kubectl_pool.engine.pin_spec.records import pins_of
from kubectl_pool.engine.pin_spec.spec import in_force
from kubectl_pool.engine.pools.pin_policies import PolicyMatches
from kubectl_pool.engine.workloads.update_strategy import is_paused, partition_of, why_pods_stay
from kubectl_pool.model.findings import Finding, FindingCode, finding, template_finding
from kubectl_pool.model.messages import Message, NextStep, Step
from kubectl_pool.model.pin_plan import Outcome
from kubectl_pool.model.pin_record import PinRecord, RecordError
from kubectl_pool.model.pin_request import PinByPolicy
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import Pin, PinPolicy
from kubectl_pool.text.wording import counted

_Problem = tuple[FindingCode, str | Message]


class ReviewedTemplate(NamedTuple):
    """A template, or a pod that has none, with the pod that it would give without our pin."""

    subject: Subject
    template: Template | None
    pod: Pod


def templates_under_review(context: PinContext) -> list[ReviewedTemplate]:
    """Returns every template of the snapshot, and each pod that comes from none."""
    found = []
    for subject in context.subjects.all():
        found += [ReviewedTemplate(subject, each, context.unpinned_pod(each)) for each in subject.templates]
        if not subject.templates:
            found += [ReviewedTemplate(subject, None, pod) for pod in context.pods_of(subject.workload)]
    return found


def pin_findings(
    context: PinContext, reviewed: Sequence[ReviewedTemplate], installed: InstalledPolicies
) -> Iterator[Finding]:
    for subject, template, pod in reviewed:
        if template:
            matches = context.policies.matching(pod)
            rule = next((policy.location for policy in matches.possible), None)
            for code, message in _problems(context, subject, template, matches):
                if not (code is FindingCode.PIN_MISSING and installed.confines(pod)):
                    yield template_finding(code, template, message, rule)

    if not context.view.snapshot.lacks_any(KNOWN_WORKLOADS):
        for policy in context.view.rules.pins:
            for matcher in policy.pods:
                if all(context.policies.matches(matcher, each.pod) is False for each in reviewed):
                    message = "this matcher matches no workload; check its spelling, or remove it"
                    yield finding(FindingCode.UNUSED_MATCHER, "PinPolicy", "", policy.name, message, matcher.location)


def _problems(context: PinContext, subject: Subject, template: Template, matches: PolicyMatches) -> Iterator[_Problem]:
    try:
        record = pins_of(subject.workload).get(template.key)
    except RecordError as error:
        yield FindingCode.PIN_UNREADABLE, str(error)
        return
    if subject.obstacle or (template.role is PodRole.PER_NODE and not record):
        return
    if record and record.source == "manual":
        yield from _problems_of_any_pin(context, template, record, Message("; pin it again, or unpin it"))
    elif (policy := matches.chosen()) is None:
        if record:
            text = f"no PinPolicy asks for its pin to {record.target}"
            yield FindingCode.PIN_ORPHANED, Message(f"{text}; run: ", NextStep(Step.UNPIN_ORPHANS))
    elif isinstance(policy, Refusal):
        yield FindingCode.POLICY_CONFLICT if policy.code is RefusalCode.POLICY_CONFLICT else FindingCode.UNKNOWN, policy
    else:
        yield from _against_policy(context, template, record, policy)


def _against_policy(
    context: PinContext, template: Template, record: PinRecord | None, policy: PinPolicy
) -> Iterator[_Problem]:
    workload = template.workload
    [change] = changes_for(PinByPolicy(), Subject(workload, [template], named=True), context)
    wanted = f'PinPolicy "{policy.name}" wants it on {policy.pin.target}'
    ending = Message("; run: ", NextStep(Step.APPLY_POLICIES, typed_name(workload), namespace_of(workload)))
    if change.outcome is Outcome.REFUSED:
        ending = change.reason.prefixed("; but ")
    if record is None:
        yield FindingCode.PIN_MISSING, ending.prefixed(wanted)
    elif change.outcome is not Outcome.UNCHANGED and in_force(template.spec, record):
        text = f"its pin to {record.target} is not what the rules now say: {wanted}"
        yield FindingCode.PIN_STALE, ending.prefixed(text)
    else:
        yield from _problems_of_any_pin(context, template, record, ending)


def _problems_of_any_pin(
    context: PinContext, template: Template, record: PinRecord, ending: Message
) -> Iterator[_Problem]:
    """Yields what can go wrong with a pin whoever made it. `ending` says how to make the pin again."""
    view, workload = context.view, template.workload
    if not in_force(template.spec, record):
        text = f"its template has lost its pin to {record.target}, probably to an apply"
        yield FindingCode.PIN_ERASED, ending.prefixed(text)
        return
    if record.source == "manual" and record.pool and not _matches_its_pool(context, record):
        yield FindingCode.PIN_STALE, ending.prefixed(f"{record.target} has changed or gone since it was pinned by hand")
    gone = ", ".join(node for node in record.nodes if node not in view.pools_by_node)
    if gone and view.snapshot.nodes.complete:
        way_out = (
            f'change PinPolicy "{record.policy}", and pin it again'
            if record.policy
            else "pin it elsewhere, or unpin it"
        )
        yield FindingCode.PIN_NODE_GONE, f"it is pinned to {gone}, which the cluster no longer has; {way_out}"
    behind = [pod for pod in context.pods.of(template) if not in_force(pod["spec"], record)]
    if behind and workload_kind_of(workload).lifetime is not Lifetime.SCHEDULED:
        what_to_do = _how_to_roll_out(view.ownership.pod_maker(workload))
        yield FindingCode.PIN_NOT_ROLLED_OUT, f"its pin has not reached {counted(len(behind), 'pod')}; {what_to_do}"


def _how_to_roll_out(workload: Workload) -> str:
    if is_paused(workload):
        return "it is paused, so resume it"
    if why := why_pods_stay(workload):
        return f"{why}, so replace them yourself, one at a time"
    if partition := partition_of(workload):
        return (
            f"its partition keeps {counted(partition, 'replica')} on the old template, so lower that when you are ready"
        )
    return "wait for its rollout, or see why that has stalled"


def _matches_its_pool(context: PinContext, record: PinRecord) -> bool:
    """Whether the pool of a pin still exists, and still comes to the terms that the pin has."""
    if record.pool not in context.view.rules.pools:
        return False
    current = context.targets.record_for(Pin(record.pool), None)
    return not isinstance(current, Refusal) and current.terms == record.terms
