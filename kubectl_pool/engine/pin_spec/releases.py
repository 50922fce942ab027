"""What letting a pod go from behind the gate adds to its spec, and how to take that out again."""

from kubectl_pool.core.objects import NodeSelectorTerm, Pod, PodSpec
from kubectl_pool.core.pods.node_affinity import is_empty, required_terms
from kubectl_pool.engine.pin_spec.spec import TOLERATIONS, with_list, with_selectors
from kubectl_pool.model.hold import HOLD_KEY
from kubectl_pool.model.queue import release_of


def spec_before_release(pod: Pod) -> PodSpec:
    """Returns the pod's spec without what steered it to its place, which no other pod of its workload will have."""
    spec = pod.get("spec", {})
    if (release := release_of(pod)) is None:
        return spec

    def own_part(term: NodeSelectorTerm) -> NodeSelectorTerm:
        expressions, fields = term.get("matchExpressions", []), term.get("matchFields", [])
        own = NodeSelectorTerm(
            matchExpressions=expressions[: len(expressions) - release.expressions],
            matchFields=fields[: len(fields) - bool(release.node)],
        )
        return {key: value for key, value in own.items() if value}  # type: ignore[return-value]

    terms = list(map(own_part, required_terms(spec.get("affinity"))))
    spec = with_selectors(spec, spec.get("nodeSelector", {}), [] if all(map(is_empty, terms)) else terms)
    return with_list(spec, TOLERATIONS, [t for t in spec.get("tolerations", ()) if t.get("key") != HOLD_KEY], ())
