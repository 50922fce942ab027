"""Disruption budgets, added up over a plan. The server's own dry runs do not add up."""

from collections import Counter
from collections.abc import Iterable

from kubectl_pool.core import kinds
from kubectl_pool.core.budgets import pod_budgets
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import DisruptionBudget, Pod
from kubectl_pool.core.pods import display_name, is_ready, phase_of
from kubectl_pool.model.snapshot import Snapshot


class Budgets:
    def __init__(self, snapshot: Snapshot) -> None:
        self._listing = snapshot.of(kinds.DISRUPTION_BUDGET)
        self.left = {display_name(budget): _allowed(budget) for budget in self._listing.items}
        """Disruptions, by the budget's `namespace/name`."""
        self._matching: dict[str, list[DisruptionBudget]] = {}

    def protection(self, pod: Pod) -> str | None:
        if not self._listing.covers(namespace_of(pod)):
            return "its disruption budgets could not be read"
        if len(budgets := self._of(pod)) > 1:
            return (
                f"it is under several disruption budgets ({', '.join(map(name_of, budgets))}), so it can't be evicted"
            )
        if not self.allow([pod]):
            return f"its disruption budget {self.charged(pod)} allows no more"
        return None

    def charged(self, pod: Pod) -> str | None:
        """The budget that evicting the pod draws on. A pod that serves nobody is mostly free to go."""
        budget = next(iter(self._of(pod)), None)
        if budget is None or phase_of(pod) == "Pending":
            return None
        status, policy = budget.get("status", {}), budget["spec"].get("unhealthyPodEvictionPolicy")
        is_met = 0 < status.get("desiredHealthy", 0) <= status.get("currentHealthy", 0)
        return None if not is_ready(pod) and (is_met or policy == "AlwaysAllow") else display_name(budget)

    def allow(self, pods: Iterable[Pod]) -> bool:
        return all(count <= self.left[name] for name, count in Counter(filter(None, map(self.charged, pods))).items())

    def spend(self, pods: Iterable[Pod]) -> None:
        for name in filter(None, map(self.charged, pods)):
            self.left[name] -= 1

    def _of(self, pod: Pod) -> list[DisruptionBudget]:
        if (name := display_name(pod)) not in self._matching:
            self._matching[name] = pod_budgets(self._listing.within(namespace_of(pod)), pod)
        return self._matching[name]


def _allowed(budget: DisruptionBudget) -> int:
    """None while its status lags behind its spec."""
    status = budget.get("status", {})
    is_current = status.get("observedGeneration", 0) >= budget["metadata"].get("generation", 0)
    return status.get("disruptionsAllowed", 0) if is_current else 0
