"""Which PodDisruptionBudgets cover a pod."""

from collections.abc import Iterable

from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.objects import DisruptionBudget, Pod
from kubectl_pool.core.selectors import Selector


def pod_budgets(budgets: Iterable[DisruptionBudget], pod: Pod) -> list[DisruptionBudget]:
    """Returns the budgets that select the pod. An empty selector matches every pod, and a missing one none."""
    return [
        budget
        for budget in budgets
        if namespace_of(budget) == namespace_of(pod)
        and (selector := budget.get("spec", {}).get("selector")) is not None
        and Selector.from_structured(selector).matches(labels_of(pod))
    ]
