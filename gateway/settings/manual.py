"""Writes the reference in docs/settings.md from the Settings model: python -m gateway.settings.manual PAGE."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import to_jsonable_python

from gateway.settings.schema import Settings
from gateway.settings.shape import Shape, every_setting

MARK = "<!-- The rest is generated: python -m gateway.settings.manual docs/settings.md -->\n"

_TYPES = {"string": "text", "integer": "whole number", "boolean": "`true`, `false`", "null": "`null`"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def refreshed(page: str) -> str:
    rows: dict[str, list[str]] = defaultdict(list)
    # Settings inherits those about tools, which would otherwise open the page.
    for keys, field in sorted(every_setting(), key=lambda setting: setting[0][0] not in Settings.__annotations__):
        shape = Shape.of(field.annotation)
        if field.description or not shape.fields:
            alone = len(keys) == 1 and not (shape.entry and shape.entry.fields)
            rows["General" if alone else f"`{keys[0]}`"].append(_row(".".join(keys), field))
    header = "| Setting | Takes | Default | Meaning |\n|---|---|---|---|\n"
    tables = (f"\n## {title}\n\n{header}{''.join(lines)}" for title, lines in rows.items())
    return page.partition(MARK)[0] + MARK + "".join(tables)


def _row(name: str, field: FieldInfo) -> str:
    takes = _describe(TypeAdapter(field.rebuild_annotation()).json_schema())
    default = "required"
    if not field.is_required():
        value = to_jsonable_python(field.get_default(call_default_factory=True))
        default = f"`{json.dumps(value, ensure_ascii=False)}`"
    meaning = " ".join((field.description or "").split()).replace("|", r"\|")
    return f"| `{name}` | {takes} | {default} | {meaning} |\n"


def _describe(schema: JsonSchemaValue) -> str:
    if "anyOf" in schema:
        return ", or ".join(map(_describe, schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return _quoted(schema.get("enum") or [schema["const"]])
    kind = schema.get("type", "object")
    if kind == "array":
        section = schema.get("$defs", {}).get(schema["items"].get("$ref", "").rpartition("/")[2])
        return f"list, each with {_quoted(section['properties'])}" if section else "list"
    if kind == "object":
        return "mapping"
    bounds = " and ".join(f"{sign} {schema[bound]:,}" for bound, sign in _BOUNDS.items() if bound in schema)
    return f"{_TYPES.get(kind, kind)} {bounds}".strip()


def _quoted(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(refreshed(path.read_text("utf-8")), "utf-8")
