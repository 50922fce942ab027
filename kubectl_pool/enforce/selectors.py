"""The CEL that compares a pod's own selectors with the nodes that it may use. It is the same for any rules.

`engine/admission/decisions.py` makes the same decisions in Python, and the tests compare the two on a real server.
"""

from collections.abc import Iterator, Sequence

from kubectl_pool.core.pods.node_affinity import REQUIRED
from kubectl_pool.enforce.cel import Variable, literal
from kubectl_pool.enforce.limits import COST_OF_A_LOOKUP, COST_OF_ONE_EXPRESSION, MOST_REQUIREMENTS, MOST_TERMS
from kubectl_pool.enforce.tables import decoded

EXPRESSIONS, FIELDS = "t.?matchExpressions.orValue([])", "t.?matchFields.orValue([])"
IS_EMPTY = "!has(t.matchExpressions) && !has(t.matchFields)"


def terms_of(pod: str) -> str:
    return f"{pod}.spec.?affinity.?nodeAffinity.?{REQUIRED}.?nodeSelectorTerms"


def can_all_hold(requirements: str) -> str:
    """Returns the condition that some node's labels could meet all the requirements. Gt and Lt count as Exists."""
    return f"""[{requirements}].all(both, both.all(r, r.operator == 'In'
    ? r.values.exists(v, both.all(o, o.key != r.key || (o.operator == 'In' ? v in o.values :
        o.operator == 'NotIn' ? !(v in o.values) : o.operator != 'DoesNotExist')))
    : r.operator != 'DoesNotExist' || both.all(o, o.key != r.key || o.operator in ['NotIn', 'DoesNotExist'])))"""


def can_afford_to_combine(terms: str, label_keys: Sequence[str]) -> str:
    """Returns the condition that `can_all_hold` stays within the cost limit for each own term with each of these."""
    step = 25 + max(map(len, label_keys), default=0) // 10
    return f"""// An upper estimate of the cost, from the most requirements and the most values that a term has.
[[variables.ownSize[0] + {_most(terms, "size(t)")},
  variables.ownSize[1] + {_most(terms, _VALUES)}]].all(most,
  size(variables.own) * size({terms}) * (most[0] + most[1] + 3) * ({step} * most[0] + 2 * variables.ownSize[1])
    <= {COST_OF_ONE_EXPRESSION})"""


_VALUES = "t.map(r, size(r.?values.orValue([]))).sum()"


def _most(terms: str, measure: str) -> str:
    return f"([0] + {terms}.map(t, {measure})).max()"


def selector_variables(label_keys: Sequence[str]) -> Iterator[Variable]:
    """Yields `keepsToLabels` and `keepsToNames`, which say that the pod can use no forbidden node, and their parts.

    It also yields `hasNoNode`, which says that the pod can use no allowed one.
    """
    yield Variable("allowed", decoded("variables.nodeRule[?'allowed'].orValue([])"))
    yield Variable("forbidden", decoded("variables.nodeRule[?'forbidden'].orValue([])"))
    note = "// The labels of nodes that decide who may use them."
    yield Variable("labelKeys", f"{note}\n{literal(dict.fromkeys(label_keys, True))}")
    yield Variable("terms", f"{terms_of('object')}.orValue([])")
    yield Variable(
        "isSmall",
        f"""size(variables.terms) <= {MOST_TERMS} &&
variables.terms.map(t, size({EXPRESSIONS}) + size({FIELDS})).sum() <= {MOST_REQUIREMENTS}""",
    )
    yield Variable(
        "selected",
        """variables.labelKeys.filter(key, key in variables.nodeSelector)
  .map(key, {'key': dyn(key), 'operator': dyn('In'), 'values': dyn([variables.nodeSelector[key]])})""",
    )
    yield Variable(
        "own",
        f"""// What each of the pod's terms demands of those labels. An empty term matches no node.
size(variables.terms) == 0 ? [dyn(variables.selected)] : variables.terms.filter(t, !({IS_EMPTY}))
  .map(t, dyn({EXPRESSIONS}.filter(r, r.key in variables.labelKeys) + variables.selected))""",
    )
    yield Variable("ownSize", f"[{_most('variables.own', 'size(t)')},\n {_most('variables.own', _VALUES)}]")
    yield Variable("hasOpenTerm", "variables.own.exists(t, size(t) == 0)")
    yield Variable(
        "unproven",
        f"""// The pod's terms, less those that have an allowed term word for word, if we can afford to look.
variables.own.map(t, size(t) + {COST_OF_A_LOOKUP}).sum() *
variables.allowed.map(a, size(a) + 1).sum() > {COST_OF_ONE_EXPRESSION}
  ? variables.own : variables.own.filter(t, !variables.allowed.exists(a, a.all(r, r in t)))""",
    )
    yield Variable("canCombineWithForbidden", can_afford_to_combine("variables.forbidden", label_keys))
    yield Variable(
        "keepsToLabels",
        f"""size(variables.nodeRule) == 0 ||
size(variables.allowed) > 0 && variables.isSmall && !variables.hasOpenTerm && (
  size(variables.unproven) == 0 || variables.canCombineWithForbidden &&
  !variables.unproven.exists(t, variables.forbidden.exists(f, {can_all_hold("t + f")})))""",
    )
    yield Variable(
        "keepsToNames",
        f"""size(variables.pinnedNodes) == 0 || variables.isSmall && size(variables.terms) > 0 &&
variables.terms.all(t, {IS_EMPTY} ||
  {FIELDS}.exists(r, r.operator == 'In' && r.values[0] in variables.pinnedNodes))""",
    )
    yield Variable("canCombineWithAllowed", can_afford_to_combine("variables.allowed", label_keys))
    yield Variable(
        "usable",
        f"""// The allowed terms that the pod's own selectors do not contradict.
variables.hasOpenTerm || !variables.canCombineWithAllowed ? variables.allowed :
variables.allowed.filter(a, variables.own.exists(t, {can_all_hold("t + a")}))""",
    )
    yield Variable(
        "hasNoNode",
        f"""variables.isSmall && (!variables.keepsToLabels && size(variables.usable) == 0 ||
  !variables.keepsToNames && size(variables.terms) > 0 && variables.terms.all(t, {FIELDS}.exists(r,
    r.operator == 'In' ? !(r.values[0] in variables.pinnedNodes) : r.values == variables.pinnedNodes)))""",
    )
