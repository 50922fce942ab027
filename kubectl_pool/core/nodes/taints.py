"""Which taints of a node a pod tolerates, and how taints and tolerations are written."""

import re
from collections.abc import Sequence

from kubectl_pool.core.objects import Node, Taint, Toleration
from kubectl_pool.core.unknown import UNKNOWN, Answer, any_of

CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_SIGNS = {"Equal": "=", "Gt": ">", "Lt": "<"}


def untolerated_taints(node: Node, tolerations: Sequence[Toleration]) -> list[Taint]:
    """Returns the taints that surely keep a pod off the node."""
    return [taint for taint in hard_taints(node) if is_tolerated(taint, tolerations) is False]


def hard_taints(node: Node) -> list[Taint]:
    """Returns the taints that a pod must tolerate, which are all but those with the effect PreferNoSchedule."""
    return [taint for taint in node.get("spec", {}).get("taints", ()) if taint["effect"] != "PreferNoSchedule"]


def is_tolerated(taint: Taint, tolerations: Sequence[Toleration]) -> Answer:
    """Whether any of the tolerations covers the taint. An empty key or effect in one stands for any."""
    return any_of(
        _covers_value(each, taint.get("value", ""))
        for each in tolerations
        if each.get("effect", "") in ("", taint["effect"]) and each.get("key", "") in ("", taint["key"])
    )


def _covers_value(toleration: Toleration, value: str) -> Answer:
    own = toleration.get("value", "")
    match operator := toleration.get("operator") or "Equal":
        case "Exists":
            return True
        case "Equal":
            return own == value
        case "Gt" | "Lt":
            if not all(_INTEGER.fullmatch(each) and -(2**63) <= int(each) < 2**63 for each in (own, value)):
                return False
            return int(value) > int(own) if operator == "Gt" else int(value) < int(own)
    return UNKNOWN


def taint_text(taint: Taint) -> str:
    value = f"={taint['value']}" if taint.get("value") else ""
    return f"{taint['key']}{value}:{taint['effect']}"


def toleration_text(toleration: Toleration) -> str:
    """Returns the toleration in the syntax of `kubectl taint`."""
    operator = toleration.get("operator") or "Equal"
    value = "" if operator == "Exists" else _SIGNS.get(operator, f" {operator} ") + toleration.get("value", "")
    effect = f":{toleration['effect']}" if toleration.get("effect") else ""
    return f"{toleration.get('key') or '*'}{value}{effect}"
