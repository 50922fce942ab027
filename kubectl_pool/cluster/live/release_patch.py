"""Makes the one patch that lets a pod go from behind the gate.

The server lets a gated pod's required terms be narrowed, but none be added or changed. So the patch only appends.
"""

from collections.abc import Iterator, Sequence

import msgspec

from kubectl_pool.core.fields import DocumentPath, value_at
from kubectl_pool.core.objects import Pod, Toleration
from kubectl_pool.core.pods.node_affinity import NAME_FIELD, REQUIRED, is_empty, required_terms
from kubectl_pool.core.pods.state import gates_of
from kubectl_pool.core.selectors import Requirement
from kubectl_pool.model.pin_plan import Edit
from kubectl_pool.model.queue import GATE, RELEASED_ANNOTATION, Release
from kubectl_pool.model.queue_plan import Admission

_TERMS = ("spec", "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms")


def gate_path(pod: Pod) -> DocumentPath:
    return "spec", "schedulingGates", gates_of(pod).index(GATE)


def release_edits(admission: Admission, toleration: Toleration | None) -> Iterator[Edit]:
    pod, pool, node, requirements = admission
    record = Release(version=1, pool=pool, node=node, expressions=len(requirements))
    yield Edit(gate_path(pod), None)
    yield _added(pod, ("metadata", "annotations", RELEASED_ANNOTATION), msgspec.json.encode(record).decode())
    yield from _appended(pod, ("spec", "tolerations"), [toleration] if toleration else [])
    names = [Requirement(NAME_FIELD, "In", (node,))] if node else []
    more = {
        "matchExpressions": [each.expression() for each in requirements],
        "matchFields": [each.expression() for each in names],
    }
    terms = required_terms(pod["spec"].get("affinity"))
    if not terms and (names or requirements):
        yield _added(pod, _TERMS, [{key: value for key, value in more.items() if value}])
    for index, term in enumerate(terms):
        for key, items in () if is_empty(term) else more.items():
            yield from _appended(pod, (*_TERMS, index, key), items)


def _appended(pod: Pod, path: DocumentPath, items: Sequence[object]) -> list[Edit]:
    if value_at(pod, *path):
        return [Edit((*path, "-"), item) for item in items]
    return [Edit(path, items)] if items else []


def _added(pod: Pod, path: DocumentPath, value: object) -> Edit:
    """Returns the edit that sets the value, and makes each mapping above it that the pod lacks."""
    while value_at(pod, *path[:-1]) is None:
        path, value = path[:-1], {path[-1]: value}
    return Edit(path, value)
