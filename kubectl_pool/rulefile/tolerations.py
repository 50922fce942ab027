"""Parses tolerations, as a PinPolicy and the command line write them, and checks them as the API server would."""

from typing import Any

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.objects import Toleration
from kubectl_pool.core.selectors import check_label_key, check_label_value
from kubectl_pool.text.wording import did_you_mean

EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def toleration(fields: dict[str, Any]) -> Toleration:
    """Returns the toleration without empty fields, as the API server stores it, so that the two compare equal."""
    result = Toleration(operator=fields.get("operator", "Equal"))
    if key := fields.get("key"):
        check_label_key(key)
        result["key"] = key
    elif result["operator"] != "Exists":
        raise InvalidValueError("with no key, the operator must be Exists")
    if value := fields.get("value"):
        if result["operator"] == "Exists":
            raise InvalidValueError("the operator Exists takes no value")
        check_label_value(value)
        result["value"] = value
    if effect := fields.get("effect"):
        if effect not in EFFECTS:
            raise InvalidValueError(f'"{effect}" is not one of {", ".join(EFFECTS)}{did_you_mean(effect, EFFECTS)}')
        result["effect"] = effect
    if "tolerationSeconds" in fields:
        if effect != "NoExecute":
            raise InvalidValueError("tolerationSeconds goes only with the effect NoExecute")
        result["tolerationSeconds"] = fields["tolerationSeconds"]
    return result


def parse_toleration(text: str) -> Toleration:
    """Parses a toleration in the form `KEY[=VALUE][:EFFECT]`."""
    pair, _, effect = text.partition(":")
    key, equals, value = pair.partition("=")
    check_label_key(key)
    return toleration({"key": key, "operator": "Equal" if equals else "Exists", "value": value, "effect": effect})
