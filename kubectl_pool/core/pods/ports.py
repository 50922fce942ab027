"""The ports of a pod's containers, and those that it takes on its node."""

from typing import NamedTuple

from kubectl_pool.core.fields import Fields
from kubectl_pool.core.objects import ContainerPort, Pod
from kubectl_pool.core.pods.requests import is_sidecar

_ANY_ADDRESS = "0.0.0.0"

PORT_FIELDS = Fields.of(
    "spec.hostNetwork", "spec.containers.ports", "spec.initContainers.ports", "spec.initContainers.restartPolicy"
)
"""The fields of a pod that `container_ports` and `host_ports` read."""


class HostPort(NamedTuple):
    """A port that a pod takes on its node, on one address or on all of them."""

    port: int
    protocol: str = "TCP"
    ip: str = _ANY_ADDRESS

    def __str__(self) -> str:
        address = "" if self.ip == _ANY_ADDRESS else f"[{self.ip}]:" if ":" in self.ip else f"{self.ip}:"
        return f"{address}{self.port}/{self.protocol}"

    def clashes_with(self, other: "HostPort") -> bool:
        same_address = self.ip == other.ip or _ANY_ADDRESS in (self.ip, other.ip)
        return same_address and (self.port, self.protocol) == (other.port, other.protocol)


def container_ports(pod: Pod) -> list[ContainerPort]:
    """Returns the ports of the containers that run for as long as the pod does, the sidecars' first."""
    spec = pod.get("spec", {})
    lasting = (*filter(is_sidecar, spec.get("initContainers", ())), *spec.get("containers", ()))
    return [port for container in lasting for port in container.get("ports", ())]


def host_ports(pod: Pod) -> list[HostPort]:
    """Returns the ports that the pod takes on its node. With hostNetwork, that is every container port."""
    host_network = pod.get("spec", {}).get("hostNetwork")
    return [
        HostPort(number, port.get("protocol") or "TCP", port.get("hostIP") or _ANY_ADDRESS)
        for port in container_ports(pod)
        if (number := port.get("hostPort") or (port["containerPort"] if host_network else 0)) > 0
    ]
