"""The two shapes that a message has in a file: Pith's own export, and OpenAI's chat messages."""

import json
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic import model_validator as validator

from gateway.domain.chat import OPERATOR
from gateway.domain.prompt import ToolCall
from gateway.domain.text import storable
from pith.sessions.lines import Line

MAX_CHARACTERS = 4_000_000
"""Of one message: more than any that Pith stores."""

_TEXT_PARTS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_MEDIA_PARTS = {"image_url": "image", "input_image": "image", "input_audio": "audio", "file": "file"}


def _part(part: object) -> str:
    match part:
        case str():
            return part
        case {"type": str(kind)} if kind in _MEDIA_PARTS:
            return f"[{_MEDIA_PARTS[kind]}, not imported]"
        case {"type": str(kind), **rest} if isinstance(text := rest.get(_TEXT_PARTS.get(kind)), str):
            return text
    raise ValueError("has a part that is not text, an image, audio or a file")


def _flattened(content: object) -> object:
    content = "\n".join(map(_part, content)) if isinstance(content, list) else content
    return storable(content) if isinstance(content, str) else content


def _as_text(arguments: object) -> str:
    return storable(arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False))


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9000:
        raise ValueError("should be from 1970 on")
    if moment.tzinfo is None:
        raise ValueError("should say its time zone, as 2026-03-31T14:00:00Z does")
    return moment.astimezone(UTC)


Words = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Name = Annotated[str, Field(max_length=1000), AfterValidator(storable)]


class _Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @validator(mode="before")
    @classmethod
    def _tidied(cls, given: object) -> object:
        """Libraries write null for what is unset."""
        if isinstance(given, dict):
            return {name.strip().casefold(): value for name, value in given.items() if value is not None}
        return given


class Call(_Shape):
    id: Name
    name: Name = Field(validation_alias=AliasChoices("name", AliasPath("function", "name")))
    arguments: Annotated[Words, BeforeValidator(_as_text)] = Field(
        "{}", validation_alias=AliasChoices("arguments", AliasPath("function", "arguments"))
    )


class Said(_Shape):
    role: Annotated[
        Literal["user", "assistant", "tool", "system", "developer"],
        BeforeValidator(lambda role: str(role).strip().casefold()),
    ]
    text: Annotated[Words, BeforeValidator(_flattened)] = Field(
        "", validation_alias=AliasChoices("text", "content", "refusal")
    )
    at: Annotated[datetime, AfterValidator(_in_utc)] | None = None
    seq: int | None = None
    turn: int = 0
    author: Name = Field("", validation_alias=AliasChoices("author", "name"))
    author_id: Name = ""
    calls: tuple[Call, ...] = Field((), validation_alias=AliasChoices("calls", "tool_calls"))
    call_id: Name = Field("", validation_alias=AliasChoices("call_id", "tool_call_id"))
    failed: bool = False

    @validator(mode="after")
    def _complete(self) -> Self:
        if not {"text", "calls"} & self.model_fields_set:
            raise ValueError("has no `text` or `content`")
        if self.calls and self.role != "assistant":
            raise ValueError("has tool calls, which only an assistant makes")
        return self

    def as_line(self) -> Line | None:
        """`None` for a system prompt, since Pith has its own, and for a blank reply, which providers refuse."""
        match self.role:
            case "user":
                speaker = (self.author, self.author_id) if self.author else (OPERATOR.name, OPERATOR.id)
                # In an export, a message that belongs to no turn did not address the bot.
                return Line("user", self.text, self.at, *speaker, addressed=self.seq is None or self.turn != 0)
            case "assistant" if self.text.strip() or self.calls:
                calls = tuple(ToolCall(call.id, call.name, call.arguments) for call in self.calls)
                return Line("assistant", self.text, self.at, calls=calls)
            case "tool":
                return Line("tool", self.text, self.at, call_id=self.call_id, failed=self.failed)
        return None
