"""Finds what would change if one version of the rules took the place of another, on the same snapshot."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import UNSET

from kubectl_pool.core.kinds import kind_of
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.nodes.taints import toleration_text
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.node_affinity import terms_text
from kubectl_pool.core.pods.requests import Resources, in_base_units, resource_sort_key
from kubectl_pool.core.pods.state import display_name, is_finished
from kubectl_pool.core.workloads.kind import PodRole
from kubectl_pool.core.workloads.template_paths import path_text
from kubectl_pool.core.workloads.templates import Template
from kubectl_pool.engine.fit.empty_nodes import EmptyNodes, want_for_empty_nodes
from kubectl_pool.engine.pin.context import PinContext
from kubectl_pool.engine.pin.decisions import changes_for
from kubectl_pool.engine.pin.subjects import Subject
from kubectl_pool.engine.pools.cluster_view import ClusterView, Member, PoolName
from kubectl_pool.engine.pools.ranking import pool_sort_key, rank, want_for_order
from kubectl_pool.engine.reports.diff_rules import open_pools, rule_differences
from kubectl_pool.engine.reports.diff_teams import RulesVersion, pod_changes, team_differences
from kubectl_pool.engine.teams.shares import Shares
from kubectl_pool.engine.teams.victim_classes import victim_class
from kubectl_pool.model.differences import Difference, PinEffect
from kubectl_pool.model.needs import Needs
from kubectl_pool.model.pin_plan import Outcome
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.pin_request import PinByPolicy, UnpinOrphans
from kubectl_pool.model.refusal import Refusal
from kubectl_pool.model.reports import Standing
from kubectl_pool.model.rules import Location, RuleSet


class _Wanted(NamedTuple):
    """The pin that one version of the rules wants for a workload, or why it can't have one."""

    record: PinRecord | None = None
    refusal: str | None = None
    rule: Location | None = None

    @property
    def target(self) -> str | None:
        return self.record.target if self.record else self.refusal

    @property
    def in_full(self) -> str | None:
        if not self.record:
            return self.refusal and "refused"
        tolerations = "".join(f", tolerating {text}" for text in sorted(map(toleration_text, self.record.tolerations)))
        return f"{self.record.target} ({self.record.mode}: {terms_text(self.record.terms) or 'any node'}{tolerations})"


def want_for_differences(needs: Needs, rule_sets: Iterable[RuleSet]) -> None:
    """Asks for what `differences` reads, beside what `ClusterView` and `PinContext` do."""
    want_for_empty_nodes(needs)
    needs.want_owners()
    want_for_order(needs, (key for rules in rule_sets for key in rules.pool_order_keys()))


def differences(old: ClusterView, new: ClusterView, *, with_pins: bool) -> Iterator[Difference]:
    pods = [pod for pod in new.snapshot.pods.items if not is_finished(pod)]
    before, after = ([each.member(pod) for pod in pods] for each in (old, new))
    old_version, new_version = RulesVersion(old, Shares(old)), RulesVersion(new, Shares(new))
    yield from rule_differences(old.rules, new.rules)
    yield from _pools(old_version, new_version, before, after)
    yield from team_differences(old_version, new_version)
    for node in new.pools_by_node:
        if (was := old.pool_of_node(node)) != (now := new.pool_of_node(node)):
            yield Difference("Node", None, node, "pool", was, now, *_rule(new, now, was))
    nodes = EmptyNodes(new.counts)
    for was_member, member in zip(before, after, strict=True):
        yield from _pod(old_version, new_version, was_member, member, nodes)
    if with_pins:
        yield from _pins(PinContext(old), PinContext(new))


def _pools(old: RulesVersion, new: RulesVersion, was: Sequence[Member], now: Sequence[Member]) -> Iterator[Difference]:
    old_first, new_first = _first_to_evict(old, was), _first_to_evict(new, now)
    for pool in sorted({*old.view.rules.pools, *new.view.rules.pools}, key=pool_sort_key):
        before, after = _capacity(old, pool), _capacity(new, pool)
        fields: dict[str, tuple[Any, Any]] = {}
        for name in sorted({*before, *after}, key=lambda name: (name != "nodes", resource_sort_key(name))):
            field = name if name == "nodes" else f"allocatable.{name}"
            fields[field] = in_base_units(name, before.get(name, 0)), in_base_units(name, after.get(name, 0))
        fields["firstToEvict"] = old_first.get(pool), new_first.get(pool)
        for field, (had, has) in fields.items():
            if had != has:
                yield Difference("Pool", None, pool, field, had, has, *_rule(new.view, pool))


def _capacity(version: RulesVersion, pool: str) -> Resources:
    return version.shares.sizes.allocatable(pool) | {"nodes": len(version.view.nodes_by_pool.get(pool, ()))}


def _first_to_evict(version: RulesVersion, members: Sequence[Member]) -> dict[str, str]:
    """Returns, for each pool that may reclaim, the name of the pod that it would evict first."""
    view, shares = version
    first = {}
    for ranking in rank(view, (each for each in members if version.is_evictable(each) is True), shares):
        member = min(reversed(ranking.members), key=lambda each: victim_class(each.standing, shares.of(each.pod)) or 0)
        first[str(ranking.pool)] = display_name(member.pod)
    return first


def _pod(old: RulesVersion, new: RulesVersion, was: Member, now: Member, nodes: EmptyNodes) -> Iterator[Difference]:
    changes: list[tuple[str, object, object, tuple[str | None, int | None]]] = []
    if was.home != now.home:
        changes.append(("home", was.home, now.home, _rule(new.view, now.home, was.home)))
    if was.standing != now.standing:
        changes.append(("standing", was.standing, now.standing, _rule(new.view, now.host, now.home)))
    if now.standing is Standing.WAITING:
        had, has = open_pools(old.view, nodes, was), open_pools(new.view, nodes, now)
        if had != has:
            changed = sorted({*had} ^ {*has}) if isinstance(had, list) and isinstance(has, list) else []
            changes.append(("openPools", had, has, _rule(new.view, *changed, now.home)))
    if old.view.rules.teams or new.view.rules.teams:
        for field, before, after in pod_changes(old, new, was, now):
            if before != after:
                changes.append((field, before, after, new.rule_of(now) or _rule(new.view, now.pool)))
    for field, before, after, rule in changes:
        pod, owner = now.pod, new.view.ownership.workload_of(now.pod)
        workload = f"{kind_of(owner)}/{owner['name']}" if owner else None
        yield Difference("Pod", namespace_of(pod), name_of(pod), field, before, after, *rule, workload=workload)


def _pins(old: PinContext, new: PinContext) -> Iterator[Difference]:
    for subject in new.subjects.all():
        templates = () if subject.obstacle else subject.templates
        for template in (each for each in templates if each.role is not PodRole.PER_NODE):
            pod = new.unpinned_pod(template)
            was, now = _wanted(old, pod), _wanted(new, pod)
            if was.in_full != now.in_full:
                yield from _pin(new, subject, template, was, now)


def _pin(context: PinContext, subject: Subject, template: Template, was: _Wanted, now: _Wanted) -> Iterator[Difference]:
    changes = changes_for(PinByPolicy() if now.rule else UnpinOrphans(), subject, context)
    change = next(each for each in changes if each.template is template)
    if change.outcome is Outcome.SKIPPED:  # it is pinned by hand
        return
    workload = subject.workload
    before, after = (was.target, now.target) if was.target != now.target else (was.in_full, now.in_full)
    file, line = now.rule or (None, None)
    yield Difference(
        *(workload["kind"], namespace_of(workload), name_of(workload), "pin", before, after, file, line),
        effect=_effect(was, now),
        restarts=change.restarts,
        template=UNSET if template.is_usual else path_text(template.path),
    )


def _wanted(context: PinContext, pod: Pod) -> _Wanted:
    matches = context.policies.matching(pod)
    if (policy := matches.chosen()) is None:
        return _Wanted()
    result = policy if isinstance(policy, Refusal) else context.targets.record_for(policy.pin, policy.name)
    rule = matches.possible[0].location
    return (
        _Wanted(refusal=f"refused: {result.text}", rule=rule)
        if isinstance(result, Refusal)
        else _Wanted(result, rule=rule)
    )


def _effect(was: _Wanted, now: _Wanted) -> PinEffect:
    if not now.record:
        return PinEffect.REFUSED if now.refusal else PinEffect.UNPINNED
    if not was.record:
        return PinEffect.PINNED
    return PinEffect.RESTARTED if was.target == now.target else PinEffect.MOVED


def _rule(view: ClusterView, *pools: PoolName) -> tuple[str | None, int | None]:
    """Returns the file and line of the first of these pools that the rules have."""
    known = view.rules.pools
    return next((known[pool].location for pool in pools if isinstance(pool, str) and pool in known), (None, None))
