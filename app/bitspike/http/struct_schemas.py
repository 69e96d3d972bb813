"""OpenAPI descriptions of replies that are msgspec structs or typed dicts."""

from typing import Any

import msgspec


def _describe_array(_kind: type) -> dict[str, Any]:
    """The only type in a reply that msgspec does not know is a numpy array of numbers."""
    return {"type": "array", "items": {"type": ["number", "null"]}}


def replying(*kinds: type) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`. FastAPI knows nothing of structs, so their schemas are spelled out."""
    schemas, parts = msgspec.json.schema_components(
        kinds, ref_template="{name}", schema_hook=_describe_array
    )
    schema = schemas[0] if len(schemas) == 1 else {"anyOf": list(schemas)}

    def spell_out(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(spell_out, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return spell_out(parts[node["$ref"]])
        return {key: spell_out(member) for key, member in node.items()}

    return {200: {"content": {"application/json": {"schema": spell_out(schema)}}}}
