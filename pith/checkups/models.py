"""Whether a model answers, and how large its window is."""

import asyncio
from contextlib import suppress

from gateway.domain.chat import Preferences
from gateway.domain.problem import Problem
from gateway.domain.prompt import Prompt, UserMessage
from gateway.settings.schema import Config
from gateway.store.database import Database
from pith.checkups.finding import Finding
from workers.context.policy import limits_for
from workers.models.catalog import Models
from workers.models.profile import WindowSource
from workers.models.protocol import Request, Transient
from workers.models.spec import Spec
from workers.models.wires import open_wire

_PATIENCE_SECONDS = 120
"""A local server may have to load the model first."""
_CRAMPED = 8192
_GREETING = Request(Prompt("Answer in one word.", (UserMessage("Hello"),), tokens=20), max_tokens=16)


async def answers(spec: Spec, check: str = "model") -> Finding:
    """It makes one tiny call, because a list of models proves neither the key nor the credit."""
    reach = "Check that its server runs, the network and base_url, then try again."
    try:
        spec.check()
        wire = open_wire(spec.endpoint)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await wire.complete(_GREETING, lambda _: None)
        finally:
            await wire.close()
    except TimeoutError:
        return Finding(check, "failed", f"{spec.name} did not answer in {_PATIENCE_SECONDS} seconds.", reach)
    except Transient as outage:
        return Finding(check, "failed", str(outage), reach)
    except Problem as problem:
        return Finding(check, "failed", str(problem), "Check the name, the key and the credit; `pith setup` sets them.")
    return Finding(check, "ok", f"{spec.name} answers ({spec.place}).")


async def window(config: Config, db: Database) -> Finding:
    with suppress(Problem):  # The model's own finding names it.
        async with Models.open(config, db) as models:
            model = await models.chat(Preferences())
        limits = limits_for(config.settings.compression, Preferences(), model.name, model.window, model.price_step)
        detail = f"{model.window:,} tokens, {model.window_source}. Sessions are compacted at {limits.due_at:,}."
        if model.window_source is WindowSource.GUESS:
            return Finding("window", "warning", detail, "Run `pith config set model.context_length TOKENS`.")
        if model.window < _CRAMPED:
            fix = "It works, but compacts often. Give the server more: for Ollama, set OLLAMA_CONTEXT_LENGTH=32768."
            return Finding("window", "warning", detail, fix)
        return Finding("window", "ok", detail)
    return Finding("window", "skipped", "It needs a model.")
