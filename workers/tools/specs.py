"""Tools as the model is told of them: in few tokens, and in a form that every provider takes."""

import json
from collections.abc import Mapping

from pydantic import JsonValue

from gateway.domain.prompt import ToolSpec
from workers.context.tokens import count

Schema = dict[str, JsonValue]

WRAPPING_TOKENS = 16
"""What a provider's format adds around each tool."""

_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_ALTERNATIVES = ("anyOf", "oneOf", "allOf")
_SCHEMAS = (*_ALTERNATIVES, "items", "prefixItems", "additionalProperties", "not")
_NOISE = ("title", "$schema")


def describe(name: str, description: str, schema: Mapping[str, JsonValue]) -> ToolSpec:
    parameters = json.dumps(_as_object(compact(schema)), ensure_ascii=False, separators=(",", ":"))
    return ToolSpec(name, description, parameters)


def cost(spec: ToolSpec) -> int:
    return WRAPPING_TOKENS + count(spec.name) + count(spec.description) + count(spec.parameters)


def compact(schema: Mapping[str, JsonValue]) -> Schema:
    """The same schema without titles, or the nulls with which some serialisers pad every absent keyword."""
    kept: Schema = {}
    for keyword, value in schema.items():
        if keyword in _NOISE or (value is None and keyword != "const") or (keyword, value) == ("default", ""):
            continue
        if keyword in _SCHEMAS_BY_NAME and isinstance(value, dict):
            kept[keyword] = {name: _within(part) for name, part in value.items() if part is not None}
        else:
            kept[keyword] = _within(value) if keyword in _SCHEMAS else value
    if schema.get("default", ...) is None:
        kept = _without_null(kept)
    if kept.get("type") == "array":
        kept.setdefault("items", {})  # OpenAI and Gemini refuse an array without it.
    return kept


def _within(value: JsonValue) -> JsonValue:
    if isinstance(value, list):
        return [_within(part) for part in value]
    return compact(value) if isinstance(value, dict) else value


def _without_null(schema: Schema) -> Schema:
    """Where null is the default, leaving the parameter out says the same."""
    match schema:
        case {"anyOf": [dict() as only, {"type": "null"}], **rest}:
            return only | rest
    return schema


def _as_object(schema: Schema) -> Schema:
    """Providers want a plain object at the top, so alternatives there are flattened. The tool checks the rest."""
    properties = _properties(schema)
    for keyword in _ALTERNATIVES:
        if isinstance(alternatives := schema.get(keyword), list):
            for alternative in alternatives:
                properties |= {name: part for name, part in _properties(alternative).items() if name not in properties}
    top: Schema = {"type": "object", "properties": properties}
    if isinstance(named := schema.get("required"), list) and (required := [n for n in named if str(n) in properties]):
        top["required"] = required
    return top | {keyword: schema[keyword] for keyword in ("$defs", "definitions") if keyword in schema}


def _properties(schema: JsonValue) -> Schema:
    match schema:
        case {"properties": dict() as properties}:
            return dict(properties)
    return {}
