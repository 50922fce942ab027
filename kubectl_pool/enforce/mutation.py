"""The CEL that adds to a pod what the rules want it to have. Only a few sizes and the gate depend on the rules.

From Kubernetes 1.37 on, a patch that holds a list or a mapping of the pod itself fails, and is dropped in silence. So
the patch appends to the pod's lists where it can, and otherwise builds its values anew from strings and numbers.
"""

from collections.abc import Iterator

from kubectl_pool.core.pods.node_affinity import NAME_FIELD, PREFERRED, REQUIRED
from kubectl_pool.enforce.cel import Variable, literal
from kubectl_pool.enforce.gate import has_gate
from kubectl_pool.enforce.limits import MOST_TERMS
from kubectl_pool.enforce.probe import ADDED_TO_A_PROBE, IS_PROBE
from kubectl_pool.enforce.selectors import EXPRESSIONS, FIELDS, IS_EMPTY, terms_of
from kubectl_pool.enforce.tables import decoded
from kubectl_pool.engine.pin_spec.spec import PREFERENCE_WEIGHT
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION
from kubectl_pool.model.queue import GATE, RELEASED_ANNOTATION

_ANNOTATION = literal(ADDITIONS_ANNOTATION)
_ANNOTATION_PATH = f"/metadata/annotations/{ADDITIONS_ANNOTATION.replace('/', '~1')}"
_NAMED = f"[{{'key': dyn({literal(NAME_FIELD)}), 'operator': dyn('In'), 'values': dyn([name])}}]"
_NODE_AFFINITY = "/spec/affinity/nodeAffinity"
_NOTHING_ADDED = literal(r'"addedToTerms":.0,0.,"tolerations":.[0-9]+,0.,"preferences":.[0-9]+,0.')
_GATES = "/spec/schedulingGates"
_WAS_RELEASED = f"oldObject.metadata.?annotations[?{literal(RELEASED_ANNOTATION)}].hasValue()"
_IS_GATED_AGAIN = f"{_WAS_RELEASED} &&\n{has_gate('object')} &&\n!{has_gate('oldObject')}"


def match_conditions(*, gates: bool) -> Iterator[Variable]:
    """`gates` says, here and below, whether the rules have a queue."""
    has_additions = (
        f"oldObject.metadata.?annotations[?{_ANNOTATION}]"
        f".optMap(record, !record.matches({_NOTHING_ADDED})).orValue(false)"
    )
    if gates:
        has_additions = f"({has_additions} ||\n{_WAS_RELEASED})"
    yield Variable(
        "is-new-or-applied-again",
        f"""request.operation == 'CREATE' ? !has(object.spec.nodeName) :
(object.spec.?affinity != oldObject.spec.?affinity || object.spec.?tolerations != oldObject.spec.?tolerations) &&
{has_additions}"""
        + (f" ||\n{_IS_GATED_AGAIN}" if gates else ""),
    )
    yield Variable(
        "has-valid-terms",
        f"""// The server refuses a required affinity with no terms, and our additions must not hide that mistake.
{terms_of("object")}
  .optMap(terms, terms != null && size(terms) > 0).orValue(true)""",
    )


def mutation_variables(fingerprint: str, most_terms: int, most_names: int, *, gates: bool) -> Iterator[Variable]:
    """Yields what `mutation` needs. The numbers are the most terms and nodes that any row of the tables has."""
    yield Variable("isProbe", IS_PROBE)
    yield from _required_terms(most_terms, most_names)
    yield from _tolerations_and_preferences()
    yield _record(fingerprint)
    yield from _losses_in_an_update(gates=gates)
    if gates:
        yield Variable("gates", "object.spec.?schedulingGates.orValue([]).map(g, g.name)")
        yield _wanted("newGates", f"size(variables.skippedQueues) == 0 ? [] : {literal([{'name': GATE}])}")


def _wanted(name: str, of_real_pods: str) -> Variable:
    """Returns a list of additions. A probe gets one of each kind, so that it takes every path that a real pod can."""
    return Variable(name, f"variables.isProbe ? dyn({literal(ADDED_TO_A_PROBE[name])}) : dyn(\n{of_real_pods})")


def _rebuilt(requirements: str) -> str:
    """Returns a list of the pod's requirements as values that a patch can hold."""
    values = "r.?values.orValue([]).map(v, v)"
    return f"{requirements}.map(r,\n    {{'key': dyn(r.key), 'operator': dyn(r.operator), 'values': dyn({values})}})"


_REBUILT_TERM = f"""{IS_EMPTY} ? {{}} : {{
  'matchExpressions': dyn({_rebuilt(EXPRESSIONS)}),
  'matchFields': dyn({_rebuilt(FIELDS)})}}"""


def _required_terms(most_terms: int, most_names: int) -> Iterator[Variable]:
    yield _wanted("names", "variables.keepsToNames ? [] : variables.pinnedNodes")
    yield _wanted("labelTerms", "variables.keepsToLabels ? [] : variables.usable")
    yield Variable(
        "changesTerms",
        f"""// A pod with too many terms is left as it is, for the validating policy to report.
variables.isSmall && size(variables.names) + size(variables.labelTerms) > 0 &&
size(variables.terms) * [size(variables.names), 1].max() * [size(variables.labelTerms), 1].max() <= {MOST_TERMS}""",
    )
    yield Variable(
        "start",
        f"""// Each of the pod's terms gets each name, and then each term of labels. An empty term stays empty.
size(variables.terms) == 0 ? [{{'matchExpressions': dyn([]), 'matchFields': dyn([])}}] :
variables.terms.map(t, {_REBUILT_TERM})""",
    )
    yield Variable(
        "withEachName",
        f"""variables.names.map(name, variables.start.map(t, size(t) == 0 ? t : {{
  'matchExpressions': t.matchExpressions,
  'matchFields': dyn(t.matchFields + {_NAMED})}}))""",
    )
    yield Variable("withNames", _flattened("variables.withEachName", most_names, "variables.start"))
    yield Variable(
        "withEachTerm",
        """variables.labelTerms.map(a, variables.withNames.map(t, size(t) == 0 ? t :
  {'matchExpressions': dyn(t.matchExpressions + a), 'matchFields': t.matchFields}))""",
    )
    yield Variable("newTerms", _flattened("variables.withEachTerm", most_terms, "variables.withNames"))


def _flattened(lists: str, most: int, if_none: str) -> str:
    """The server's CEL has no function that joins a list of lists."""
    others = (f"{lists}[?{index}].orValue([])" for index in range(1, most))
    return " +\n".join([f"{lists}[?0].orValue({if_none})", *others])


def _tolerations_and_preferences() -> Iterator[Variable]:
    yield Variable("tolerations", "object.spec.?tolerations.orValue([])")
    yield _wanted("newTolerations", "variables.pinTolerations.filter(t, !(t in variables.tolerations))")
    yield Variable("preferences", f"object.spec.?affinity.?nodeAffinity.?{PREFERRED}.orValue([])")
    yield _wanted(
        "newPreferences",
        f"""({decoded("variables.preferredTerms")}.map(a, dyn({{'matchExpressions': a}})) +
 variables.preferredNodes.map(name, dyn({{'matchFields': {_NAMED}}})))
  .map(t, {{'weight': dyn({PREFERENCE_WEIGHT}), 'preference': t}}).filter(p, !(p in variables.preferences))""",
    )


def _record(fingerprint: str) -> Variable:
    return Variable(
        "record",
        f"""// Where the additions are, so that kubectl pool can tell them from the pod's own.
'{{"version":1,"policy":"{fingerprint}","home":"' + variables.home + '","pinPolicy":"' + variables.pin +
'","ownTerms":[' +
(!variables.changesTerms ? '],"addedToTerms":[0,0' :
  variables.terms.map(t, '[' + string(size({EXPRESSIONS})) + ',' +
    string(size({FIELDS})) + ']').join(',') + '],"addedToTerms":[' +
  string(size(variables.labelTerms[?0].orValue([]))) + (size(variables.names) == 0 ? ',0' : ',1')) +
'],"tolerations":[' + string(size(variables.tolerations)) + ',' + string(size(variables.newTolerations)) +
'],"preferences":[' + string(size(variables.preferences)) + ',' + string(size(variables.newPreferences)) + ']}}'""",
    )


_REBUILT_TOLERATION = ", ".join(f"'{name}': t.?{name}.orValue('')" for name in ("key", "operator", "value", "effect"))
_LOST_IN_A_RELEASE = f""" +
// What was added when the pod was let go from its queue.
oldObject.spec.?tolerations.orValue([])
  .filter(t, t.?key.orValue('').startsWith('kubectl-pool/') && !(t in variables.tolerations))
  .map(t, dyn({{{_REBUILT_TOLERATION}}}))"""


def _requirements_in(terms: str) -> str:
    return f"{terms}.map(t, size({EXPRESSIONS}) + size({FIELDS})).sum()"


def _losses_in_an_update(*, gates: bool) -> Iterator[Variable]:
    is_no_narrowing = "!has(oldObject.spec.schedulingGates)"
    if gates:
        new, old = map(_requirements_in, ("variables.terms", f"{terms_of('oldObject')}.orValue([])"))
        is_no_narrowing = f"({is_no_narrowing} ||\n{new} <\n{old})"
    yield Variable(
        "lostTolerations",
        """variables.tolerationsOfAllPins
  .filter(t, t in oldObject.spec.?tolerations.orValue([]) && !(t in variables.tolerations))"""
        + (_LOST_IN_A_RELEASE if gates else ""),
    )
    yield Variable("oldTerms", f"{terms_of('oldObject')}.orValue([]).map(t, {_REBUILT_TERM})")
    yield Variable(
        "oldPreferences",
        f"""oldObject.spec.affinity.nodeAffinity.?{PREFERRED}.orValue([])
  .map(p, {{'weight': dyn(p.weight), 'preference': dyn([p.preference].map(t, {_REBUILT_TERM})[0])}})""",
    )
    yield Variable(
        "hasLostAffinity",
        f"""// A pod with scheduling gates may really narrow its affinity.
{is_no_narrowing} && variables.isSmall && has(object.spec.affinity) &&
oldObject.spec.?affinity.?nodeAffinity.hasValue() &&
variables.preferences.all(p, p in oldObject.spec.affinity.nodeAffinity.?{PREFERRED}.orValue([])) &&
variables.terms.all(t, {terms_of("oldObject")}
  .orValue([]).exists(old, sets.contains(old.?matchExpressions.orValue([]), {EXPRESSIONS}) &&
    sets.contains(old.?matchFields.orValue([]), {FIELDS})))""",
    )


def mutation(*, gates: bool) -> str:
    """Returns the expression whose value is the JSON Patch. The server allows no patch in a variable."""
    changes_affinity = "(variables.changesTerms || size(variables.newPreferences) > 0)"
    steps = [
        _add(f"{changes_affinity} && !has(object.spec.affinity)", "/spec/affinity", "{}"),
        _add(f"{changes_affinity} && !object.spec.?affinity.?nodeAffinity.hasValue()", _NODE_AFFINITY, "{}"),
        _add("variables.changesTerms", f"{_NODE_AFFINITY}/{REQUIRED}", "{'nodeSelectorTerms': variables.newTerms}"),
        _append("variables.preferences", f"{_NODE_AFFINITY}/{PREFERRED}", "variables.newPreferences"),
        _append("variables.tolerations", "/spec/tolerations", "variables.newTolerations"),
        _add("!has(object.metadata.annotations)", "/metadata/annotations", "{}"),
        _add("true", _ANNOTATION_PATH, "variables.record"),
    ]
    has_lost = "variables.hasLostAffinity"
    restoring = [
        _add(has_lost, _NODE_AFFINITY, "{}"),
        _add(
            f"{has_lost} && size(variables.oldTerms) > 0",
            f"{_NODE_AFFINITY}/{REQUIRED}",
            "{'nodeSelectorTerms': variables.oldTerms}",
        ),
        _add(has_lost, f"{_NODE_AFFINITY}/{PREFERRED}", "variables.oldPreferences"),
        _append("variables.tolerations", "/spec/tolerations", "variables.lostTolerations"),
    ]
    if gates:
        steps.append(_append("variables.gates", _GATES, "variables.newGates"))
        path = f"{literal(f'{_GATES}/')} + string(variables.gates.indexOf({literal(GATE)}))"
        note = "// A manifest that has the gate would put it back on a pod that has been let go."
        restoring.append(f"{note}\n({_IS_GATED_AGAIN}\n  ? [JSONPatch{{op: 'remove', path: {path}}}] : [])")
    return "\n".join(
        [
            "// Applying a Pod's manifest again takes our additions out, which the server refuses. They are put back.",
            "request.operation == 'UPDATE' ?",
            " +\n".join(restoring) + " :",
            "// A pod that may use no node is left as it is, but for a record that it has from another pod.",
            "!variables.isProbe && variables.hasNoNode ?",
            f"({_ANNOTATION} in variables.annotations",
            f"  ? [JSONPatch{{op: 'remove', path: {literal(_ANNOTATION_PATH)}}}] : []) :",
            " +\n".join(steps),
        ]
    )


def _append(present: str, path: str, items: str) -> str:
    """Returns the steps that add the items to the list at the path, which has the items `present` or is absent."""
    start = _add(f"size({items}) > 0 && size({present}) == 0", path, "[]")
    return f"{start} +\n{items}.map(item, JSONPatch{{op: 'add', path: {literal(f'{path}/-')}, value: item}})"


def _add(condition: str, path: str, value: str) -> str:
    patch = f"[JSONPatch{{op: 'add', path: {literal(path)}, value: {value}}}]"
    return patch if condition == "true" else f"({condition}\n  ? {patch} : [])"
