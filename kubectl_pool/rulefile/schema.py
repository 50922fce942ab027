"""JSON Schema for editors, from the shapes that load the rules."""

from kubectl_pool.core.objects import Json
from kubectl_pool.model.reports import API_VERSION
from kubectl_pool.rulefile.format import DOCUMENTS


def json_schema() -> Json:
    """It judges one document's structure. References, names and expressions are left to `validate`."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "kubectl pool rule",
        "type": "object",
        "required": ["apiVersion", "kind"],
        "properties": {"apiVersion": {"const": API_VERSION}, "kind": {"enum": list(DOCUMENTS)}},
        "allOf": [
            {"if": {"required": ["kind"], "properties": {"kind": {"const": kind}}}, "then": shape.schema()}
            for kind, shape in DOCUMENTS.items()
        ],
    }
