"""Whether a node will go on running pods, as Kubernetes, autoscalers and cloud providers mark that."""

from kubectl_pool.core.fields import Fields
from kubectl_pool.core.objects import Labels, Node
from kubectl_pool.core.pods.state import is_terminating

NODE_STATE_FIELDS = Fields.of("metadata", "spec.taints", "status.conditions")
"""The fields of a node that this module reads."""

_REMOVAL_TAINTS = frozenset(
    (
        *("karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"),
        *("cloud.google.com/impending-node-termination", "node.kubernetes.io/out-of-service"),
        *("node.cloudprovider.kubernetes.io/shutdown", "remediator.kubernetes.azure.com/unschedulable"),
        "remediator.aks.microsoft.com/unschedulable",
        *(f"aws-node-termination-handler/{cause}" for cause in ("spot-itn", "scheduled-maintenance")),
        *(
            f"aws-node-termination-handler/{cause}"
            for cause in ("asg-lifecycle-termination", "rebalance-recommendation")
        ),
    )
)
_STATE_PREFIXES = (
    *("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cluster.x-k8s.io/", "readiness.k8s.io/"),
    *("karpenter.sh/unregistered", "node.cilium.io/agent-not-ready"),
    *("startup-taint.cluster-autoscaler.kubernetes.io/", "status-taint.cluster-autoscaler.kubernetes.io/"),
)

FARGATE = "eks.amazonaws.com/compute-type", "fargate"
SERVERLESS_LABELS = (FARGATE, ("type", "virtual-kubelet"), ("node.kubernetes.io/instance-type", "eklet"))
"""The labels of EKS Fargate, of Virtual Kubelet (which AKS and Alibaba Cloud use), and of Tencent's super nodes."""


def is_serverless(labels: Labels) -> bool:
    """Whether the node stands for a service that runs each pod on a machine of its own, and so has no room to share."""
    return any(labels.get(key) == value for key, value in SERVERLESS_LABELS)


def is_being_removed(node: Node) -> bool:
    """Whether the node is being deleted, or has a taint that says that it is about to be."""
    taints = node.get("spec", {}).get("taints", ())
    return is_terminating(node) or any(taint["key"] in _REMOVAL_TAINTS for taint in taints)


def tells_of_node_state(taint_key: str) -> bool:
    """Whether the taint says that a node is starting, unwell or leaving. A workload should not tolerate such a one."""
    return taint_key in _REMOVAL_TAINTS or taint_key.startswith(_STATE_PREFIXES)


def why_kubelet_starts_nothing(node: Node) -> str | None:
    """Returns why the node's kubelet would start no ordinary pod now, whatever that pod tolerates."""
    for condition in node.get("status", {}).get("conditions", ()):
        kind, holds = condition.get("type"), condition.get("status") == "True"
        if kind == "Ready" and not holds:
            return "is not ready"
        if kind in ("DiskPressure", "PIDPressure") and holds:
            return f"has {kind}"
    return None
