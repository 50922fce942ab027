"""Which Services send traffic to a pod."""

from collections.abc import Iterable

from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.objects import Pod, Service


def pod_services(services: Iterable[Service], pod: Pod) -> list[Service]:
    return [service for service in services if selects(service, pod)]


def selects(service: Service, pod: Pod) -> bool:
    """Whether the Service sends traffic to the pod. A Service whose selector is missing or empty selects none."""
    selector = service.get("spec", {}).get("selector", {})
    return bool(selector) and selector.items() <= labels_of(pod).items() and namespace_of(service) == namespace_of(pod)
