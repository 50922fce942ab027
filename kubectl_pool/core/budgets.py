"""PodDisruptionBudgets."""

from collections.abc import Iterable

from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.objects import DisruptionBudget, Pod
from kubectl_pool.core.selectors import Selector


def pod_budgets(budgets: Iterable[DisruptionBudget], pod: Pod) -> list[DisruptionBudget]:
    """Unlike a Service's, an empty selector here matches every pod of the namespace. A missing one matches none."""
    return [
        budget
        for budget in budgets
        if namespace_of(budget) == namespace_of(pod)
        and (selector := budget.get("spec", {}).get("selector")) is not None
        and Selector.from_structured(selector).matches(labels_of(pod))
    ]
