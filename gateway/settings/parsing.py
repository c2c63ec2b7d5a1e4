"""From the text of config.yaml to Settings, or to one sentence that says what is wrong with it.

Scalars stay text until a setting's type says what they are, so that YAML cannot turn the model
"4.10" into 4.1, or the PIN "0123" into 123. No error quotes a value, which might be a secret.
"""

import re
import warnings
from collections.abc import Sequence
from typing import TypeAlias

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from gateway.domain.problem import Problem
from gateway.settings.schema import Settings
from gateway.settings.shape import ROOT, Keys, Shape, dotted, unknown_setting

Written: TypeAlias = "str | list[Written] | dict[str, Written] | None"

MAX_DEPTH = 20
MAX_EXPANDED = 1_000_000  # Characters, with every alias written out.

_TOO_DEEP = f"the settings are nested more than {MAX_DEPTH} deep"
_NOT_A_SECTION = "should be lines of `name: value`"
_STANDARD_TAG = "tag:yaml.org,2002:"
_PLAIN_WORDS = {
    "a valid boolean": "true or false",
    "a valid integer": "a whole number",
    "a valid number": "a number",
    "a valid string": "text",
}


def validate(values: Written) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise Problem(_explain(error)) from None


def written(text: str, shape: Shape = ROOT, keys: Keys = ()) -> Written:
    """What the text says, with its names checked and its values not yet."""
    node = _compose(text)
    if node is None:
        return _nothing(shape)
    _refuse_excess(node)
    return _read(node, shape, keys)


def _compose(text: str) -> Node | None:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):  # These quote the file.
            node: Node | None = yaml.compose(text)
    except MaxDepthExceededError:
        raise Problem(_TOO_DEEP) from None
    except MarkedYAMLError as error:
        reason = re.sub(r""" ['"][^<\\].+['"]""", "", error.problem).replace(r"character '\t'", "a tab")
        if "\xa0" in text:  # Pasted from a web page. YAML trips over it only further down.
            line = text.count("\n", 0, text.index("\xa0")) + 1
            reason += f"; line {line} has a no-break space, which YAML does not take for a space"
        raise Problem(f"line {error.problem_mark.line + 1} is not valid YAML ({reason})") from None
    except (YAMLError, ValueError, OverflowError, AssertionError):  # A bad \U escape or %YAML line, too.
        raise Problem("the text holds a character or a directive that YAML does not allow") from None
    return node


def _refuse_excess(root: Node) -> None:
    waiting, size = [(root, 1)], 0
    while waiting:
        node, depth = waiting.pop()
        size += len(node.value) + 2
        if depth > MAX_DEPTH:
            raise Problem(_TOO_DEEP)
        if size > MAX_EXPANDED:
            raise Problem(f"the aliases expand to more than {MAX_EXPANDED:,} characters")
        if isinstance(node, SequenceNode):
            waiting += ((child, depth + 1) for child in node.value)
        elif isinstance(node, MappingNode):
            waiting += ((child, depth + 1) for pair in node.value for child in pair)


def _read(node: Node, shape: Shape, keys: Keys) -> Written:
    if not str(node.tag).startswith(_STANDARD_TAG):
        raise _at(node, f"{dotted(keys) or 'the text'} starts with `!`, so it needs quotes")
    if isinstance(node, MappingNode) and (shape.fields or shape.entry):
        return _read_mapping(node, shape, keys)
    if isinstance(node, SequenceNode) and (item := shape.item):
        return [_read(child, item, keys) for child in node.value]
    if node.tag == f"{_STANDARD_TAG}null":
        return _nothing(shape)
    if isinstance(node, ScalarNode) and (shape.takes_scalar or shape.fields):  # Some sections take a bare name.
        text: str = node.value
        return text.lower() if text.lower() in shape.choices else text
    if shape.item:
        raise _at(node, f"{dotted(keys)} should be a list, such as [first, second]")
    if shape.fields or shape.entry:
        raise _at(node, f"{dotted(keys) or 'the text'} {_NOT_A_SECTION}")
    raise _at(node, f"{dotted(keys)} should be a single value (put it in quotes if it starts with a bracket)")


def _read_mapping(node: MappingNode, shape: Shape, keys: Keys) -> dict[str, Written]:
    own: dict[str, Written] = {}
    merged: dict[str, Written] = {}
    for key, value in node.value:
        if key.tag == f"{_STANDARD_TAG}merge":
            for source in value.value if isinstance(value, SequenceNode) else [value]:
                if not isinstance(source, MappingNode):
                    raise _at(key, "`<<` should be followed by an alias of a section")
                merged = _read_mapping(source, shape, keys) | merged
            continue
        if not isinstance(key, ScalarNode):
            raise _at(key, f"{dotted(keys) or 'the text'} has a name that is not plain text")
        child = shape.child(key.value)
        if child is None:
            raise _at(key, unknown_setting((*keys, key.value), shape))
        name, held = child
        if name in own:
            raise _at(key, f"{dotted((*keys, name))} is set twice")
        own[name] = _read(value, held, (*keys, name))
    return merged | own


def _nothing(shape: Shape) -> Written:
    """An empty section or list is as good as `{}` or `[]`."""
    if shape.nullable or shape.takes_scalar:
        return None
    return [] if shape.item else {}


def _at(node: Node, complaint: str) -> Problem:
    return Problem(f"{complaint} (line {node.start_mark.line + 1})")


def _explain(error: ValidationError) -> str:
    """The first setting that is wrong. One that allows several types fails once for each."""
    failures = [(_setting_at(failure["loc"]), failure) for failure in error.errors()]
    keys = failures[0][0]
    name = dotted(keys) or "the settings"
    if failures[0][1]["type"] == "missing":
        return f"{name} is required"
    if failures[0][1]["type"] == "model_type":
        return f"{name} {_NOT_A_SECTION}"
    complaints = dict.fromkeys(_reword(failure["msg"]) for at, failure in failures if at == keys)
    complaint = " or ".join(complaints).replace(" or should be ", " or ")
    return f"{name} {complaint}" if re.match("should|needs|must", complaint) else f"{name}: {complaint}"


def _reword(message: str) -> str:
    message = re.sub(r"^(Value error, |\w+ (?=should))|, (unable to|got a) .*|\.$", "", message)
    for jargon, plain in _PLAIN_WORDS.items():
        message = message.replace(jargon, plain)
    return message


def _setting_at(location: Sequence[str | int]) -> Keys:
    """Pydantic's location, without the indexes and type names that it ends with."""
    shape, keys = ROOT, []
    for part in location:
        if isinstance(part, int) and (item := shape.item):
            shape = item
        elif child := shape.child(str(part)):
            name, shape = child
            keys.append(name)
        else:
            break
    return tuple(keys)
