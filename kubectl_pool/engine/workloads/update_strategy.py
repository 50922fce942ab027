"""What a workload's update strategy says about replacing its pods."""

import math

from kubectl_pool.core.fields import value_at
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import Pod, Workload
from kubectl_pool.core.workload_kind import RolloutStyle
from kubectl_pool.core.workload_kinds import workload_kind_of


def why_pods_stay(workload: Workload) -> str | None:
    """Returns why the pods that exist will not be replaced when the template changes, or None if they will."""
    if workload_kind_of(workload).rollout is RolloutStyle.NONE:
        return f"a {workload['kind']} does not replace its pods"
    if value_at(workload, "spec", "paused") or value_at(workload, "spec", "updateStrategy", "paused"):
        return "it is paused"
    if value_at(workload, "spec", "updateStrategy", "type") == "OnDelete":
        return "its update strategy is OnDelete"
    return None


def has_ordinals(workload: Workload) -> bool:
    """Whether its pods have fixed, numbered names, as those of a StatefulSet do."""
    return workload_kind_of(workload).rollout is RolloutStyle.ORDINAL


def partition_of(workload: Workload) -> int:
    """Returns how many of its pods keep the old template in a rollout. With ordinals, they are the first ones."""
    partition = value_at(workload, "spec", "updateStrategy", "rollingUpdate", "partition")
    return partition if isinstance(partition, int) else 0


def first_ordinal(workload: Workload) -> int:
    return value_at(workload, "spec", "ordinals", "start") or 0


def ordinal_index(pod: Pod, workload: Workload) -> int | None:
    """Returns the pod's place among the numbered replicas, counted from 0, or None if its name has no number."""
    ordinal = name_of(pod).rpartition("-")[2]
    return int(ordinal) - first_ordinal(workload) if ordinal.isdecimal() else None


def surge_limits(workload: Workload, replicas: int) -> tuple[int, int]:
    """Returns maxSurge and maxUnavailable as numbers of pods.

    A percentage is rounded up for the first and down for the second. If both come to zero, one pod may be unavailable.
    """

    def scaled(name: str) -> float:
        value = value_at(workload, "spec", "strategy", "rollingUpdate", name)
        if isinstance(value, int):
            return value
        percent = str(value).removesuffix("%")
        return (int(percent) if percent.isdecimal() else 25) * replicas / 100

    surge, unavailable = math.ceil(scaled("maxSurge")), math.floor(scaled("maxUnavailable"))
    return surge, unavailable or int(not surge)
