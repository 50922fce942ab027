"""Which Services and PodDisruptionBudgets select a pod."""

from collections.abc import Iterable

from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.objects import DisruptionBudget, Pod, Service
from kubectl_pool.core.selectors import Selector


def pod_services(services: Iterable[Service], pod: Pod) -> list[Service]:
    return [service for service in services if selects(service, pod)]


def selects(service: Service, pod: Pod) -> bool:
    """Whether the Service sends traffic to the pod. A Service whose selector is missing or empty selects none."""
    selector = service.get("spec", {}).get("selector", {})
    return bool(selector) and selector.items() <= labels_of(pod).items() and namespace_of(service) == namespace_of(pod)


def pod_budgets(budgets: Iterable[DisruptionBudget], pod: Pod) -> list[DisruptionBudget]:
    """Returns the budgets that select the pod. An empty selector matches every pod, and a missing one none."""
    return [
        budget
        for budget in budgets
        if namespace_of(budget) == namespace_of(pod)
        and (selector := budget.get("spec", {}).get("selector")) is not None
        and Selector.from_structured(selector).matches(labels_of(pod))
    ]
