"""What the validating policy checks, and what it tells the pod's author.

The server evaluates a message for every pod, even one that passes, and with variables of its own. So the messages for
pods that have been mutated read only the pod, and do not find its home once more.
"""

from collections.abc import Iterator

from kubectl_pool.core.objects import Json
from kubectl_pool.enforce.cel import Variable, literal
from kubectl_pool.enforce.gate import has_gate
from kubectl_pool.enforce.limits import MOST_REQUIREMENTS, MOST_TERMS
from kubectl_pool.enforce.probe import IS_PROBE, answer
from kubectl_pool.model.enforcement import ADDITIONS_ANNOTATION
from kubectl_pool.model.queue import ADMIT_GROUP, ADMIT_RESOURCE, ADMIT_VERB, GATE

_SEE = "see: kubectl pool check -f MANIFEST"
_KEEPS_TO_ITS_NODES = "variables.keepsToLabels && variables.keepsToNames"

IS_NEW_OR_LEAVES_ITS_QUEUE = Variable(
    "is-new-or-leaves-its-queue",
    f"""// The only update that is looked at is the removal of the gate by someone who may not admit pods.
request.operation == 'CREATE' ||
{has_gate("oldObject")} &&
!{has_gate("object")} &&
!authorizer.group({literal(ADMIT_GROUP)}).resource({literal(ADMIT_RESOURCE)}).check({literal(ADMIT_VERB)}).allowed()""",
)


def validation_variables(fingerprint: str) -> Iterator[Variable]:
    yield Variable("isProbe", IS_PROBE)
    yield Variable("record", f"variables.annotations[?{literal(ADDITIONS_ANNOTATION)}].orValue('')")
    note = "// Whether the pod has passed the mutating policy that was compiled together with this one."
    yield Variable("isMutated", f"{note}\nvariables.record.contains({literal(fingerprint)})")


def validations(fingerprint: str, *, mutate: bool, gates: bool) -> Iterator[Json]:
    """With `mutate`, no pod is objected to because the mutating policy is missing, is ignored, or is an older one.

    `gates` says whether the rules have a queue, in which case the policy also sees some updates.
    """
    if not gates:
        yield from _of_placement(fingerprint, mutate=mutate)
        return
    for each in (*_of_placement(fingerprint, mutate=mutate), *_of_gate(mutate=mutate)):
        yield each | {"expression": f"request.operation == 'UPDATE' || {each['expression']}"}
    yield _validation(
        "request.operation != 'UPDATE'",
        message=f"this pod waits for its turn, and removing the scheduling gate {GATE} takes the cluster-wide right to "
        f"{ADMIT_VERB} {ADMIT_RESOURCE}.{ADMIT_GROUP}; see: kubectl pool queue",
    )


def _of_gate(*, mutate: bool) -> Iterator[Json]:
    skips_none = "size(variables.skippedQueues) == 0"
    yield _validation(
        f"!has(object.spec.nodeName) || {skips_none}",
        message="this pod asks for a resource that a pool queues, and nodeName would skip the queue; "
        "choose its node with node affinity instead",
    )
    if not mutate:
        yield _validation(f"has(object.spec.nodeName) || {skips_none}", messageExpression=_UNGATED)
        return
    # The mutating policy saw fewer terms, and so may have been able to tell that the pod needs no gate.
    yield _validation(
        f"has(object.spec.nodeName) || !variables.isMutated || {skips_none} || !variables.canJudgeSelectors",
        message=f"this pod would skip a pool's queue, since it lacks the scheduling gate {GATE}: "
        "a webhook has changed it since it passed the mutating policy kubectl-pool",
    )


def _of_placement(fingerprint: str, *, mutate: bool) -> Iterator[Json]:
    is_as_compiled = "variables.isMutated" if mutate else "variables.record == ''"
    yield _validation("!variables.isProbe", messageExpression=answer(is_as_compiled, fingerprint))
    yield _validation(
        "!has(object.spec.nodeName) || size(variables.nodeRule) == 0 && size(variables.pinnedNodes) == 0",
        message="the pool rules keep this pod to some of the nodes, and nodeName would skip that; "
        "choose its node with node affinity instead",
    )
    if not mutate:
        yield _validation(f"has(object.spec.nodeName) || {_KEEPS_TO_ITS_NODES}", messageExpression=_UNCONFINED)
        return
    yield _validation(
        "has(object.spec.nodeName) || variables.record != '' || !variables.hasNoNode", messageExpression=_NO_NODE
    )
    yield _validation(
        f"has(object.spec.nodeName) || !variables.isMutated || {_KEEPS_TO_ITS_NODES}",
        message="this pod could land on nodes that the pool rules forbid it: either a webhook has changed it since the "
        "mutating policy kubectl-pool confined it, or it has too many affinity terms",
    )


def _validation(expression: str, **message: str) -> Json:
    return {"expression": expression, **message, "reason": "Forbidden"}


_UNGATED = f"""size(variables.skippedQueues) == 0 ? 'it skips no queue' :
'this pod would skip the queue of pool "' + string(variables.skippedQueues[0].pool) +
'"; add schedulingGates: [{{name: {GATE}}}] to its spec; {_SEE}'"""

_NO_NODE = f"""variables.record != '' ? 'it has been mutated' :
'the pool rules allow this pod no node: its own nodeSelector or affinity rules out all that ' +
(variables.home == '' ? 'a pod with no home may use' : 'its home, pool "' + variables.home + '", may use') +
(variables.pin == '' ? '' : ' under PinPolicy "' + variables.pin + '", or lending forbids that pin') +
'; {_SEE}'"""

_UNCONFINED = f"""{_KEEPS_TO_ITS_NODES} ? 'it keeps to its nodes' :
!variables.isSmall ? 'the pool rules check no pod whose node affinity has over {MOST_TERMS} terms ' +
  'or {MOST_REQUIREMENTS} requirements' :
(variables.home == '' ? 'this pod has no home' : 'the home of this pod is pool "' + variables.home + '"') +
(variables.pin == '' || variables.pin.contains(' ') ? '' : ' and it matches PinPolicy "' + variables.pin + '"') +
(variables.keepsToNames && size(variables.allowed) == 0 ? ', which leaves it no node' :
  ', but it could land on nodes that the pool rules forbid it; pin its workload to a pool, or require ' + [
    !variables.keepsToNames ? 'metadata.name In (' + variables.pinnedNodes[0] + ')' :
    variables.allowed[0].map(r, r.key + ' ' + r.operator +
      r.?values.optMap(v, ' (' + v.join(',') + ')').orValue('')).join(', ')
  ].map(text, size(text) > 300 ? text.substring(0, 300) + '...' : text)[0] + ' in its node affinity') +
'; {_SEE}'"""
