"""A conversation over one wire, kept as the agent keeps it."""

from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from gateway.domain.prompt import AssistantMessage, Prompt, ToolMessage, ToolSpec, UserMessage
from tests.simulators.model import ModelSimulator, Say, in_order
from workers.models.protocol import Request
from workers.models.wires import Endpoint, open_wire

KEY = "key-4f9c2b7e1d"
SYSTEM = "You answer questions about orders. " * 800
LOOK = ToolSpec("look", "Look an order up.", '{"type":"object","properties":{"order":{"type":"integer"}}}')

SERVERS = {  # name: provider, flavour, model
    "compatible": ("openai-compatible", "generic", "simulated"),
    "llama.cpp": ("openai-compatible", "llama.cpp", "simulated"),
    "vllm": ("openai-compatible", "vllm", "simulated"),
    "ollama": ("ollama", "ollama", "qwen3"),
    "gemini": ("gemini", "gemini", "gemini-3.5-flash"),
    "deepseek": ("deepseek", "deepseek", "deepseek-flash"),
    "openrouter": ("openrouter", "openrouter", "moonshotai/kimi-k2"),
    "openrouter-claude": ("openrouter", "openrouter", "anthropic/claude-sonnet-5.6"),
    "openai": ("openai", "generic", "gpt-6-sol"),
    "older-openai": ("openai", "generic", "gpt-5.2"),
    "claude": ("anthropic", "generic", "claude-sonnet-5-6"),
    "older-claude": ("anthropic", "generic", "claude-haiku-4-5"),
}


def on(*servers):
    return pytest.mark.parametrize("server", servers)


every_server = on(*SERVERS)
every_format = on("compatible", "openai", "claude")


class Talk:
    def __init__(self, sim, wire):
        self.sim, self.wire = sim, wire
        self.messages, self.streamed = [], []
        self.settled = self.checkpoint = None

    def hear(self, text, images=()):
        self.messages.append(UserMessage(text, images))

    async def ask(self, *answers, tokens=0, **options):
        """Send the conversation as it stands, and keep nothing."""
        if answers:
            self.sim.respond = in_order(*answers)
        if not self.messages:
            self.hear("Where is order 7?")
        settled = self.settled or len(self.messages)
        prompt = Prompt(SYSTEM, tuple(self.messages), (LOOK,), settled, self.checkpoint, tokens=tokens)
        request = Request(prompt, **{"max_tokens": 2000, "cache_key": "session-1", **options})
        return await self.wire.complete(request, self.streamed.append)

    async def step(self, answer, result="Shipped.", **options):
        reply = await self.ask(answer, **options)
        self.messages.append(AssistantMessage(reply.text, reply.calls, reply.native, "live"))
        if reply.calls and len(result) > 500:
            self.settled = self.settled or len(self.messages)
        self.messages += (ToolMessage(call.id, call.name, result) for call in reply.calls)
        return reply

    def restate(self, standing):
        self.messages = [
            replace(m, standing=standing) if isinstance(m, AssistantMessage) and m.standing != "finished" else m
            for m in self.messages
        ]

    def end_turn(self):
        self.restate("finished")
        self.messages = [replace(m, text=m.text[:100]) if isinstance(m, ToolMessage) else m for m in self.messages]
        self.settled = None

    @property
    def last(self):
        return self.sim.requests[-1]


def looking(order=7, thinking="I should look it up."):
    return Say(calls=[("look", {"order": order})], thinking=thinking and f"{thinking} {order}")


@asynccontextmanager
async def opened(endpoint):
    wire = open_wire(endpoint)
    try:
        yield wire
    finally:
        await wire.close()


@asynccontextmanager
async def talking(server, *, refusals=0, timeout=30, effort=None, api_key=KEY, **simulator):
    provider, flavour, model = SERVERS[server]
    async with ModelSimulator(**{"flavour": flavour, "models": [model], "key": KEY, **simulator}) as sim:
        async with opened(Endpoint(provider, model, sim.url, api_key, timeout, effort)) as wire:
            yield Talk(sim, wire)
        assert len(sim.refused) == refusals, sim.refused
