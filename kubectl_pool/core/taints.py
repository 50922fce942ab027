"""Taints and tolerations."""

from kubectl_pool.core.objects import Toleration


def toleration_text(toleration: Toleration) -> str:
    """In the syntax of `kubectl taint`, which `--toleration` takes too."""
    value = "" if toleration.get("operator") == "Exists" else f"={toleration.get('value', '')}"
    effect = f":{toleration['effect']}" if toleration.get("effect") else ""
    return f"{toleration.get('key') or '*'}{value}{effect}"
