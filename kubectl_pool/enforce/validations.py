"""What the validating policy checks, and what it tells the pod's author.

The server evaluates a message for every pod, even one that passes, and with variables of its own. So the messages for
pods that have been mutated read only the pod, and do not find its home once more.
"""

from collections.abc import Iterator

from kubectl_pool.core.objects import Json
from kubectl_pool.enforce.cel import Variable, literal
from kubectl_pool.enforce.limits import MOST_REQUIREMENTS, MOST_TERMS
from kubectl_pool.enforce.probe import ANSWER, IS_PROBE
from kubectl_pool.enforce.selectors import EXPRESSIONS
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION, NO_NODE_LABEL

_SEE = "see: kubectl pool check -f MANIFEST"
_KEEPS_TO_ITS_NODES = "variables.keepsToLabels && variables.keepsToNames"

VALIDATION_VARIABLES = (
    Variable("isProbe", IS_PROBE),
    Variable(
        "hasNoNode",
        f"""variables.isSmall && size(variables.terms) > 0 &&
variables.terms.exists(t, {EXPRESSIONS}.exists(r, r.key == {literal(NO_NODE_LABEL)}))""",
    ),
)


def validations(*, mutate: bool) -> Iterator[Json]:
    yield _validation("!variables.isProbe", messageExpression=ANSWER)
    yield _validation(
        "!has(object.spec.nodeName) || size(variables.nodeRule) == 0 && size(variables.pinnedNodes) == 0",
        message="the pool rules keep this pod to some of the nodes, and nodeName would skip that; "
        "choose its node with node affinity instead",
    )
    if not mutate:
        yield _validation(f"has(object.spec.nodeName) || {_KEEPS_TO_ITS_NODES}", messageExpression=_UNCONFINED)
        return
    yield _validation("!variables.hasNoNode", messageExpression=_HOPELESS)
    yield _validation(
        f"has(object.spec.nodeName) || variables.hasNoNode || {_KEEPS_TO_ITS_NODES}",
        message="this pod could land on nodes that the pool rules forbid it, because the mutating policy kubectl-pool "
        "did not confine it: either that policy does not run, or a webhook has changed the pod since, or the pod has "
        "too many affinity terms",
    )


def _validation(expression: str, **message: str) -> Json:
    return {"expression": expression, **message, "reason": "Forbidden"}


# CEL can't parse JSON. Split at its quotes, the record has the home as its part 5 and the PinPolicy as its part 9.
_HOPELESS = f"""'the pool rules allow this pod no node: its own nodeSelector or affinity rules out all that ' +
[variables.annotations[?{literal(ADDITIONS_ANNOTATION)}].orValue('').split('"')].map(record,
  (record[?5].orValue('') == '' ? 'a pod with no home may use' : 'its home, pool "' + record[5] + '", may use') +
  (record[?9].orValue('') == '' ? '' : ' under PinPolicy "' + record[9] + '", or lending forbids that pin'))[0] +
'; {_SEE}'"""

_UNCONFINED = f"""{_KEEPS_TO_ITS_NODES} ? 'it keeps to its nodes' :
!variables.isSmall ? 'the pool rules check no pod whose node affinity has over {MOST_TERMS} terms ' +
  'or {MOST_REQUIREMENTS} requirements' :
(variables.home == '' ? 'this pod has no home' : 'the home of this pod is pool "' + variables.home + '"') +
(variables.pin == '' || variables.pin.contains(' ') ? '' : ' and it matches PinPolicy "' + variables.pin + '"') +
(variables.keepsToNames && variables.allowed[0][0].key == {literal(NO_NODE_LABEL)} ? ', which leaves it no node' :
  ', but it could land on nodes that the pool rules forbid it; pin its workload to a pool, or require ' + [
    !variables.keepsToNames ? 'metadata.name In (' + variables.pinnedNodes[0] + ')' :
    variables.allowed[0].map(r, r.key + ' ' + r.operator +
      r.?values.optMap(v, ' (' + v.join(',') + ')').orValue('')).join(', ')
  ].map(text, size(text) > 300 ? text.substring(0, 300) + '...' : text)[0] + ' in its node affinity') +
'; {_SEE}'"""
