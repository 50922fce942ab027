"""The variables that give a pod's home and its PinPolicy, which come from the rules' matchers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.selectors import Requirement, Selector
from kubectl_pool.core.workloads.table import REPLICA_SET, workload_kind
from kubectl_pool.enforce.cel import CHUNK_ITEMS, Variable, all_of, any_of, chunks, comment, is_among, literal
from kubectl_pool.enforce.expressions import Translation, UntranslatableError
from kubectl_pool.enforce.globs import in_namespaces
from kubectl_pool.enforce.limits import COST_OF_ALL_EXPRESSIONS, COST_OF_ONE_EXPRESSION
from kubectl_pool.model.rule_fields import matcher_text
from kubectl_pool.model.rules import Expression, Matcher, ObjectName, PinPolicy, Pool, RuleSet
from kubectl_pool.rulefile.problems import Problem

_LONGEST_NAME_IN_A_CHILD = 242
"""A Deployment's name is cut to this length in the names of its ReplicaSets."""
_COSTLIEST_IN_PLACE, _LONGEST_IN_PLACE = COST_OF_ONE_EXPRESSION // CHUNK_ITEMS, 200
"""A `where` within these may be written in place: a variable full of them still keeps to CEL's cost and depth."""

POD_FACTS = (
    Variable("labels", "object.metadata.?labels.orValue({})"),
    Variable("annotations", "object.metadata.?annotations.orValue({})"),
    Variable("nodeSelector", "object.spec.?nodeSelector.orValue({})"),
    Variable("namespaceLabels", "namespaceObject.metadata.?labels.orValue({})"),
)


def controller(as_text: str) -> str:
    """Returns an expression for the pod's controller `o`, or "" if it has none. `{kind}` stands for `GROUP/KIND`."""
    kind = "(o.apiVersion.contains('/') ? o.apiVersion.split('/')[0] : '') + '/' + o.kind"
    owners = "object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))"
    return f"{owners}\n  .map(o, {as_text.format(kind=kind)})[?0].orValue('')"


def agreeing_policies(rules: RuleSet) -> list[list[PinPolicy]]:
    """Returns the PinPolicies in groups that want the same pin. The policy calls each group by its first member."""
    groups: list[list[PinPolicy]] = []
    for each in rules.pins:
        if (group := next((group for group in groups if group[0].pin.agrees_with(each.pin)), None)) is None:
            groups.append(group := [])
        group.append(each)
    return groups


class MatcherVariables:
    """Compiles every matcher. Leaving one out would change the homes of other pools' pods, so none ever is."""

    def __init__(self, rules: RuleSet, resolve: Callable[[str], GroupKind | None]) -> None:
        """`resolve` gives the kind behind a type name such as "deploy"."""
        self.problems: list[Problem] = []
        self._resolve = resolve
        self._tolerations = [toleration for each in rules.pins for toleration in each.pin.tolerations]
        self._expressions: dict[str, Variable] = {}
        self._cost = 0
        self._of_one_pool = _expressions_of_one_pool(rules)
        homes, pins = list(self._homes(rules.pools.values())), list(self._pins(agreeing_policies(rules)))
        owner = Variable("controller", controller("{kind} + '/' + o.name"))
        self.variables = [*POD_FACTS, owner, *self._expressions.values(), *homes, *pins]

    def _homes(self, pools: Iterable[Pool]) -> Iterator[Variable]:
        lines = (
            f"{_cited(pool, matcher)}\n{self._condition(pool, matcher)} ? {literal(pool.name)} :"
            for pool in pools
            for matcher in pool.pods
        )
        parts = [Variable(f"homes{n}", "\n".join([*chunk, "''"])) for n, chunk in enumerate(chunks(lines), 1)]
        yield from parts
        firsts = (f"variables.{part.name} != '' ? variables.{part.name} :" for part in parts)
        yield Variable("home", "\n".join(["// The first pool that matches, or '' if none does.", *firsts, "''"]))

    def _pins(self, groups: Sequence[Sequence[PinPolicy]]) -> Iterator[Variable]:
        def line(group: Sequence[PinPolicy]) -> str:
            conditions = (f"{_cited(each, m)}\n{self._condition(each, m)}" for each in group for m in each.pods)
            return "(\n" + " ||\n".join(conditions) + f"\n? {literal(group[0].name + ' ')} : '')"

        parts = [Variable(f"pins{n}", " + ".join(chunk)) for n, chunk in enumerate(chunks(map(line, groups)), 1)]
        yield from parts
        joined = " + ".join(f"variables.{part.name}" for part in parts) or "''"
        note = "// The PinPolicy that matches. If some conflict, this has several names, and so is in no table below."
        yield Variable("pin", f"{note}\n({joined}).trim()")

    def _condition(self, rule: Pool | PinPolicy, matcher: Matcher) -> str:
        try:
            return all_of(self._conditions(matcher))
        except UntranslatableError as error:
            message = f"admission can't evaluate this matcher exactly: {error}"
            self.problems.append(Problem(matcher.location, message, type(rule).__name__, rule.name))
            return "false"

    def _conditions(self, matcher: Matcher) -> Iterator[str]:
        if matcher.services:
            raise UntranslatableError("it can't look up a Service; write the Service's selector as a labelSelector")
        if matcher.home:
            yield f"variables.home == {literal(matcher.home)}"
        if matcher.namespaces:
            yield in_namespaces(matcher.namespaces)
        yield from _selects("annotations", Selector.from_labels(matcher.annotations))
        yield from _selects("nodeSelector", Selector.from_labels(matcher.node_selector))
        yield from _selects("labels", matcher.label_selector)
        yield from _selects("namespaceLabels", matcher.namespace_selector)
        if matcher.scheduler_name:
            yield f"object.spec.schedulerName == {literal(matcher.scheduler_name)}"
        if matcher.workloads:
            yield any_of(map(self._is_controlled_by, matcher.workloads))
        if matcher.where:
            yield self._where(matcher.where)

    def _is_controlled_by(self, workload: ObjectName) -> str:
        if (kind := self._resolve(workload.type)) is None:
            raise UntranslatableError(f'with no cluster we can\'t tell what "{workload.type}" is; use a labelSelector')
        entry = workload_kind(kind)
        if entry.controls_pods_itself:
            return f"variables.controller == {literal('/'.join((*kind, workload.name)))}"
        if entry.child == REPLICA_SET and len(workload.name) <= _LONGEST_NAME_IN_A_CHILD:
            revision = f"variables.labels[?{literal(entry.revision_label)}].orValue('?')"
            return f"variables.controller == {literal('/'.join((*REPLICA_SET, workload.name)) + '-')} + {revision}"
        raise UntranslatableError(
            f"a pod does not show that it belongs to {workload}; give its template a label, and use a labelSelector"
        )

    def _where(self, expression: Expression) -> str:
        """Returns the expression's CEL if it is small and only one pool has it, and otherwise a variable that holds it.

        The server limits the cost of each variable, but takes longer to look one up than to evaluate a small test.
        """
        if expression.text not in self._expressions:
            translation = self._translated(expression)
            is_small = translation.cost <= _COSTLIEST_IN_PLACE and len(translation.cel) <= _LONGEST_IN_PLACE
            if is_small and expression.text in self._of_one_pool:
                return translation.cel
            name = f"where{len(self._expressions) + 1}"
            self._expressions[expression.text] = Variable(name, f"{comment(expression.text)}\n{translation.cel}")
        return f"variables.{self._expressions[expression.text].name}"

    def _translated(self, expression: Expression) -> Translation:
        """Translates the expression, and adds its cost to that of the policy."""
        try:
            translation = Translation(expression, self._tolerations)
        except UntranslatableError as error:
            raise UntranslatableError(f"in its where, {error}") from None
        if translation.cost > COST_OF_ONE_EXPRESSION or self._cost + translation.cost > COST_OF_ALL_EXPRESSIONS:
            raise UntranslatableError("its where could pass CEL's cost limit on a large pod; use a labelSelector")
        self._cost += translation.cost
        return translation


def _expressions_of_one_pool(rules: RuleSet) -> set[str]:
    """Returns each `where` that one matcher of a Pool has and no other matcher, so that it is evaluated once.

    Those of PinPolicies are left out, since one variable may have any number of their matchers.
    """
    of_pools = Counter(each.where.text for pool in rules.pools.values() for each in pool.pods if each.where)
    of_pins = {each.where.text for pin in rules.pins for each in pin.pods if each.where}
    return {text for text, count in of_pools.items() if count == 1} - of_pins


def _cited(rule: Pool | PinPolicy, matcher: Matcher) -> str:
    return comment(f"{matcher.location}: {type(rule).__name__} {rule.name}: {matcher_text(matcher)}")


def _selects(variable: str, selector: Selector | None) -> Iterator[str]:
    return (_meets(f"variables.{variable}", each) for each in (selector.requirements if selector else ()))


def _meets(labels: str, requirement: Requirement) -> str:
    key = literal(requirement.key)
    condition = f"{key} in {labels}"
    if requirement.values:
        condition += " && " + is_among(f"{labels}[{key}]", sorted(set(requirement.values)))
    return condition if requirement.operator in ("In", "Exists") else f"!({condition})"
