"""What each setting may hold, as the types of the Settings model tell it, and the dotted names of all."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gateway.domain.problem import Problem
from gateway.settings.schema import Settings

Keys = tuple[str, ...]

ANY_NAME = "NAME"  # Stands for a name of the operator's choosing, as in mcp_servers.NAME.url.


@dataclass(frozen=True)
class Shape:
    options: tuple[object, ...]
    """The types that are allowed here."""

    @classmethod
    def of(cls, annotation: object) -> "Shape":
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return cls.of(arguments[0])
        if origin in (Union, UnionType):
            return cls(tuple(option for argument in arguments for option in cls.of(argument).options))
        return cls((annotation,))

    @property
    def fields(self) -> dict[str, FieldInfo]:
        """The settings of a section."""
        sections = (o for o in self.options if isinstance(o, type) and issubclass(o, BaseModel))
        return next((section.model_fields for section in sections), {})

    @property
    def entry(self) -> "Shape | None":
        """What a mapping holds under names of the operator's choosing."""
        return next((Shape.of(get_args(o)[1]) for o in self.options if get_origin(o) is dict), None)

    @property
    def item(self) -> "Shape | None":
        """What a list holds."""
        lists = (o for o in self.options if get_origin(o) in (tuple, list, frozenset))
        return next((Shape.of(get_args(o)[0]) for o in lists), None)

    @property
    def choices(self) -> list[object]:
        return [choice for o in self.options if get_origin(o) is Literal for choice in get_args(o)]

    @property
    def nullable(self) -> bool:
        return NoneType in self.options

    @property
    def takes_scalar(self) -> bool:
        singles = (Shape((o,)) for o in self.options if o is not NoneType)
        return any(not (single.fields or single.entry or single.item) for single in singles)

    def child(self, key: str) -> "tuple[str, Shape] | None":
        """The key as Pith spells it, and what it holds."""
        if field := self.fields.get(key.lower()):
            return key.lower(), Shape.of(field.annotation)
        return (key, self.entry) if self.entry else None


ROOT = Shape.of(Settings)


def every_setting(shape: Shape = ROOT, keys: Keys = ()) -> Iterator[tuple[Keys, FieldInfo]]:
    """Each field, sections included, before the fields inside it."""
    if shape.entry:
        yield from every_setting(shape.entry, (*keys, ANY_NAME))
    for name, field in shape.fields.items():
        yield (*keys, name), field
        yield from every_setting(Shape.of(field.annotation), (*keys, name))


def locate(name: str) -> tuple[Keys, Shape]:
    """The keys in a dotted name. A name of the operator's choosing, such as gpt-4.1, may have dots too."""
    shape, parts = ROOT, name.split(".")
    keys: list[str] = []
    while parts:
        length = 1
        if entry := shape.entry:
            inner = (index for index, part in enumerate(parts) if index and part.lower() in entry.fields)
            length = next(inner, len(parts))
        key, parts = ".".join(parts[:length]), parts[length:]
        child = shape.child(key)
        if child is None and not shape.fields:
            raise Problem(f"{dotted(keys)} has no settings inside it.")
        if child is None:
            raise Problem(f"{unknown_setting((*keys, key), shape)}.")
        key, shape = child
        keys.append(key)
    return tuple(keys), shape


def dotted(keys: Sequence[str]) -> str:
    """A name fit for an error. A key ends at its first odd character: `{TOKEN:abc}` is a key with a secret."""
    return ".".join(re.sub(r"(?s)[^\w./-].*|(?<=.{40}).+", "…", key) for key in keys)


def unknown_setting(keys: Keys, siblings: Shape) -> str:
    """Say that there is no such setting, and what may have been meant."""
    *parents, key = keys
    complaint = f"{dotted(keys)} is not a setting"
    if re.search(r"(^|_)(api_?key|key|token|secret|password)$", key.lower()):
        return f"{complaint}: keys and tokens go in .env, under names such as OPENAI_API_KEY"
    if nearest := difflib.get_close_matches(key.lower(), siblings.fields, n=1, cutoff=0.7):
        return f"{complaint}: the nearest is {dotted([*parents, *nearest])}"
    elsewhere = {other[-1]: other for other, _ in reversed(list(every_setting()))}
    if nearest := difflib.get_close_matches(key.lower().rpartition(".")[2], elsewhere, n=1, cutoff=0.8):
        return f"{complaint}: the nearest is {dotted(elsewhere[nearest[0]])}"
    return f"{complaint}: the choices there are {', '.join(siblings.fields)}"
