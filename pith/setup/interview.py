"""Each answer is tried before it is saved, so that a slip never replaces what worked."""

import asyncio
import os
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from gateway.domain.platform import BOTS, Bot
from gateway.settings import editing
from gateway.settings.files import load
from gateway.settings.models import ModelSettings, Provider
from gateway.settings.schema import Config
from pith.checkups import bots, models
from pith.checkups.finding import Finding
from pith.configuring import writing
from pith.dialogue import ask, ask_secret, choose, confirm
from pith.setup import ollama
from pith.setup.ollama import Ollama
from pith.setup.providers import OFFERED, USUAL_MODELS
from workers.models import spec
from workers.models.wires import PRESETS

_OF_THE_MODEL = ("context_length", "max_output", "price", "reasoning_effort")
_OF_THE_PROVIDER = ("base_url", "api_key_env")


def interview(home: Path) -> bool:
    """True if it ends with a bot."""
    print("Pith needs a model and a bot. Enter takes what is in brackets, and Ctrl-C leaves.\n")
    _model(load(home))
    for bot in BOTS.values():
        _bot(load(home), bot)
    return any(bot.variable in load(home).secrets for bot in BOTS.values())


def _model(config: Config) -> None:
    local, saved = ollama.find(), config.settings.model
    if local:
        print(f"Ollama runs at {local.url}, with {', '.join(local.models) or 'no model yet: see `ollama pull`'}.\n")
    model = saved
    keys: dict[Provider, dict[str, str]] = {}  # So that a mistyped model name does not cost the key again.
    while True:
        try:
            model = _ask_model(model, local)
        except ValidationError as error:
            print(f"That {error.errors()[0]['msg'].removeprefix('Value error, ')}.\n")
            continue
        typed = keys.setdefault(model.provider, {})
        settings = config.settings.model_copy(update={"model": model})
        trial = replace(config, settings=settings, secrets=ChainMap(typed, dict(config.secrets)))
        if model.provider not in ("offline", "ollama"):
            variable = spec.main(trial).key_variable
            if key := _ask_secret(trial, variable, "if it needs none" if PRESETS[model.provider].keyless else ""):
                typed[variable] = key
        if _accepted([asyncio.run(models.answers(spec.main(trial)))]):
            break
    was, now = saved.model_dump(), model.model_dump()
    changes = {f"model.{name}": "null" if now[name] is None else now[name] for name in now if now[name] != was[name]}
    _save(config.home, changes, typed)


def _ask_model(last: ModelSettings, local: Ollama | None) -> ModelSettings:
    """What described the last model or provider does not carry over to another."""
    usual: Provider = "ollama" if local and local.models else "openai"
    provider = choose("Provider", OFFERED, last.provider if last.name else usual)
    fields = last.model_dump(exclude_unset=True) | {"provider": provider}
    name = last.name
    if provider != last.provider:
        fields |= dict.fromkeys((*_OF_THE_PROVIDER, *_OF_THE_MODEL))
        name = ""
    if provider == "ollama" and local:
        fields["base_url"] = fields.get("base_url") or local.url
        name = name or next(iter(local.models), "")
    if provider in ("ollama", "openai-compatible"):
        fields["base_url"] = ask("Its address", fields.get("base_url") or PRESETS[provider].base_url or "")
    fields["name"] = "offline" if provider == "offline" else ask("Model", name or USUAL_MODELS.get(provider, ""))
    if last.name and fields["name"] != last.name:
        fields |= dict.fromkeys(_OF_THE_MODEL)
    return ModelSettings.model_validate(fields)


def _bot(config: Config, bot: Bot) -> None:
    print(f"\n{bot.title} gives a bot's token at {bot.token_source}.")
    while True:
        token = _ask_secret(config, bot.variable, f"to do without {bot.title}")
        if not (tried := token or config.secrets.get(bot.variable)):
            return
        findings = asyncio.run(bots.check(bot, config.settings, tried))
        if findings[0].verdict == "ok":
            while not _accepted(findings, "Check again, once that is done?"):
                findings = asyncio.run(bots.check(bot, config.settings, tried))
            break
        if _accepted(findings):
            break
    _save(config.home, {}, {bot.variable: token} if token else {})


def _ask_secret(config: Config, variable: str, when_empty: str) -> str:
    """A new value, or nothing where the present one stays."""
    if os.environ.get(variable, "").strip():
        print(f"{variable} comes from the environment, so Pith needs it there whenever it starts.")
        return ""
    hint = "to keep the present one" if variable in config.secrets else when_empty
    return ask_secret(f"{variable} (hidden{f'; Enter {hint}' if hint else ''})")


def _accepted(findings: Sequence[Finding], retry: str = "Try again? (No saves it as it is.)") -> bool:
    for finding in findings:
        finding.show()
    return all(finding.verdict != "failed" for finding in findings) or not confirm(retry)


def _save(home: Path, settings: Mapping[str, str], secrets: Mapping[str, str]) -> None:
    with writing(home):
        for name, value in secrets.items():
            editing.set_secret(home, name, value)
        for name, value in settings.items():
            editing.set_setting(home, name, value)
