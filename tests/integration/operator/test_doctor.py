"""`pith doctor`."""

import asyncio
import json
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from gateway.store.ledger import ledger
from pith.cli.doctor import doctor


@pytest.fixture
def examine(world, capsys, monkeypatch):
    async def examine():
        world.write()
        monkeypatch.setenv("PITH_HOME", str(world.home))
        capsys.readouterr()
        code = await asyncio.to_thread(doctor, as_json=True)
        world.printed = capsys.readouterr().out
        checks = json.loads(world.printed)["checks"]
        assert all(check["fix"] for check in checks if check["verdict"] in ("failed", "warning"))
        return code, {check["check"]: check["verdict"] for check in checks if check["verdict"] != "ok"}

    return examine


async def test_a_sound_set_up_passes_and_neither_bot_is_disturbed(world, discord, examine):
    world.environment["DISCORD_BOT_TOKEN"] = discord.token
    assert await examine() == (0, {"cache": "skipped"})
    assert "32,000 tokens, from the provider" in world.printed
    assert f"client_id={discord.application_id}" in world.printed
    assert set(world.tg.calls) == {"getMe"}
    assert (discord.logins_left, discord.commands) == (1000, {})


async def test_every_fault_is_found_in_one_run_and_no_secret_is_printed(world, discord, examine, tmp_path):
    world.sim.key = "the-right-key"
    world.environment |= {
        "OPENAI_API_KEY": "hunter2-hunter2",
        "TELEGRAM_BOT_TOKEN": "1:hunter2",
        "DISCORD_BOT_TOKEN": "hunter2",
        "DATABASE_URL": f"postgresql://pith:hunter2@/pith?host={tmp_path}",
        "REDIS_URL": f"unix://:hunter2@{tmp_path}/none",
    }
    failed = dict.fromkeys(("telegram", "discord", "model", "summariser", "redis", "database"), "failed")
    assert await examine() == (1, failed | {"window": "skipped", "cache": "skipped"})
    assert "hunter2" not in world.printed


async def test_privacy_mode_a_guessed_window_and_a_cold_cache_warn_and_a_missing_intent_fails(
    world, discord, examine, db
):
    world.tg.privacy, world.sim.states_window = True, False
    now = datetime.now(UTC)
    call = {"at": now, "day": now.date(), "model": "m", "purpose": "reply", "purses": [], "outcome": "done"}
    call |= dict.fromkeys(("session_id", "chat_id", "cut_id", "held_usd", "held_tokens"), 0)
    async with db.connect() as connection:
        await connection.execute(
            ledger.insert(), [call | {"id": uuid4(), "input": 9000, "cache_read": 900} for _ in range(20)]
        )
    warnings = dict.fromkeys(("privacy mode", "window", "cache"), "warning")
    assert await examine() == (0, warnings)
    assert "10% of the tokens of 20" in world.printed

    world.environment["DISCORD_BOT_TOKEN"], discord.message_content = discord.token, False
    assert await examine() == (1, warnings | {"intents": "failed"})


async def test_a_mistyped_setting_is_named(world, examine):
    world.configure(compresion={})
    assert await examine() == (1, {"settings": "failed"})
    assert "compression" in world.printed


async def test_a_redis_url_of_the_wrong_form_is_not_blamed_on_the_database(world, examine):
    world.environment["REDIS_URL"] = "localhost"
    assert await examine() == (1, {"redis": "failed", "cache": "skipped"})
