"""The Chat Completions wire: any compatible server, Gemini, OpenRouter, DeepSeek and Ollama."""

from collections.abc import Callable
from dataclasses import replace

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from workers.models.protocol import Completion, Description, Request
from workers.models.wires import history, ollama
from workers.models.wires.chat_reply import ChatReader
from workers.models.wires.chat_request import Quirks, chat_body, is_claude
from workers.models.wires.connection import Connection, encode
from workers.models.wires.endpoint import Endpoint
from workers.models.wires.errors import Refused
from workers.models.wires.think_tags import ThinkFilter


class _Listed(BaseModel):
    id: str = ""
    owned_by: str | None = None
    # llama.cpp, vLLM, OpenRouter, Groq. llama.cpp's `n_ctx_train` is not what it serves.
    window: int | None = Field(
        default=None,
        validation_alias=AliasChoices(AliasPath("meta", "n_ctx"), "max_model_len", "context_length", "context_window"),
    )
    max_output: int | None = Field(
        default=None,
        validation_alias=AliasChoices(AliasPath("top_provider", "max_completion_tokens"), "max_completion_tokens"),
    )


class _Listing(BaseModel):
    data: list[_Listed]


class _Properties(BaseModel):
    window: int | None = Field(default=None, validation_alias=AliasPath("default_generation_settings", "n_ctx"))


class ChatCompletions:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._origin = endpoint.origin
        self._connection = Connection(endpoint)
        self._quirks = Quirks(no_max_tokens=self._connection.address.startswith("https://api.openai.com/"))
        self._is_ollama = endpoint.provider == "ollama"
        self._starts_thinking = False

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        history.refuse_compaction(request)
        window = await ollama.served_window(self._connection, self._endpoint.model) if self._is_ollama else None
        ollama.check_fit(request, window)
        completion = await self._negotiate(request, on_text)
        if self._is_ollama:
            window = window or await ollama.served_window(self._connection, self._endpoint.model)
            ollama.check_nothing_dropped(request, window, completion.usage)
        return completion

    async def describe(self) -> Description:
        address, name = self._connection.address, self._endpoint.model
        listing = await self._connection.ask(f"{address}/models", _Listing)
        models = listing.data if listing else []
        # llama.cpp serves its one model under any name.
        listed = next((model for model in models if model.id == name), None) or next(
            (model for model in models if model.owned_by == "llamacpp" and len(models) == 1), _Listed()
        )
        self._is_ollama |= any(model.owned_by == "library" for model in models)
        if self._is_ollama:
            return Description(await ollama.served_window(self._connection, name), serial=True)
        if listed.owned_by == "llamacpp" and not listed.window:
            properties = await self._connection.ask(f"{address.removesuffix('/v1')}/props", _Properties)
            return Description((properties and properties.window) or None, serial=True)
        return Description(listed.window or None, listed.max_output or None, serial=listed.owned_by == "llamacpp")

    async def close(self) -> None:
        await self._connection.close()

    async def _negotiate(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        """Servers do not say beforehand what they take. A refusal is free, and is remembered."""
        quirks = self._quirks
        claude, long_writes = is_claude(self._endpoint), request.cache_lifetime == "1h"
        while True:
            text = ThinkFilter(on_text, starts_thinking=self._starts_thinking)
            reader = ChatReader(self._origin, text, claude=claude, long_writes=long_writes)
            body = encode(chat_body(self._endpoint, request, quirks))
            try:
                completion = await self._connection.stream("/chat/completions", body, reader)
            except Refused as refusal:
                learnt = _learn(quirks, refusal.said)
                if learnt == quirks:
                    raise
                quirks = learnt
                self._quirks = replace(learnt, no_bound_thinking=False)  # That one is about a single conversation.
            else:
                self._starts_thinking = text.started_thinking
                self._is_ollama |= reader.from_ollama
                return completion


def _learn(quirks: Quirks, said: str) -> Quirks:
    if "max_completion_tokens" in said:
        return replace(quirks, no_max_tokens=True)
    if "stream_options" in said:
        return replace(quirks, no_stream_options=True)
    if "must alternate" in said:
        return replace(quirks, no_repeated_roles=True)
    if history.unbound(said):
        return replace(quirks, no_bound_thinking=True)
    return quirks
