"""Kubernetes semantics with no I/O, on objects in their JSON form. What is exported here is the public library."""

from kubectl_pool.core.errors import NotFoundError, PoolError
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.nodes.listers import NodeInfo, NodeInfoLister, NodeLister, PodLister, SharedLister
from kubectl_pool.core.pods.node_affinity import AffinityConflictError, node_name_of, with_node_name
from kubectl_pool.core.pods.ordering import HIGHER_PRIORITY_FIRST, Order, own_pool_first
from kubectl_pool.core.pods.ports import HostPort, container_ports, host_ports
from kubectl_pool.core.pods.requests import pod_requests
from kubectl_pool.core.pods.services import pod_services
from kubectl_pool.core.pods.state import is_responsible_for, pod_priority, unique_name
from kubectl_pool.core.quantities import QuantityError, parse_quantity
from kubectl_pool.core.selectors import Selector, SelectorError
from kubectl_pool.core.workloads.pods import WorkloadPods, WorkloadSource, pods_of_workload

__all__ = [
    "HIGHER_PRIORITY_FIRST",
    "AffinityConflictError",
    "GroupKind",
    "HostPort",
    "NodeInfo",
    "NodeInfoLister",
    "NodeLister",
    "NotFoundError",
    "Order",
    "PodLister",
    "PoolError",
    "QuantityError",
    "Selector",
    "SelectorError",
    "SharedLister",
    "WorkloadPods",
    "WorkloadSource",
    "container_ports",
    "host_ports",
    "is_responsible_for",
    "node_name_of",
    "own_pool_first",
    "parse_quantity",
    "pod_priority",
    "pod_requests",
    "pod_services",
    "pods_of_workload",
    "unique_name",
    "with_node_name",
]
