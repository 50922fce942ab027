"""Findings about pins: each workload against what the policies want for it."""

from collections.abc import Iterator, Sequence

from kubectl_pool.core import kinds
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.kinds import kind_of, typed_name
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.templates import template_spec
from kubectl_pool.engine.pin.planner import Pinning
from kubectl_pool.engine.pin.policies import Claims, ConflictError
from kubectl_pool.engine.pin.subjects import WORKLOAD_KINDS, Subject
from kubectl_pool.engine.pin_spec.spec import in_force
from kubectl_pool.engine.workloads.restarts import why_pods_stay
from kubectl_pool.model.findings import Finding, FindingCode, finding
from kubectl_pool.model.pin_plan import Outcome
from kubectl_pool.model.pin_record import PinRecord, RecordError, record_of
from kubectl_pool.model.policy import Pin, PinPolicy
from kubectl_pool.text.wording import counted

_Problem = tuple[FindingCode, str]


def pin_findings(pinning: Pinning, subjects: Sequence[tuple[Subject, Pod]]) -> Iterator[Finding]:
    """Each subject comes with the pod that it would create without our pin."""
    for subject, pod in subjects:
        workload = subject.workload
        if kind_of(workload) != kinds.POD:
            claims = pinning.choice.claims(pod)
            rule = next(iter(claims.possible), None)
            for code, message in _problems(pinning, subject, claims):
                yield finding(
                    code,
                    workload["kind"],
                    namespace_of(workload),
                    name_of(workload),
                    message,
                    rule.location if rule else None,
                )

    snapshot = pinning.membership.snapshot
    if not any(snapshot.of(kind).unreadable for kind in WORKLOAD_KINDS):
        for policy in pinning.membership.policy.pins:
            for matcher in policy.pods:
                if all(pinning.choice.matches(matcher, pod) is False for _, pod in subjects):
                    message = "this matcher matches no workload; check its spelling, or remove it"
                    yield finding(FindingCode.UNUSED_MATCHER, "PinPolicy", "", policy.name, message, matcher.location)


def _problems(pinning: Pinning, subject: Subject, claims: Claims) -> Iterator[_Problem]:
    workload = subject.workload
    try:
        record = record_of(workload)
    except RecordError as error:
        yield FindingCode.PIN_UNREADABLE, str(error)
        return
    if subject.obstacle or (kind_of(workload) == kinds.DAEMON_SET and not record):
        return
    if record and record.source == "manual":
        yield from _upkeep(pinning, workload, record, "pin it again, or unpin it")
    elif not claims.possible:
        if record:
            yield (
                FindingCode.PIN_ORPHANED,
                f"no PinPolicy asks for its pin to {record.target}; run: kubectl pool unpin --orphans",
            )
    else:
        try:
            policy = claims.settled()
        except PoolError as error:
            yield FindingCode.POLICY_CONFLICT if isinstance(error, ConflictError) else FindingCode.UNKNOWN, str(error)
        else:
            yield from _against_policy(pinning, workload, record, policy)


def _against_policy(
    pinning: Pinning, workload: Workload, record: PinRecord | None, policy: PinPolicy
) -> Iterator[_Problem]:
    [change] = pinning.pin_by_policy([Subject(workload, named=True)])
    wanted = f'PinPolicy "{policy.name}" wants it on {policy.pin.target}'
    command = f"run: kubectl pool pin {typed_name(workload)} -n {namespace_of(workload)}"
    advice = f"but {change.reason}" if change.outcome is Outcome.REFUSED else command
    if record is None:
        yield FindingCode.PIN_MISSING, f"{wanted}; {advice}"
    elif change.outcome is not Outcome.UNCHANGED and in_force(template_spec(workload), record):
        yield FindingCode.PIN_STALE, f"its pin to {record.target} is not what the rules now say: {wanted}; {advice}"
    else:
        yield from _upkeep(pinning, workload, record, advice)


def _upkeep(pinning: Pinning, workload: Workload, record: PinRecord, advice: str) -> Iterator[_Problem]:
    """What can go wrong with a pin whoever made it."""
    membership = pinning.membership
    if not in_force(template_spec(workload), record):
        yield (
            FindingCode.PIN_ERASED,
            f"its template has lost its pin to {record.target}, probably to an apply; {advice}",
        )
        return
    if record.source == "manual" and record.pool and not _matches_its_pool(pinning, record):
        yield FindingCode.PIN_STALE, f"{record.target} has changed or gone since it was pinned by hand; {advice}"
    if membership.snapshot.nodes.complete and (
        gone := [node for node in record.nodes if node not in membership.pools_by_node]
    ):
        yield (
            FindingCode.PIN_NODE_GONE,
            f"it is pinned to {', '.join(gone)}, which is gone; pin it elsewhere, or unpin it",
        )
    behind = [pod for pod in pinning.restarts.pods_of(workload) if not in_force(pod["spec"], record)]
    if behind and kind_of(workload) != kinds.CRON_JOB:
        why = why_pods_stay(membership.ownership.driver(workload))
        what_to_do = f"{why}, so replace them yourself" if why else "wait for its rollout, or see why that has stalled"
        yield FindingCode.PIN_NOT_ROLLED_OUT, f"its pin has not reached {counted(len(behind), 'pod')}; {what_to_do}"


def _matches_its_pool(pinning: Pinning, record: PinRecord) -> bool:
    try:
        return (
            record.pool in pinning.membership.policy.pools
            and pinning.choice.record_for(Pin(record.pool), None).terms == record.terms
        )
    except PoolError:
        return False
