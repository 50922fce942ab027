"""Judges a new pod as the admission policies would, and makes the additions that the mutating one would."""

from collections.abc import Container, Sequence
from enum import Enum, auto
from typing import NamedTuple

from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.core.objects import NodeSelectorTerm, Pod, PodSpec
from kubectl_pool.core.pods.node_affinity import NAME_FIELD, is_empty, node_names, required_terms
from kubectl_pool.core.pods.state import is_system_critical, node_of
from kubectl_pool.core.selectors import Requirement, Selector
from kubectl_pool.core.unknown import UNKNOWN, Unknown
from kubectl_pool.engine.admission.allowed_nodes import NOWHERE, Allowed, AllowedNodes, Confinement, Terms
from kubectl_pool.engine.admission.gating import SkippedQueue, queued_resource, with_gate
from kubectl_pool.engine.admission.node_sets import NodeSet
from kubectl_pool.engine.pin_spec.spec import with_selectors, with_tolerations
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.pools.pin_policies import PinPolicies
from kubectl_pool.model.enforcement import EnforceOptions
from kubectl_pool.model.queue import is_queued
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.rules import Location, Mode, Pin, PinPolicy, RuleSet


class RuleDemand(NamedTuple):
    """What the rules demand of a new pod, whatever its own selectors are."""

    home: str | None
    policy: PinPolicy | None
    allowed: Allowed
    rule: Location | None
    """Where its Required PinPolicy stands, or else its home."""

    @property
    def pin(self) -> Pin | None:
        return self.policy.pin if self.policy else None

    @property
    def is_pinned(self) -> bool:
        return self.pin is not None and self.pin.mode is Mode.REQUIRED

    def __str__(self) -> str:
        """Returns the nodes that the pod may use, in words."""
        lending = f'that lending allows pool "{self.home}"' if self.home else "outside the pools that set lendTo"
        if not (self.policy and self.is_pinned):
            return f"the nodes {lending}"
        pinned = f'{self.policy.pin.target}, which PinPolicy "{self.policy.name}" names'
        return pinned if self.allowed.pools else f"{pinned} but is not among the nodes {lending}"


class Reach(Enum):
    """How far a pod's own selectors let it go, compared with the nodes that it may use."""

    WITHIN = auto()
    """They keep it to those nodes, or it may use any."""
    BEYOND = auto()
    """They allow some of those nodes, and others too."""
    HOPELESS = auto()
    """They allow none of those nodes."""
    NODE_NAME = auto()
    """It names its node, and so would skip the scheduler."""


class PolicyDecision(NamedTuple):
    """What admission makes of a pod."""

    reach: Reach
    demand: RuleDemand
    mutated: PodSpec
    """Its spec with the required terms, the tolerations and the gate that the mutating policy adds, if it adds any."""
    skipped: SkippedQueue | None = None

    def why_invalid(self, *, is_mutated: bool) -> str | None:
        """Returns why the validating policy objects to the pod, or None if it does not."""
        skipped = self.objection_of_queue(is_mutated=is_mutated)
        return str(skipped) if skipped else self._why_unconfined(is_mutated=is_mutated)

    def objection_of_queue(self, *, is_mutated: bool) -> SkippedQueue | None:
        """Returns the queue that the pod would skip, if that is why the validating policy objects to it.

        Where the pod may run comes first, since mending that may keep it off the queue's pool.
        """
        if self._why_unconfined(is_mutated=is_mutated) or not self.skipped:
            return None
        return self.skipped if self.skipped.names_node or not is_mutated else None

    def _why_unconfined(self, *, is_mutated: bool) -> str | None:
        match self.reach:
            case Reach.NODE_NAME:
                return f"it sets nodeName, and so can't be kept to {self.demand}"
            case Reach.HOPELESS if self.demand.allowed.pools:
                return f"its own selectors rule out {self.demand}"
            case Reach.HOPELESS:
                return f"it may use only {self.demand}"
            case Reach.BEYOND if not is_mutated:
                return f"nothing keeps it to {self.demand}"
        return None


class PolicyDecisions:
    """Judges the new pods of one snapshot by the policies that these options give."""

    def __init__(self, view: ClusterView, options: EnforceOptions) -> None:
        self.options = options
        self._view = view
        self._pins = PinPolicies(view)
        self._allowed = AllowedNodes(view.rules, mutate=options.mutate)
        self._queues = view.rules.queues
        self._keys = {*pool_label_keys(view.rules)}

    def demand(self, pod: Pod) -> RuleDemand | Unknown | None:
        """Returns None for a pod that is let be. PinPolicies that conflict on a pod give it no pin, as in `pin`."""
        rules = self._view.rules
        if is_exempt(pod, rules, self.options):
            return None
        home, chosen = self._view.home(pod), self._pins.matching(pod).chosen()
        if home is UNKNOWN or (isinstance(chosen, Refusal) and chosen.code is RefusalCode.UNKNOWN_MATCH):
            return UNKNOWN
        pinned = chosen if isinstance(chosen, PinPolicy) else None
        rule = pinned if pinned and pinned.pin.mode is Mode.REQUIRED else rules.pools[home] if home else None
        allowed = self._allowed.of(home, pinned.pin if pinned else None)
        return RuleDemand(home, pinned, allowed, rule.location if rule else None)

    def of(self, pod: Pod) -> PolicyDecision | Unknown | None:
        """Returns None for a pod that is let be. Raises TooManyTermsError only for rules that `enforce` refuses."""
        if not isinstance(demand := self.demand(pod), RuleDemand):
            return demand
        spec, confinement = pod["spec"], self._allowed.confinement(demand.home, demand.pin)
        if node_of(pod):
            is_confined = demand.allowed.nodes or (confinement and (demand.home or demand.is_pinned))
            skipped = self._skipped_queue(pod, self._queues)  # nothing keeps such a pod to any pool
            return PolicyDecision(Reach.NODE_NAME if is_confined else Reach.WITHIN, demand, spec, skipped)
        terms = required_terms(spec.get("affinity"))
        names = _names_to_add(terms, demand.allowed.nodes)
        labels = self._labels_to_add(spec, confinement) if confinement is not None else ()
        if labels is None or (names and all(_rules_out(term, names) for term in terms or [{}])):
            return PolicyDecision(Reach.HOPELESS, demand, spec)
        if names or labels:
            spec = with_selectors(spec, spec.get("nodeSelector", {}), _with_additions(terms, names, labels))
        spec = with_tolerations(spec, demand.pin.tolerations if demand.pin else ())
        if skipped := self._skipped_queue(pod, demand.allowed.pools):
            spec = with_gate(spec)
        return PolicyDecision(Reach.BEYOND if names or labels else Reach.WITHIN, demand, spec, skipped)

    def _skipped_queue(self, pod: Pod, pools: Container[str | None]) -> SkippedQueue | None:
        """Returns the first queue of these pools in which the pod must wait, unless it has the gate."""
        for name, queue in self._queues.items():
            if name in pools and not is_queued(pod) and (resource := queued_resource(queue, pod["spec"])):
                nodes = NodeSet.matching(self._view.rules.pools[name].nodes.requirements)
                if any(map(nodes.meets, self._own_nodes(pod["spec"]))):
                    return SkippedQueue(name, resource, queue.location, names_node=bool(node_of(pod)))
        return None

    def _own_nodes(self, spec: PodSpec) -> list[NodeSet]:
        """Returns the nodes that each of the pod's terms allows, by the labels that pools select."""
        terms = required_terms(spec.get("affinity"))
        selected = Selector.from_labels(spec.get("nodeSelector", {})).requirements
        expressions = [term.get("matchExpressions", []) for term in terms if not is_empty(term)] if terms else [[]]
        return [
            NodeSet.matching(each for each in (*map(Requirement.of, term), *selected) if each.key in self._keys)
            for term in expressions
        ]

    def _labels_to_add(self, spec: PodSpec, confinement: Confinement) -> Terms | None:
        """Returns the allowed terms that the pod could use, or None if it could use none of them.

        The result is empty if the pod keeps off the forbidden nodes already.
        """
        if confinement == NOWHERE:
            return None
        own = self._own_nodes(spec)

        def usable(candidates: Terms) -> Terms:
            return tuple(term for term in candidates if any(map(NodeSet.matching(term).meets, own)))

        return (usable(confinement.allowed) or None) if usable(confinement.forbidden) else ()


def is_exempt(pod: Pod, rules: RuleSet, options: EnforceOptions) -> bool:
    """Whether policies with these options let the pod be, whatever the rules say."""
    return options.exempts(namespace_of(pod)) or rules.kinds.is_system(pod) or is_system_critical(pod)


def pool_label_keys(rules: RuleSet) -> list[str]:
    """Returns the labels of nodes that decide whether a pod may use them."""
    return sorted({each.key for pool in rules.pools.values() for each in pool.nodes.requirements})


def _names_to_add(terms: Sequence[NodeSelectorTerm], pinned: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the nodes of a pin, or none if each of the pod's terms names one of them already."""
    is_named = terms and all(is_empty(term) or node_names(term, "In").intersection(pinned) for term in terms)
    return () if is_named else pinned


def _rules_out(term: NodeSelectorTerm, names: tuple[str, ...]) -> bool:
    return bool(node_names(term, "In").difference(names)) or (len(names) == 1 and names[0] in node_names(term, "NotIn"))


def _with_additions(own: Sequence[NodeSelectorTerm], names: Sequence[str], labels: Terms) -> list[NodeSelectorTerm]:
    """Returns each of the pod's terms with each name and each term of labels. An empty term stays empty."""

    def joined(term: NodeSelectorTerm, name: str, requirements: Sequence[Requirement]) -> NodeSelectorTerm:
        result = term.copy()
        if requirements:
            result["matchExpressions"] = [
                *term.get("matchExpressions", ()),
                *(each.expression() for each in requirements),
            ]
        if name:
            result["matchFields"] = [*term.get("matchFields", ()), Requirement(NAME_FIELD, "In", (name,)).expression()]
        return result

    return [
        term if own and is_empty(term) else joined(term, name, requirements)
        for requirements in labels or [()]
        for name in names or [""]
        for term in own or [NodeSelectorTerm()]
    ]
