"""What is let in, with what rank, and what is stored of it."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from gateway import allowlists, attachments, pairing
from gateway.domain.chat import Address, Rank
from gateway.domain.message import Attachment
from gateway.domain.problem import Problem
from gateway.domain.reply import Reply
from gateway.domain.session import Turn
from gateway.inbox import KEEPING_NOTICE, Inbox
from gateway.limits import MAX_CHARACTERS
from gateway.platforms.port import MAX_ATTACHMENT_BYTES, Download
from gateway.store import chats, consent, files, sessions
from tests.simulators.memory_platform import (
    ADMIN,
    COMMANDS,
    FRIEND,
    GROUP,
    LISTS,
    MEMBER,
    OTHER_GROUP,
    STRANGER,
    commit_reply,
    dump,
    ground_with,
    jobs,
    postgres_away,
    private,
    rows,
    says,
    serving,
    stored,
    unsent,
    until,
)

SUPERGROUP = Address("telegram", "-1009", shared=True)
NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


@pytest.fixture
async def ground(database_url, redis_url):
    async with ground_with(database_url, redis_url, telegram=LISTS) as ground:
        yield ground


@pytest.fixture
def intake(ground):
    return Inbox(ground, "telegram", COMMANDS)


@pytest.fixture
async def new_ground(database_url, redis_url):
    """Nobody is listed."""
    async with ground_with(database_url, redis_url) as ground:
        yield ground


async def yes():
    return True


async def no():
    return False


async def never():
    pytest.fail("The platform was asked.")


def file(name="a.txt", content=b"hello", size=None, fetch=None):
    async def content_of():
        return content

    return Download(Attachment("document", name, "text/plain"), size, fetch or content_of)


async def texts(ground):
    return [message.text for message in await stored(ground)]


async def answers(ground):
    return [reply.text for reply in await unsent(ground) if reply.text != KEEPING_NOTICE]


async def session_at(ground, address):
    async with ground.db.connect() as connection:
        return await sessions.ensure(connection, address)


async def choose(ground, address, **choices):
    chat = (await session_at(ground, address)).chat
    async with ground.db.transaction() as transaction:
        await chats.choose(transaction, chat.id, lambda chosen: replace(chosen, **choices))


async def start_turn(ground, request):
    session = await session_at(ground, request.message.address)
    fresh = sessions.sessions.update().values(turn=Turn(1, request.message), stop_requested=False)
    await rows(ground, fresh.where(sessions.sessions.c.id == session.id).returning(sa.true()))


async def test_each_speaker_gets_the_rank_of_the_table(ground, intake):
    for arrival in (
        says(ADMIN, "admin in private"),
        says(FRIEND, "friend in private"),
        says(ADMIN, "admin in the group", GROUP),
        says(MEMBER, "member in the group", GROUP, moderates=never),
        says(MEMBER, "/context", GROUP, moderates=yes),
        says(ADMIN, "/allow", OTHER_GROUP, moderates=never),
    ):
        assert await intake.accept(arrival) is None
    ranks = [message.speaker.rank for message in await stored(ground)]
    assert ranks == [Rank.ADMIN, Rank.MODERATOR, Rank.ADMIN, Rank.MEMBER, Rank.MODERATOR, Rank.ADMIN]


async def test_no_way_in_skips_the_check_and_nothing_of_a_stranger_is_stored(ground, intake):
    for user, where in ((STRANGER, None), (MEMBER, None), (FRIEND, OTHER_GROUP), (ADMIN, OTHER_GROUP)):
        for arrival in (
            says(user, "hello", where, downloads=(file(fetch=never),)),
            says(user, "/compress", where, moderates=never),
            says(user, "/stop", where, ticket="a button", moderates=never),
            says(user, "changed", where, event="edited"),
            says(user, "", where, event="deleted"),
        ):
            await intake.accept(arrival)
    assert await dump(ground) == ""
    assert jobs(ground) == []


async def test_empty_allowlists_admit_no_one(new_ground):
    intake = Inbox(new_ground, "telegram", COMMANDS)
    assert await intake.accept(says(ADMIN, "hello"))
    assert await intake.accept(says(ADMIN, "/allow", GROUP))
    assert await dump(new_ground) == ""


async def test_a_stranger_is_told_their_id_once(intake):
    assert await intake.accept(says("777", "chatter", OTHER_GROUP, addressed=False)) is None
    assert "777" in await intake.accept(says("777", "hello"))
    assert await intake.accept(says("777", "hello?")) is None
    in_group = await intake.accept(says("777", "hello", OTHER_GROUP))
    assert "777" in in_group and OTHER_GROUP.chat in in_group


async def test_a_role_lets_its_holder_ask_but_opens_no_channel(database_url, redis_url):
    channel = Address("discord", "500", shared=True)
    async with ground_with(database_url, redis_url, discord={"allowed_roles": [42]}) as ground:
        intake = Inbox(ground, "discord", COMMANDS)
        await intake.accept(says(MEMBER, "a question", channel, roles=("41", "42")))
        await intake.accept(says(MEMBER, "chatter", channel, roles=("42",), addressed=False))
        for _ in range(2):  # Each slash command hangs until it is answered.
            assert await intake.accept(says(STRANGER, "/context", channel, roles=("41",), ticket="token"))
        assert await texts(ground) == ["a question"]


async def test_a_redelivered_message_is_stored_and_downloaded_once(ground, intake):
    arrival = says(FRIEND, "read this", downloads=(file(),))
    await intake.accept(arrival)
    after_restart = Inbox(ground, "telegram", COMMANDS)
    await after_restart.accept(replace(arrival, downloads=(file(fetch=never),)))
    assert await texts(ground) == ["read this"]
    assert jobs(ground) == [("pith.hygiene", (await session_at(ground, private(FRIEND))).id)]


async def test_a_command_above_ones_rank_or_unknown_is_refused_once(ground, intake):
    refused = [
        says(MEMBER, "/compress", GROUP, moderates=no, ticket="t"),
        says(MEMBER, "/allow", GROUP, moderates=never),
        says(MEMBER, "/frobnicate", GROUP, moderates=never),
    ]
    for arrival in refused * 2:
        assert await intake.accept(arrival) is None
    assert await answers(ground) == [
        "/compress is for this chat's moderators and the bot's admins.",
        "/allow is for the bot's admins.",
        "I have no such command. /help lists mine.",
    ]
    assert (await unsent(ground))[1].ticket == "t"
    assert await stored(ground) == [] and jobs(ground) == []


async def test_commands_wait_their_turn_or_run_at_once(ground, intake):
    await intake.accept(says(FRIEND, "/compress"))
    await intake.accept(says(FRIEND, "/context"))
    (_, waiting), (instant_id, instant) = await rows(ground, sa.text("SELECT id, state FROM inbox ORDER BY id"))
    session = await session_at(ground, private(FRIEND))
    assert (waiting, instant, session.pending) == ("waiting", "instant", 1)
    assert jobs(ground) == [("pith.hygiene", session.id), ("pith.command", instant_id)]


async def test_an_interrupting_command_stops_the_turn_but_not_the_next_when_redelivered(ground, intake):
    await start_turn(ground, says(FRIEND, "a long job"))
    await intake.accept(new := says(FRIEND, "/new"))
    assert (await session_at(ground, private(FRIEND))).stop_requested
    await start_turn(ground, says(FRIEND, "another job"))
    await intake.accept(new)
    assert not (await session_at(ground, private(FRIEND))).stop_requested


async def test_a_member_interrupts_only_their_own_turn(ground, intake):
    await start_turn(ground, says(MEMBER, "a long job", GROUP))
    await intake.accept(says(STRANGER, "/stop", GROUP, moderates=no))
    assert not (await session_at(ground, GROUP)).stop_requested
    await intake.accept(says(MEMBER, "/stop", GROUP, moderates=no))
    assert (await session_at(ground, GROUP)).stop_requested


async def test_edits_and_deletions_ask_for_no_answer_and_make_no_session(ground, intake):
    await intake.accept(says("", "", GROUP, event="deleted"))
    await intake.accept(says(FRIEND, "changed", event="edited"))
    assert await dump(ground) == ""
    await choose(ground, GROUP, always_answer=True)
    await intake.accept(says(MEMBER, "changed", GROUP, event="edited"))
    await intake.accept(says("", "", GROUP, event="deleted"))
    assert [(m.event, m.addressed) for m in await stored(ground)] == [("edited", False), ("deleted", False)]


async def test_a_chat_chooses_what_becomes_of_unaddressed_messages(ground, intake):
    await intake.accept(says(MEMBER, "kept", GROUP, addressed=False))
    await choose(ground, GROUP, keep_unaddressed=False)
    await intake.accept(says(MEMBER, "dropped", GROUP, addressed=False))
    await choose(ground, GROUP, always_answer=True)
    await intake.accept(says(MEMBER, "answered", GROUP, addressed=False))
    assert [(m.text, m.addressed) for m in await stored(ground)] == [("kept", False), ("answered", True)]


async def test_a_group_is_told_once_that_its_messages_are_kept(ground, intake):
    await intake.accept(says(FRIEND, "in private"))
    await intake.accept(says(MEMBER, "first", GROUP, addressed=False))
    await Inbox(ground, "telegram", COMMANDS).accept(says(MEMBER, "in a topic", replace(GROUP, thread="7")))
    assert await unsent(ground) == [Reply(KEEPING_NOTICE)]


async def test_only_the_requests_of_a_member_who_opted_out_are_stored(ground, intake):
    chat = (await session_at(ground, GROUP)).chat
    async with ground.db.connect() as connection:
        await consent.opt_out(connection, chat.id, MEMBER)
    for always in (False, True):
        await choose(ground, GROUP, always_answer=always)
        await intake.accept(says(MEMBER, "off the record", replace(GROUP, thread="7"), addressed=False))
        await intake.accept(says(MEMBER, "off the record, edited", GROUP, addressed=False, event="edited"))
    await intake.accept(says(MEMBER, "a question", GROUP))
    await intake.accept(says(FRIEND, "someone else", GROUP, addressed=False))
    assert await texts(ground) == ["a question", "someone else"]


async def test_a_backlog_costs_two_statements_a_message_and_no_job(ground, intake):
    await intake.accept(says(MEMBER, "first", GROUP, addressed=False))
    statements = []
    async with ground.db.connect() as connection:
        sa.event.listen(connection.sync_engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    for number in range(50):
        await intake.accept(says(MEMBER, f"line {number}", GROUP, addressed=False))
    assert len(statements) == 100
    assert jobs(ground) == []


async def test_a_message_waits_out_a_database_outage(ground, intake, superuser, database_url):
    await intake.accept(says(FRIEND, "before"))
    with postgres_away(superuser, database_url):
        accepting = asyncio.create_task(intake.accept(says(FRIEND, "during")))
        await asyncio.sleep(0.2)
        assert not accepting.done()
    await accepting
    assert await texts(ground) == ["before", "during"]


async def test_a_flood_is_cut_off_and_told_once_but_commands_and_admins_get_through(ground, intake):
    for number in range(40):
        for user in (FRIEND, ADMIN):
            await intake.accept(says(user, f"from {user}", at=NOON + timedelta(seconds=number)))
    await intake.accept(says(FRIEND, "/stop", at=NOON + timedelta(seconds=41)))
    await intake.accept(says(FRIEND, "a minute later", at=NOON + timedelta(seconds=61)))
    heard = await texts(ground)
    assert (heard.count(f"from {FRIEND}"), heard.count(f"from {ADMIN}")) == (30, 40)
    assert heard[-2:] == ["/stop", "a minute later"]
    (notice,) = await answers(ground)
    assert "over 30 messages" in notice


async def test_a_backlog_sent_slowly_is_no_flood_however_fast_it_arrives(ground, intake):
    sent = [says(FRIEND, f"{number}", at=NOON + timedelta(seconds=3 * number)) for number in range(60)]
    sent += [says(FRIEND, f"{number}", GROUP, at=NOON + timedelta(seconds=30 * number)) for number in range(5)]
    for arrival in sent:
        await intake.accept(arrival)
    assert await texts(ground) == [arrival.message.text for arrival in sent]


async def test_a_crowd_cannot_exceed_its_chats_rate(database_url, redis_url):
    async with ground_with(database_url, redis_url, telegram=LISTS, rate_limit={"messages_per_minute": 2}) as ground:
        intake = Inbox(ground, "telegram", COMMANDS)
        for user in range(100, 115):
            await intake.accept(says(str(user), "hello", GROUP, at=NOON))
        assert len(await stored(ground)) == 10
        (notice,) = await answers(ground)
        assert notice.startswith("This chat has")


async def test_an_oversized_message_is_refused_with_the_limit(ground, intake):
    await intake.accept(says(ADMIN, "x" * (MAX_CHARACTERS + 1)))
    assert await stored(ground) == []
    assert "1,000,000" in (await answers(ground))[0]


async def test_attachments_get_safe_paths_of_their_own(ground, intake):
    names = ("../../etc/passwd", "a.txt", "a.txt", "..", "\x1b[2J résumé.pdf")
    await intake.accept(says(FRIEND, "", downloads=[file(name, str(n).encode()) for n, name in enumerate(names)]))
    await intake.accept(says(FRIEND, "", downloads=[file("a.txt", b"5")]))
    session = await session_at(ground, private(FRIEND))
    ids = [attachment.file_id for message in await stored(ground) for attachment in message.attachments]
    async with ground.db.connect() as connection:
        saved = [await files.get(connection, session.id, file_id) for file_id in ids]
    assert [each.content for each in saved] == [b"0", b"1", b"2", b"3", b"4", b"5"]
    assert [each.path.split("/", 2)[2] for each in saved[:5]] == ["passwd", "a.txt", "a.txt", "file", "_2J_résumé.pdf"]


async def test_an_attachment_that_is_not_downloaded_says_why(ground, intake, monkeypatch):
    async def refused():
        raise Problem("The platform would not hand it over.")

    monkeypatch.setattr(attachments, "DOWNLOAD_SECONDS", 0.1)
    monkeypatch.setattr(attachments, "MAX_MESSAGE_BYTES", 8)
    downloads = (
        file(size=MAX_ATTACHMENT_BYTES + 1, fetch=never),
        file(size=1, content=bytes(MAX_ATTACHMENT_BYTES + 1)),
        file(fetch=refused),
        file(),
        file(),
        file(fetch=asyncio.Event().wait),
    )
    await intake.accept(says(FRIEND, "", downloads=downloads))
    await intake.accept(says(MEMBER, "", GROUP, addressed=False, downloads=(file(fetch=never),)))
    got = [attachment for message in await stored(ground) for attachment in message.attachments]
    reasons = ("20 MB", "20 MB", "would not", "", "together", "within 0.1 seconds", "not sent to the bot")
    for attachment, reason in zip(got, reasons, strict=True):
        assert reason in attachment.problem
        assert (attachment.file_id is None) == bool(reason)


async def test_a_bookmark_follows_the_chats_history_and_is_there_from_the_first_message(ground, intake):
    await intake.accept(first := says(MEMBER, "one", GROUP))
    after_a_crash = await Inbox(ground, "telegram", COMMANDS).bookmarks.read()
    assert after_a_crash == {GROUP: str(int(first.message.id) - 1)}  # It is written before the message is.
    await choose(ground, GROUP, keep_unaddressed=False)
    await intake.accept(second := says(MEMBER, "not kept", GROUP, addressed=False))
    await intake.accept(says(MEMBER, "/context", GROUP, ticket="slash"))
    await intake.accept(says(MEMBER, "one!", GROUP, event="edited"))
    assert await intake.bookmarks.read() == {GROUP: second.message.id}


@pytest.mark.parametrize("allowed_by", ["settings", "grant"])
@pytest.mark.parametrize("first", ["notice", "message"])
async def test_a_supergroup_keeps_its_session_access_and_pending_replies(ground, intake, allowed_by, first):
    old = GROUP if allowed_by == "settings" else OTHER_GROUP
    if allowed_by == "grant":
        await allowlists.allow(ground, "telegram", old.chat)
    await intake.accept(says(MEMBER, "before", old))
    session_id = await commit_reply(ground, old, Reply("pending"))

    if first == "notice":
        await intake.moved(old, SUPERGROUP)
    await intake.accept(says(MEMBER, "after", SUPERGROUP))
    await intake.moved(old, SUPERGROUP)
    await intake.moved(old, SUPERGROUP)
    await intake.accept(says(MEMBER, "a straggler", old))

    session = await session_at(ground, SUPERGROUP)
    assert (session.id, session.pending) == (session_id, 3)
    async with serving(ground) as adapter:
        pass
    assert adapter.sent == {SUPERGROUP.chat: [KEEPING_NOTICE, "pending"]}


async def test_a_supergroup_that_had_begun_a_session_goes_back_to_the_groups_and_loses_no_reply(ground, intake):
    session_id = await commit_reply(ground, GROUP, Reply("from the group"))
    await commit_reply(ground, SUPERGROUP, Reply("from the young session"))
    await intake.moved(GROUP, SUPERGROUP)
    assert (await session_at(ground, SUPERGROUP)).id == session_id
    async with serving(ground) as adapter:
        await until(lambda: len(adapter.sent[SUPERGROUP.chat]) == 2)


async def test_the_move_of_a_strangers_group_is_not_stored(ground, intake):
    await intake.moved(OTHER_GROUP, SUPERGROUP)
    assert await dump(ground) == ""


async def test_the_first_admin_pairs_with_a_code_that_works_once_and_is_never_stored(new_ground):
    intake = Inbox(new_ground, "telegram", COMMANDS)
    code = await pairing.pairing_code(new_ground, ["telegram"])
    typed = code.lower().replace("-", " ")
    assert code not in await dump(new_ground)
    assert "wrong" in await intake.accept(says(ADMIN, "/pair ABCD-EFGH-JKMN"))
    arrival = says(ADMIN, f"/pair {typed}")
    assert [await intake.accept(arrival), await intake.accept(arrival)] == [None, None]
    assert "wrong" in await intake.accept(says(STRANGER, f"/pair {code}"))
    await intake.accept(says(ADMIN, "hello"))

    assert [message.speaker.rank for message in await stored(new_ground)] == [Rank.ADMIN]
    assert len(await answers(new_ground)) == 1
    assert typed not in await dump(new_ground)
    assert await pairing.pairing_code(new_ground, ["telegram", "terminal"]) is None
    assert await pairing.pairing_code(new_ground, ["telegram", "discord"])


@pytest.mark.parametrize("spoilt_by", ["age", "guesses", "a group", "an admin from the command line"])
async def test_a_spoilt_code_makes_no_admin(new_ground, monkeypatch, spoilt_by):
    intake = Inbox(new_ground, "telegram", COMMANDS)
    monkeypatch.setattr(pairing, "GUESSES", 3)
    if spoilt_by == "age":
        monkeypatch.setattr(pairing, "LIFETIME", timedelta(0))
    code = await pairing.pairing_code(new_ground, ["telegram"])
    if spoilt_by == "guesses":
        for user in "456":
            await intake.accept(says(user, "/pair guess"))
    elif spoilt_by == "a group":
        assert "void" in await intake.accept(says(ADMIN, f"/pair {code}", GROUP))
    elif spoilt_by != "age":
        await allowlists.allow(new_ground, "telegram", FRIEND, admin=True)
    assert "wrong" in await intake.accept(says(ADMIN, f"/pair {code}"))


async def test_one_guesser_cannot_spoil_the_code(new_ground, monkeypatch):
    intake = Inbox(new_ground, "telegram", COMMANDS)
    monkeypatch.setattr(pairing, "GUESSES", 10)
    code = await pairing.pairing_code(new_ground, ["telegram"])
    for guess in [*range(20), code]:
        await intake.accept(says(STRANGER, f"/pair {guess}"))
    assert await intake.accept(says(ADMIN, f"/pair {code}")) is None
    assert [entry.subject for entry in await allowlists.entries(new_ground)] == [ADMIN]


async def test_grants_and_denials_take_effect_at_once_and_outweigh_the_lists(ground, intake):
    await allowlists.allow(ground, "telegram", STRANGER)
    await allowlists.allow(ground, "discord", MEMBER)
    await allowlists.deny(ground, "telegram", FRIEND)
    for user in (STRANGER, MEMBER, FRIEND):
        await intake.accept(says(user, f"{user} in private"))
    await intake.accept(says(FRIEND, "denied, in a group", GROUP))
    await allowlists.deny(ground, "telegram", GROUP.chat)
    await intake.accept(says(MEMBER, "in a denied group", GROUP))
    assert await texts(ground) == [f"{STRANGER} in private"]


async def test_an_id_is_read_as_its_platform_writes_it(new_ground):
    assert await allowlists.allow(new_ground, "discord", "<@!7>", admin=True) == "7 is now an admin."
    assert await allowlists.allow(new_ground, "discord", "<#8>") == "8 is now allowed."
    for platform, chat in (("discord", "<#9>"), ("telegram", "-9")):
        with pytest.raises(Problem, match="9 is a chat"):
            await allowlists.allow(new_ground, platform, chat, admin=True)
    with pytest.raises(Problem, match="no id of a user or a chat on Discord"):
        await allowlists.deny(new_ground, "discord", "-9")
