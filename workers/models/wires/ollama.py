"""Noticing what Ollama does not report: it drops the oldest messages of a prompt that is too long."""

from pydantic import BaseModel

from workers.models.protocol import Overflow, Request, Usage
from workers.models.wires.connection import Connection, encode

SMALLEST_WINDOW = 2048
SHORTFALL = 0.8
"""A count below this share of our estimate is more than two tokenizers usually differ by."""


class _Loaded(BaseModel):
    name: str
    context_length: int | None = None


class _Running(BaseModel):
    models: list[_Loaded] = []


async def served_window(connection: Connection, model: str) -> int | None:
    """The window depends on the machine and is known only once the model is loaded, which an empty prompt does."""
    api = connection.address.removesuffix("/v1") + "/api"

    async def loaded() -> _Loaded | None:
        running = await connection.ask(f"{api}/ps", _Running) or _Running()
        return next((each for each in running.models if each.name.lower() in names), None)

    names = (model.lower(), f"{model.lower()}:latest")
    found = await loaded()
    if found is None:
        await connection.ask(f"{api}/generate", _Running, encode({"model": model, "stream": False}))
        found = await loaded()
    return found.context_length if found else None


def check_fit(request: Request, window: int | None) -> None:
    if window and request.prompt.tokens > _room(request, window):
        raise Overflow(window)


def check_nothing_dropped(request: Request, window: int | None, usage: Usage | None) -> None:
    """Our estimate may have been low. Then Ollama's count is at the brim, or far short of the estimate."""
    if usage is None:
        return
    estimate = request.prompt.tokens
    at_the_brim = window is not None and usage.input > _room(request, window)
    short = estimate > (window or SMALLEST_WINDOW) * 0.6 and usage.input < estimate * SHORTFALL
    if at_the_brim or short:
        error = Overflow(window)
        error.usage = usage
        raise error


def _room(request: Request, window: int) -> int:
    return window - min(request.max_tokens, window // 8)
