"""Other people's schemas, as the model is shown them."""

import json

from workers.tools.specs import describe
from workers.tools.tool_search import best

TEXT = {"type": "string"}


def shown(schema):
    return json.loads(describe("tool", "", schema).parameters)


def test_titles_go_but_a_parameter_or_a_value_named_title_stays():
    title = {"type": "object", "default": {"title": None}}
    schema = {"$schema": "x", "title": "Args", "properties": {"title": title | {"title": "Title"}}}
    assert shown(schema) == {"type": "object", "properties": {"title": title}}


def test_null_is_dropped_as_a_default_and_kept_as_a_choice():
    nullable = {"anyOf": [TEXT, {"type": "null"}]}
    properties = shown({"properties": {"left_out": nullable | {"default": None}, "cleared": nullable}})["properties"]
    assert properties == {"left_out": TEXT, "cleared": nullable}


def test_shapes_that_providers_refuse_are_mended():
    by_id, by_tags = {"properties": {"id": {"$ref": "#/$defs/id"}}}, {"properties": {"tags": {"type": "array"}}}
    assert shown({"oneOf": [by_id, by_tags], "required": ["absent"], "$defs": {"id": TEXT}}) == {
        "type": "object",
        "properties": {"id": {"$ref": "#/$defs/id"}, "tags": {"type": "array", "items": {}}},
        "$defs": {"id": TEXT},
    }


def test_a_tool_is_found_by_other_words_by_the_kind_of_a_value_and_in_chinese():
    described = {
        "createDirectory": "Create a directory.",
        "deleteDirectory": "Delete a directory.",
        "navigate": "Navigate to a URL.",
        "tianqi": "查询城市的天气预报",
    }
    specs = tuple(describe(f"mcp__s__{name}", text, {}) for name, text in described.items())
    queries = ("make a folder", "get rid of those folders", "example.com", "北京天气")
    assert [best(specs, query)[0].name for query in queries] == [spec.name for spec in specs]
    assert best(specs, "xylophone") == best((), "anything") == []
