"""Which disruption budget an eviction counts against, and how many evictions each budget allows."""

from collections import Counter
from collections.abc import Hashable, Iterable

from kubectl_pool.core import kinds
from kubectl_pool.core.metadata import labels_of, name_of, namespace_of
from kubectl_pool.core.objects import DisruptionBudget, Pod
from kubectl_pool.core.pods.budgets import pod_budgets
from kubectl_pool.core.pods.state import PodId, display_name, is_ready, is_terminating, phase_of, pod_id
from kubectl_pool.core.selectors import Selector
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.snapshot import Snapshot


class Budgets:
    """The disruption budgets of a snapshot. We add evictions up ourselves, since the server's dry runs do not."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._listing, self._pods = snapshot.of(kinds.DISRUPTION_BUDGET), snapshot.pods
        self._by_name = {display_name(budget): budget for budget in self._listing.items}
        self._healthy: dict[str, int] = {}
        self._labels: dict[str, list[tuple[dict[str, str], int]]] = {}
        self._by_pod: dict[PodId, list[DisruptionBudget]] = {}
        self._by_labels: dict[Hashable, list[DisruptionBudget]] = {}

    def protection(self, pod: Pod, used: Counter[str]) -> Refusal | None:
        """Returns why the budgets keep the pod from being evicted, after the disruptions that are already `used`."""
        if not self._listing.covers(namespace_of(pod)):
            return Refusal(RefusalCode.BUDGETS_UNREADABLE, "its disruption budgets could not be read")
        if len(budgets := self._of(pod)) > 1 and phase_of(pod) != "Pending":
            names = ", ".join(map(name_of, budgets))
            text = f"it is under several disruption budgets ({names}), so it can't be evicted"
            return Refusal(RefusalCode.DISRUPTION_BUDGET, text)
        if (name := self._counted_against(pod)) and used[name] >= self._allowed(name):
            text = f"its disruption budget {name} allows no more"
            return Refusal(RefusalCode.DISRUPTION_BUDGET, text)
        return None

    def disruptions(self, pods: Iterable[Pod]) -> Counter[str]:
        """Returns how many disruptions evicting the pods takes from each budget, by its `namespace/name`."""
        return Counter(filter(None, map(self._counted_against, pods)))

    def allow(self, pods: Iterable[Pod], used: Counter[str]) -> bool:
        """Whether all the pods can be evicted, after the disruptions that are already `used`."""
        return all(used[name] + count <= self._allowed(name) for name, count in self.disruptions(pods).items())

    def _counted_against(self, pod: Pod) -> str | None:
        """A Pending pod counts against no budget. Nor does an unready one, if the budget is met or always allows it."""
        budget = next(iter(self._of(pod)), None)
        if budget is None or phase_of(pod) == "Pending":
            return None
        status, policy = budget.get("status", {}), budget["spec"].get("unhealthyPodEvictionPolicy")
        is_met = 0 < status.get("desiredHealthy", 0) <= self._healthy_pods(budget)
        return None if not is_ready(pod) and (is_met or policy == "AlwaysAllow") else display_name(budget)

    def _of(self, pod: Pod) -> list[DisruptionBudget]:
        if (key := pod_id(pod)) not in self._by_pod:
            alike = namespace_of(pod), tuple(labels_of(pod).items())
            if alike not in self._by_labels:
                self._by_labels[alike] = pod_budgets(self._listing.within(namespace_of(pod)), pod)
            self._by_pod[key] = self._by_labels[alike]
        return self._by_pod[key]

    def _allowed(self, name: str) -> int:
        """The server allows no disruption while a budget's status is older than its spec."""
        budget = self._by_name[name]
        status = budget.get("status", {})
        if status.get("observedGeneration", 0) < budget["metadata"].get("generation", 0):
            return 0
        allowed, healthy = status.get("disruptionsAllowed", 0), self._healthy_pods(budget)
        is_lagging = healthy < status.get("currentHealthy", 0)
        return max(min(allowed, healthy - status.get("desiredHealthy", 0)), 0) if is_lagging else allowed

    def _healthy_pods(self, budget: DisruptionBudget) -> int:
        """The status lags, and the server trusts it. So a pod that has just failed or been deleted is taken off."""
        if (name := display_name(budget)) not in self._healthy:
            selector, labels = Selector.from_structured(budget["spec"]["selector"]), self._healthy_labels(budget)
            self._healthy[name] = sum(count for each, count in labels if selector.matches(each))
        return min(self._healthy[name], budget.get("status", {}).get("currentHealthy", 0))

    def _healthy_labels(self, budget: DisruptionBudget) -> list[tuple[dict[str, str], int]]:
        """Returns each set of labels that healthy pods of the budget's namespace have, and how many have it."""
        if (namespace := namespace_of(budget)) not in self._labels:
            healthy = (pod for pod in self._pods.within(namespace) if is_ready(pod) and not is_terminating(pod))
            counts = Counter(tuple(labels_of(pod).items()) for pod in healthy)
            self._labels[namespace] = [(dict(labels), count) for labels, count in counts.items()]
        return self._labels[namespace]
