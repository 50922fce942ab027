"""The CEL that adds to a pod what the rules want it to have. It is the same for any rules, but for a few sizes."""

from collections.abc import Iterator, Sequence

from kubectl_pool.core.node_affinity import NAME_FIELD, PREFERRED, REQUIRED
from kubectl_pool.enforce.cel import Variable, literal
from kubectl_pool.enforce.limits import MOST_TERMS
from kubectl_pool.enforce.probe import IS_PROBE
from kubectl_pool.enforce.selectors import (
    EXPRESSIONS,
    FIELDS,
    IS_EMPTY,
    can_afford_to_combine,
    can_all_hold,
    terms_of,
)
from kubectl_pool.enforce.tables import decoded
from kubectl_pool.engine.pin_spec.spec import PREFERENCE_WEIGHT
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION, NO_NODE_LABEL

_ANNOTATION = literal(ADDITIONS_ANNOTATION)
_NO_NODE = f"[[{{'key': dyn({literal(NO_NODE_LABEL)}), 'operator': dyn('Exists')}}]]"
_NAMED = f"[{{'key': dyn({literal(NAME_FIELD)}), 'operator': dyn('In'), 'values': dyn([name])}}]"
_NODE_AFFINITY = "/spec/affinity/nodeAffinity"

MATCH_CONDITIONS = (
    Variable(
        "is-new-or-applied-again",
        f"""request.operation == 'CREATE' ? !has(object.spec.nodeName) :
{_ANNOTATION} in oldObject.metadata.?annotations.orValue({{}}) &&
(object.spec.?affinity != oldObject.spec.?affinity || object.spec.?tolerations != oldObject.spec.?tolerations)""",
    ),
    Variable(
        "has-valid-terms",
        f"""// The server refuses a required affinity with no terms, and our additions must not hide that mistake.
{terms_of("object")}
  .optMap(terms, terms != null && size(terms) > 0).orValue(true)""",
    ),
)


def mutation_variables(label_keys: Sequence[str], most_terms: int, most_names: int) -> Iterator[Variable]:
    """Yields what `mutation` needs. The numbers are the most terms and nodes that any row of the tables has."""
    yield from _required_terms(label_keys, most_terms, most_names)
    yield from _tolerations_and_preferences()
    yield _RECORD
    yield from _losses_in_an_update()


def _required_terms(label_keys: Sequence[str], most_terms: int, most_names: int) -> Iterator[Variable]:
    yield Variable("canCombineWithAllowed", can_afford_to_combine("variables.allowed", label_keys))
    yield Variable(
        "usable",
        f"""// The allowed terms that the pod's own selectors do not contradict.
variables.hasOpenTerm || !variables.canCombineWithAllowed ? variables.allowed :
variables.allowed.filter(a, variables.own.exists(t, {can_all_hold("t + a")}))""",
    )
    yield Variable(
        "rulesOutNames",
        f"""!variables.keepsToNames && size(variables.terms) > 0 && variables.terms.all(t, {FIELDS}.exists(r,
  r.operator == 'In' ? !(r.values[0] in variables.pinnedNodes) : r.values == variables.pinnedNodes))""",
    )
    yield Variable("names", "variables.keepsToNames || variables.rulesOutNames ? [] : variables.pinnedNodes")
    yield Variable(
        "labelTerms",
        f"""variables.rulesOutNames || !variables.keepsToLabels && size(variables.usable) == 0
  ? {_NO_NODE} : variables.keepsToLabels ? [] : variables.usable""",
    )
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
variables.terms.map(t, {IS_EMPTY} ? {{}} :
  {{'matchExpressions': dyn({EXPRESSIONS}), 'matchFields': dyn({FIELDS})}})""",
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
    yield Variable("newTolerations", "variables.pinTolerations.filter(t, !(t in variables.tolerations))")
    yield Variable("preferences", f"object.spec.?affinity.?nodeAffinity.?{PREFERRED}.orValue([])")
    yield Variable(
        "newPreferences",
        f"""({decoded("variables.preferredTerms")}.map(a, dyn({{'matchExpressions': a}})) +
 variables.preferredNodes.map(name, dyn({{'matchFields': {_NAMED}}})))
  .map(t, {{'weight': dyn({PREFERENCE_WEIGHT}), 'preference': t}}).filter(p, !(p in variables.preferences))""",
    )


# The message for a pod with no node reads the home and the PinPolicy by their place, so they must stay first.
_RECORD = Variable(
    "record",
    f"""// Where the additions are, so that kubectl pool can tell them from the pod's own.
'{{"version":1,"home":"' + variables.home + '","pinPolicy":"' + variables.pin + '","ownTerms":[' +
(!variables.changesTerms ? '],"addedToTerms":[0,0' :
  variables.terms.map(t, '[' + string(size({EXPRESSIONS})) + ',' +
    string(size({FIELDS})) + ']').join(',') + '],"addedToTerms":[' +
  string(size(variables.labelTerms[?0].orValue([]))) + (size(variables.names) == 0 ? ',0' : ',1')) +
'],"tolerations":[' + string(size(variables.tolerations)) + ',' + string(size(variables.newTolerations)) +
'],"preferences":[' + string(size(variables.preferences)) + ',' + string(size(variables.newPreferences)) + ']}}'""",
)


def _losses_in_an_update() -> Iterator[Variable]:
    yield Variable(
        "lostTolerations",
        """oldObject.spec.?tolerations.orValue([])
  .filter(t, t in variables.tolerationsOfAllPins && !(t in variables.tolerations))""",
    )
    yield Variable(
        "hasLostAffinity",
        f"""// A pod with scheduling gates may really narrow its affinity.
!has(oldObject.spec.schedulingGates) && variables.isSmall && has(object.spec.affinity) &&
oldObject.spec.?affinity.?nodeAffinity.hasValue() &&
variables.preferences.all(p, p in oldObject.spec.affinity.nodeAffinity.?{PREFERRED}.orValue([])) &&
variables.terms.all(t, {terms_of("oldObject")}
  .orValue([]).exists(old, sets.contains(old.?matchExpressions.orValue([]), {EXPRESSIONS}) &&
    sets.contains(old.?matchFields.orValue([]), {FIELDS})))""",
    )


def mutation() -> str:
    """Returns the expression whose value is the JSON Patch. The server allows no patch in a variable."""
    changes_affinity = "(variables.changesTerms || size(variables.newPreferences) > 0)"
    steps = [
        _add(f"{changes_affinity} && !has(object.spec.affinity)", "/spec/affinity", "{}"),
        _add(f"{changes_affinity} && !object.spec.?affinity.?nodeAffinity.hasValue()", _NODE_AFFINITY, "{}"),
        _add("variables.changesTerms", f"{_NODE_AFFINITY}/{REQUIRED}", "{'nodeSelectorTerms': variables.newTerms}"),
        _add(
            "size(variables.newPreferences) > 0",
            f"{_NODE_AFFINITY}/{PREFERRED}",
            "variables.preferences + variables.newPreferences",
        ),
        _add(
            "size(variables.newTolerations) > 0",
            "/spec/tolerations",
            "variables.tolerations + variables.newTolerations",
        ),
        _add("!has(object.metadata.annotations)", "/metadata/annotations", "{}"),
        _add("true", f"/metadata/annotations/{ADDITIONS_ANNOTATION.replace('/', '~1')}", "variables.record"),
    ]
    is_changed = f"{changes_affinity} || size(variables.newTolerations) > 0 ||\n  {IS_PROBE}"
    restoring = [
        _add("variables.hasLostAffinity", _NODE_AFFINITY, "oldObject.spec.affinity.nodeAffinity"),
        _add(
            "size(variables.lostTolerations) > 0",
            "/spec/tolerations",
            "variables.tolerations + variables.lostTolerations",
        ),
    ]
    return "\n".join(
        [
            "// Applying a Pod's manifest again takes our additions out, which the server refuses. They are put back.",
            "request.operation == 'UPDATE' ?",
            " +\n".join(restoring) + " :",
            f"!({is_changed}) ? [] :",
            " +\n".join(steps),
        ]
    )


def _add(condition: str, path: str, value: str) -> str:
    patch = f"[JSONPatch{{op: 'add', path: {literal(path)}, value: {value}}}]"
    return patch if condition == "true" else f"({condition}\n  ? {patch} : [])"
