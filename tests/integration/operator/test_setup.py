"""`pith setup`."""

import asyncio
import io
import os
import pty
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from gateway.domain.problem import Problem
from gateway.settings.files import load
from pith.cli.setup import setup
from pith.setup import ollama
from pith.setup.providers import USUAL_MODELS
from tests.simulators.memory_platform import until
from tests.simulators.model import ModelSimulator
from workers.models import prices


@pytest.fixture
def answer(world, monkeypatch, capsys):
    async def answer(*lines):
        monkeypatch.setenv("PITH_HOME", str(world.home))
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        await asyncio.to_thread(setup)
        assert not sys.stdin.read()
        return capsys.readouterr().out

    return answer


def start_afresh(world):
    del world.settings["model"], world.settings["auxiliary"], world.environment["TELEGRAM_BOT_TOKEN"]
    world.write()


async def test_a_wrong_key_or_token_is_asked_for_again_and_a_second_run_keeps_everything(world, discord, answer):
    start_afresh(world)
    world.sim.key = "the-right-key"
    printed = await answer(
        *("nonsense", "7", "not an address", "chat-model"),
        *("7", world.sim.url, "chat-model", "a-wrong-key", "y"),
        *("", world.sim.url + "/wrong", "", "the-right-key", ""),
        *("", world.sim.url, "", ""),
        *("1:wrong", "", world.tg.token),
        discord.token,
    )
    config = load(world.home)
    assert (config.settings.model.name, config.settings.model.base_url) == ("chat-model", world.sim.url)
    secrets = {"OPENAI_API_KEY": "the-right-key", "TELEGRAM_BOT_TOKEN": world.tg.token}
    secrets["DISCORD_BOT_TOKEN"] = discord.token
    assert secrets.items() <= config.secrets.items()
    assert f"client_id={discord.application_id}" in printed
    assert not [secret for secret in (*secrets.values(), "a-wrong-key") if secret in printed]

    await answer(*[""] * 6)
    assert load(world.home) == config


async def test_a_local_ollama_is_noticed_and_the_last_models_facts_are_dropped(world, answer, monkeypatch):
    world.configure(model={"context_length": 200_000})
    world.write()
    async with ModelSimulator(flavour="ollama", models=("nomic-embed-text", "qwen3:8b")) as local:
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{local.port}")
        assert "with qwen3:8b." in await answer("ollama", "", "", "", "")
    model = load(world.home).settings.model
    assert (model.provider, model.name, model.base_url, model.context_length) == ("ollama", "qwen3:8b", local.url, None)


async def test_leaving_after_a_failed_try_keeps_what_worked(world, answer):
    world.sim.key = world.environment["OPENAI_API_KEY"] = "the-right-key"
    world.write()
    before = {path: path.read_text() for path in world.home.iterdir()}
    with pytest.raises(Problem, match="answers ran out"):
        await answer("", "", "other-model", "a-wrong-key")
    assert {path: path.read_text() for path in world.home.iterdir()} == before


async def test_bare_pith_in_a_terminal_goes_from_nothing_to_a_bot_that_answers(world, get):
    start_afresh(world)
    terminal, its_end = pty.openpty()
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "pith"),
        env=os.environ | {"PITH_HOME": str(world.home)},
        start_new_session=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), its_end),
    )
    os.set_blocking(terminal, False)
    screen = bytearray()

    async def shown(text):
        def read():
            with suppress(BlockingIOError):
                screen.extend(os.read(terminal, 65536))
            return text.encode() in screen

        await until(read, 60)

    try:
        for question, line in {
            "Set it up now?": "",
            "Provider [openai]": "openai-compatible",
            "Its address": world.sim.url,
            "Model:": "chat-model",
            "OPENAI_API_KEY (": "",
            "TELEGRAM_BOT_TOKEN (": world.tg.token,
            "DISCORD_BOT_TOKEN (": "",
            "Start Pith now?": "",
        }.items():
            await shown(question)
            os.write(terminal, f"{line}\n".encode())
        await shown("Pith is ready")
        assert await world.ask("Hello") == "OK."
        assert (await get(re.search(r"page: (\S+)", screen.decode())[1])).status == 200
        assert world.tg.token not in screen.decode()
    finally:
        process.terminate()
        await process.wait()
        os.close(terminal)
        os.close(its_end)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":9000", "http://127.0.0.1:9000/v1"),
        ("[::1]:9000", "http://[::1]:9000/v1"),
        ("https://box.test/ollama/", "https://box.test:443/ollama/v1"),
    ],
)
def test_ollama_host_is_read_in_each_of_its_forms(host, url):
    assert ollama.address(host) == url


def test_the_price_table_knows_every_model_that_is_suggested():
    for provider, name in USUAL_MODELS.items():
        listing = prices.look_up(provider, name, None)
        assert listing.window
        assert listing.tariff(datetime.now(UTC))
