"""Which taints of a node a pod tolerates, and how taints and tolerations are written."""

from collections.abc import Sequence

from kubectl_pool.core.objects import Node, Taint, Toleration

CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")


def untolerated_taints(node: Node, tolerations: Sequence[Toleration]) -> list[Taint]:
    """Returns the taints that keep a pod off the node. A PreferNoSchedule taint never does."""
    taints = node.get("spec", {}).get("taints", ())
    return [taint for taint in taints if taint["effect"] != "PreferNoSchedule" and not is_tolerated(taint, tolerations)]


def is_tolerated(taint: Taint, tolerations: Sequence[Toleration]) -> bool:
    """Whether any of the tolerations covers the taint. An empty key or effect in one stands for any."""
    return any(
        each.get("effect", "") in ("", taint["effect"])
        and each.get("key", "") in ("", taint["key"])
        and (each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", ""))
        for each in tolerations
    )


def taint_text(taint: Taint) -> str:
    value = f"={taint['value']}" if taint.get("value") else ""
    return f"{taint['key']}{value}:{taint['effect']}"


def toleration_text(toleration: Toleration) -> str:
    """Returns the toleration in the syntax of `kubectl taint`."""
    value = "" if toleration.get("operator") == "Exists" else f"={toleration.get('value', '')}"
    effect = f":{toleration['effect']}" if toleration.get("effect") else ""
    return f"{toleration.get('key') or '*'}{value}{effect}"
