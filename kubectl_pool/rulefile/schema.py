"""Makes the JSON Schema of rule files, for editors, from the same shapes that load them."""

from kubectl_pool.core.objects import Json
from kubectl_pool.model.reports import API_VERSION
from kubectl_pool.rulefile.format import DOCUMENTS


def json_schema() -> Json:
    """Returns a schema for one document. It checks structure, but not references, names or expressions."""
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
