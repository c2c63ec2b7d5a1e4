"""/allow, /deny, /privacy, /settings, /focus and `pith access`."""

from dataclasses import replace

import pytest

from gateway import allowlists
from gateway.domain.chat import Address, Preferences, Rank
from gateway.domain.problem import Problem
from gateway.inbox import Inbox
from gateway.store import sessions
from pith.cli.access import app
from tests.simulators.memory_platform import (
    ADMIN,
    COMMANDS,
    GROUP,
    LISTS,
    MEMBER,
    OTHER_GROUP,
    STRANGER,
    ground_with,
    private,
    says,
    stored,
)
from workers.commands import allow, chat_settings, deny, details, focus, privacy
from workers.commands.handler import Call

HANDLERS = {each.HANDLER.command.name: each.HANDLER for each in (allow, chat_settings, deny, details, focus, privacy)}


@pytest.fixture
async def ground(database_url, redis_url):
    async with ground_with(database_url, redis_url, telegram=LISTS) as ground:
        yield ground


async def session_at(ground, address):
    async with ground.db.connect() as connection:
        return await sessions.ensure(connection, address)


async def run(ground, text, where=GROUP, user=ADMIN, rank=Rank.ADMIN):
    message = says(user, text, where).message
    message = replace(message, speaker=replace(message.speaker, rank=rank))
    return await HANDLERS[message.command.name].run(Call(ground, await session_at(ground, where), message))


async def is_heard(ground, user, where=None, **fields):
    arrival = says(user, "hello", where, **fields)
    await Inbox(ground, "telegram", COMMANDS).accept(arrival)
    return arrival.message.id in [message.id for message in await stored(ground)]


async def test_an_admin_opens_a_group_and_closes_it_again(ground):
    await run(ground, "/allow", OTHER_GROUP)
    assert await is_heard(ground, MEMBER, OTHER_GROUP)
    await run(ground, "/deny", OTHER_GROUP)
    assert not await is_heard(ground, MEMBER, OTHER_GROUP)


async def test_an_admin_allows_promotes_and_denies_a_user_by_id(ground):
    await run(ground, f"/allow {STRANGER}")
    assert await is_heard(ground, STRANGER)
    await run(ground, f"/allow Admin {STRANGER}")
    assert "already" in await run(ground, f"/allow user {STRANGER}")
    assert (await allowlists.entries(ground))[-1].level == "admin"
    await run(ground, f"/deny {STRANGER}")
    assert not await is_heard(ground, STRANGER)


@pytest.mark.parametrize(
    ("text", "where", "user", "cause"),
    [
        ("/allow", private(ADMIN), ADMIN, "Add the id"),
        ("/allow admin", GROUP, ADMIN, "Add the id"),
        ("/allow admin -100", GROUP, ADMIN, "only a user"),
        ("/allow @someone", GROUP, ADMIN, "no id of a user or a chat on Telegram"),
        (f"/deny {ADMIN}", GROUP, ADMIN, "yourself"),
        (f"/deny {ADMIN}", GROUP, MEMBER, "config.yaml"),
        ("/allow 5", Address("terminal", "main"), ADMIN, "pith access"),
    ],
)
async def test_a_change_of_access_that_makes_no_sense_is_refused(ground, text, where, user, cause):
    before = await allowlists.entries(ground)
    with pytest.raises(Problem, match=cause):
        await run(ground, text, where, user)
    assert await allowlists.entries(ground) == before


async def test_a_member_opts_out_and_back_in(ground):
    await run(ground, "/privacy OUT", user=MEMBER, rank=Rank.MEMBER)
    assert "opted out" in await run(ground, "/privacy", user=MEMBER, rank=Rank.MEMBER)
    assert not await is_heard(ground, MEMBER, GROUP, addressed=False)
    await run(ground, "/privacy in", user=MEMBER, rank=Rank.MEMBER)
    assert await is_heard(ground, MEMBER, GROUP, addressed=False)


async def test_settings_are_changed_shown_and_reset(ground):
    changes = {
        "answer": "Always",
        "keep": "off",
        "notice": "on",
        "timezone": "america/new york",
        "persona": "A `pirate`\nof few words",
        "threshold": "0.3",
        "threshold_tokens": "40000",
        "tail_mode": "LEGACY",
    }
    for name, value in changes.items():
        await run(ground, f"/settings {name} {value}")
    assert (await session_at(ground, GROUP)).chat.preferences == Preferences(
        always_answer=True,
        keep_unaddressed=False,
        announce_compaction=True,
        timezone="America/New_York",
        persona="A `pirate`\nof few words",
        threshold=0.3,
        threshold_tokens=40_000,
        tail_mode="legacy",
    )
    shown = await run(ground, "/settings", user=MEMBER, rank=Rank.MEMBER)
    assert "`America/New_York`" in shown and "`A 'pirate' of few words`" in shown
    for name in changes:
        await run(ground, f"/settings {name} default")
    assert (await session_at(ground, GROUP)).chat.preferences == Preferences()


@pytest.mark.parametrize(
    ("argument", "rank", "cause"),
    [
        ("keep off", Rank.MEMBER, "Only a moderator"),
        ("threshold 0.3", Rank.MODERATOR, "Only an admin"),
        ("threshold 1.5", Rank.ADMIN, "up to 0.95"),
        ("threshold nan", Rank.ADMIN, "up to 0.95"),
        ("threshold_tokens 5", Rank.ADMIN, "from 1000"),
        ("timezone ../../etc/passwd", Rank.ADMIN, "Europe/Madrid"),
        ("colour red", Rank.ADMIN, "The settings are"),
        pytest.param("persona " + "x" * 2001, Rank.ADMIN, "2,000", id="a long persona"),
    ],
)
async def test_a_wrong_setting_changes_nothing_and_names_the_cause(ground, argument, rank, cause):
    with pytest.raises(Problem, match=cause):
        await run(ground, f"/settings {argument}", rank=rank)
    assert (await session_at(ground, GROUP)).chat.preferences == Preferences()


async def test_focus_hides_activity_and_turning_it_off_shows_what_was_hidden(ground):
    await run(ground, "/focus")
    assert (await session_at(ground, GROUP)).chat.preferences.hide_activity
    assert await run(ground, "/details") in await run(ground, "/focus off")
    assert not (await session_at(ground, GROUP)).chat.preferences.hide_activity


def test_the_command_line_allows_denies_and_lists(database_url, redis_url, tmp_path, monkeypatch, capsys):
    for name, value in {"PITH_HOME": str(tmp_path), "DATABASE_URL": database_url, "REDIS_URL": redis_url}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "config.yaml").write_text("discord: {allowed_roles: [42]}")
    for words in ("allow telegram -1001234", "allow discord 7 --admin", "deny telegram 8", "list"):
        capsys.readouterr()
        app(words, result_action="return_value")
    assert [line.split() for line in capsys.readouterr().out.splitlines()] == [
        ["discord", "42", "allowed", "role", "config.yaml"],
        ["discord", "7", "admin", "database"],
        ["telegram", "-1001234", "allowed", "database"],
        ["telegram", "8", "denied", "database"],
    ]
