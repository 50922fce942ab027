"""Says where the policies, though they follow the rules, may not do what the rules' author expects."""

from collections.abc import Iterator

from kubectl_pool.core.device_objects import IMPLICIT_PREFIX
from kubectl_pool.engine.admission.allowed_nodes import AllowedNodes
from kubectl_pool.engine.pin_spec.pool_terms import provably_disjoint
from kubectl_pool.engine.pools.matcher_overlap import possible_homes
from kubectl_pool.engine.resources.counts import may_be_device
from kubectl_pool.model.enforcement import Action, EnforceOptions
from kubectl_pool.model.rules import Location, Matcher, Mode, PinPolicy, RuleSet
from kubectl_pool.text.wording import some_of


def caveats(rules: RuleSet, options: EnforceOptions, action: Action) -> Iterator[str]:
    yield from _of_closed_pools(rules, options, action)
    yield from _of_queues(rules, options, action)
    allowed = AllowedNodes(rules, mutate=options.mutate)
    for each in rules.pins:
        if each.pin.mode is Mode.REQUIRED:
            lead = f'{each.location}: PinPolicy "{each.name}": '
            yield from (lead + text for text in _of_pin(rules, options, allowed, each))
    for matcher in (*rules.pool_matchers(), *rules.pin_matchers()):
        if matcher.where and matcher.where.may_read("spec", "tolerations"):
            yield (
                f"{matcher.location}: at admission this where also sees the tolerations of a pin by hand, "
                "which other commands leave aside"
            )


def _of_closed_pools(rules: RuleSet, options: EnforceOptions, action: Action) -> Iterator[str]:
    closed = [f'"{pool.name}"' for pool in rules.pools.values() if pool.is_closed]
    every_pod = Matcher(Location("", 0))
    if not closed or None not in possible_homes(rules, every_pod) or (options.mutate and action is Action.DENY):
        return
    pools = f"pool {closed[0]}, which sets lendTo" if len(closed) == 1 else f"pools {some_of(closed)}, which set lendTo"
    if options.mutate:
        yield f"without --action deny, a pod with no home can still run on {pools}, if its own selectors demand that"
    else:
        yield f"without --mutate, a pod with no home can still run on {pools}; give every pod a home, or mutate"


def _of_queues(rules: RuleSet, options: EnforceOptions, action: Action) -> Iterator[str]:
    if rules.queues and action is not Action.DENY:
        how = "sets nodeName" if options.mutate else "lacks the gate"
        yield f"without --action deny, a pod skips its queue if it {how}, or if its owner removes the gate"
    for name, queue in rules.queues.items():
        lead = f'{queue.location}: Pool "{name}": '
        if common := next((each for each in queue.resources if not may_be_device(each)), None):
            yield (
                f"{lead}add-ons that ask for {common} wait in its queue too, and so may the pod that runs admit, "
                "which nothing would then let go; exempt their namespaces"
            )
        if not options.mutate and any(each.startswith(IMPLICIT_PREFIX) for each in queue.resources):
            yield (
                f"{lead}a policy can't see what a DeviceClass stands for, so each pod that may use the pool must have "
                "the gate if it has a claim or asks for any extended resource"
            )


def _of_pin(rules: RuleSet, options: EnforceOptions, allowed: AllowedNodes, rule: PinPolicy) -> Iterator[str]:
    homes = {home for matcher in rule.pods for home in possible_homes(rules, matcher)}
    if not any(allowed.of(home, rule.pin).pools for home in homes):
        yield f"lending allows none of its pods on {rule.pin.target}, so they would have no node at all"
    if options.mutate:
        return
    if rule.pin.nodes and any(allowed.confinement(home, None) for home in homes):
        yield "a policy can't see which pool a node is in, so without --mutate this pin is taken to keep to lending"
    if target := rules.pools.get(rule.pin.pool or ""):
        rivals = (
            each for each in rules.pools.values() if each.precedence == target.precedence and each.name < target.name
        )
        if winner := next((each for each in rivals if not provably_disjoint(each.nodes, target.nodes)), None):
            yield (
                f'without --mutate this pin is accepted though it does not exclude nodes that "{target.name}" would '
                f'lose to "{winner.name}" in a tie; give one of the two a higher precedence'
            )
