"""Makes a stand-in for a node that an autoscaler would add, so that the filters can judge a pod against it."""

from collections.abc import Sequence
from itertools import chain, product

from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.nodes.new import NewNodes
from kubectl_pool.core.objects import ResourceList
from kubectl_pool.core.pods.node_affinity import required_terms, requirements_of
from kubectl_pool.core.selectors import Requirement, Selector
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.resources.counts import may_be_device

_PLENTY = "1Ei"


def stand_in(new: NewNodes, pool_terms: Sequence[tuple[Requirement, ...]], fit: Fit) -> NodeInfo:
    """Returns an empty node of the pool that suits the pod as well as the description allows.

    Where the description leaves a label or a size open, the node gets what the pod needs, as it would.
    """
    spec = fit.pod["spec"]
    selector = Selector.from_labels(spec.get("nodeSelector", {})).requirements
    affinities = filter(None, [required_terms(spec.get("affinity")), *fit.volumes.node_affinities()])
    choices = product(pool_terms, *([requirements_of(term) for term in terms] for terms in affinities))
    wishes = ((*selector, *(each for term in choice for each in term)) for choice in choices)
    labels = next(filter(None, map(new.labels_meeting, chain(wishes, pool_terms))))
    left_open = [name for name in fit.resources.needs if not may_be_device(name) or not new.allocatable]
    allocatable: ResourceList = {**dict.fromkeys(left_open, _PLENTY), **new.allocatable}
    return NodeInfo(
        {
            "metadata": {"name": f"a new node of {new.source}", "labels": labels},
            "spec": {"taints": list(new.taints)},
            "status": {"allocatable": allocatable},
        }
    )
