"""Tells whether nodes that an autoscaler adds to the target would let a rollout end."""

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.nodes.new import HOSTNAME_LABEL
from kubectl_pool.core.pods.affinity import affinity_terms
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.reasons import Cause, Reason
from kubectl_pool.engine.pin.rollout_simulation import RolloutSimulation
from kubectl_pool.engine.pin.target_checks import Target
from kubectl_pool.engine.workloads.update_strategy import partition_of


def why_growth_would_not_help(rollout: RolloutSimulation, target: Target) -> str | None:
    """Returns why some new pod would stay Pending however many nodes were added to the target, or None."""
    has_own_volumes = value_at(rollout.workload, "spec", "volumeClaimTemplates")
    first = partition_of(rollout.workload)
    gets_new_node, why = False, None
    for index in range(first, first + rollout.replicas) if has_own_volumes else [0]:
        fit = Fit(rollout.cluster, rollout.new_pod(index), rollout.expected.reasons)
        with fit.without(() if rollout.overlap else rollout.old):
            obstacles = [_obstacles(fit, info) for info in target.new_nodes(fit)]
            if not all(obstacles):
                gets_new_node = True
                continue
            why = obstacles[0][0].text
            if all(fit.fits(info) is False for info in rollout.nodes):
                return why
    return _too_few_domains(rollout, target) if gets_new_node else why


def _obstacles(fit: Fit, new_node: NodeInfo) -> list[Reason]:
    return fit.lasting_reasons(new_node) or [
        r for r in fit.reasons(new_node) if r.cause in (Cause.CLAIM, Cause.VOLUME_IN_USE)
    ]


def _too_few_domains(rollout: RolloutSimulation, target: Target) -> str | None:
    """Says so if replicas that repel each other, for example by zone, could not each have a domain of their own."""
    pod = rollout.new_pod(0)
    for term in affinity_terms(pod, "podAntiAffinity"):
        key = term.topology_key
        if key != HOSTNAME_LABEL and term.matches(pod, rollout.cluster.namespace_labels) is True:
            on_new_nodes = [new.values_of(key, each) for new, terms in target.sources for each in terms]
            domains = {info.labels.get(key) for info in rollout.nodes}.union(*filter(None, on_new_nodes))
            if None not in on_new_nodes and None not in domains and len(domains) < rollout.replicas:
                return f"its anti-affinity needs a {key} for each of its pods, and it can have only {len(domains)}"
    return None
