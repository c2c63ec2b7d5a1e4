"""/model: show the chat's model and the choices, or let an admin change it."""

import asyncio
import re
from dataclasses import replace
from decimal import Decimal

from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.domain.session import Session
from gateway.store import chats
from workers.commands.handler import Call, Instant
from workers.models.figures import dollars
from workers.models.model import Model
from workers.models.protocol import Usage

_NAME = re.compile(r"[\w~][\w.:/@+~-]{0,199}")


async def run(call: Call) -> str:
    current = await call.runtime.models.chat(call.session.chat.preferences)
    if name := call.argument.strip("`"):
        return await _change(call, current, name)
    return await _show(call, current)


async def _show(call: Call, current: Model) -> str:
    models = call.runtime.models
    lines = [f"This chat uses {_described(current)}."]
    found = await asyncio.gather(*(models.find(name) for name in models.choices if name != current.name))
    if others := [model for model in found if model]:
        lines += ["", "Other choices:"]
        lines += [f"- {_described(model)}. {_cache_lost(call.session, current, model)}".rstrip() for model in others]
    return "\n".join([*lines, "", "An admin can change it with `/model NAME`, and go back with `/model default`."])


async def _change(call: Call, current: Model, name: str) -> str:
    if call.speaker.rank < Rank.ADMIN:
        raise Problem("Only an admin can change the model.")
    models, session = call.runtime.models, call.session
    default = models.choices[0]
    name = default if name.casefold() == "default" else name
    offered = name.casefold() in map(str.casefold, models.choices)
    chosen = await models.find(name) if offered or _NAME.fullmatch(name) else None
    if chosen is None:
        choices = ", ".join(f"`{choice}`" for choice in models.choices)
        raise Problem(f"I know no model of that name. Choose from {choices}, or add it to `model.choices`.")
    if chosen is not current and (trouble := chosen.profile.trouble):
        raise Problem(f"The model is unchanged. {trouble}")
    own = None if chosen.name == default else chosen.name
    async with call.runtime.db.transaction() as transaction:
        await chats.choose(transaction, session.chat.id, lambda preferences: replace(preferences, model=own))
    if chosen is current:
        return f"This chat already uses `{chosen.name}`."
    lost = _cache_lost(session, current, chosen)
    return f"This chat now uses {_described(chosen)}. Its history is kept. {lost}".rstrip()


def _described(model: Model) -> str:
    price = "price unknown"
    if rates := model.rates:
        plain, output = (dollars(round(rate * 1e6, 4)) for rate in (rates.input, rates.output))
        price = f"{plain} in and {output} out a million tokens"
    return f"`{model.name}` ({model.window:,}-token window, {price})"


def _cache_lost(session: Session, current: Model, other: Model) -> str:
    size = session.tokens
    if not size:
        return ""
    if size > other.window:
        return "The conversation is larger than that window, so it is compacted before the next reply."
    cold = _cost(other, Usage(input=size, cache_write=size))
    reading = f"the next reply reads {size:,} tokens afresh, " + (
        "at an unknown price" if cold is None else f"for about {dollars(cold)}"
    )
    if not current.cache_warm(session):
        return f"No warm cache is lost: either way {reading}."
    warm = _cost(current, Usage(input=size, cache_read=size))
    return f"Changing loses the cache: {reading}" + ("." if warm is None else f" in place of {dollars(warm)}.")


def _cost(model: Model, usage: Usage) -> Decimal | None:
    return tariff.cost(usage) if (tariff := model.profile.tariff) else None


HANDLER = Instant(Command("model", "Show this chat's model, or change it (admins)", "a model's name, or default"), run)
