"""`pith sessions`, beside a running Pith and without one."""

import asyncio
import io
import json

import pytest
import sqlalchemy as sa

from gateway.domain.problem import Problem
from gateway.store import inbox, outbox, roster, schema, transcript
from pith.dialogue import require_yes
from pith.sessions import changes, exporting, importing, names, reading, showing
from tests.simulators.memory_platform import rows, says, until
from tests.simulators.model import Fail, Say, in_order
from tests.simulators.world import ADMIN, MEMBER, READ, SUMMARY, filler

HOSTILE = "\x1b]0;owned\x07\x1b[2J\x9b31m\u202e[bold]x[/bold]"
COMMANDING = set("\x1b\x07\x9b\u202e")


async def imported(ground, folder, texts, name):
    """Texts that alternate between the user and the assistant."""
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    (folder / "talk.json").write_text(json.dumps(messages))
    await importing.bring_in(ground, reading.read(folder / "talk.json"), name)
    return (await names.find(ground.db, name)).session


async def exported(ground, name, form="jsonl", whole=False):
    session = (await names.find(ground.db, name)).session
    return "".join([text async for text in exporting.export(ground.db, session, form, whole=whole)])


async def everything_stored(ground):
    return str([await rows(ground, table.select()) for table in schema.every_table().tables.values()])


async def test_a_group_with_tools_and_a_new_start_survives_export_and_import(world, tmp_path):
    world.lab("parcel RX-7731 is in Lyon")
    world.configure(mcp_servers={"lab": {"chats": [str(world.group.id)]}})
    world.answer = in_order(Say("Before."), Say(calls=[(READ, {"what": "parcel"})]), Say("In Lyon."))
    async with world.running():
        await world.ask("an old question", world.group, user=MEMBER, mention=True)
        await world.ask("/new", world.group, user=ADMIN)
        world.group.say("just chatting\u2028among ourselves", user=MEMBER, mention=False)
        await world.ask("where is it?", world.group, user=ADMIN, mention=True)
        ground, name = world.ground, f"telegram:{world.group.id}"
        current, whole = await exported(ground, name), await exported(ground, name, whole=True)
        (tmp_path / "group.jsonl").write_text(whole)
        await importing.bring_in(ground, reading.read(tmp_path / "group.jsonl"), "copy")

        assert "an old question" in whole and "an old question" not in current
        assert [json.loads(line)["role"] for line in current.splitlines()] == ["user"] * 2 + [
            "assistant",
            "tool",
            "assistant",
        ]
        assert (await exported(ground, "copy"), await exported(ground, "copy", whole=True)) == (current, whole)
        assert "## A new conversation" in await exported(ground, "copy", "markdown", whole=True)


async def test_a_long_import_into_a_chat_carries_on_there_and_is_recalled(world, tmp_path):
    texts = ["My order for the desk lamp is ORD-48213.", "Noted."]
    texts = ["hello", "Hi.", *texts, *(filler(400, f"talk {n}") for n in range(100))]
    async with world.running():
        await world.ask("/new")
        await imported(world.ground, tmp_path, texts, f"telegram:{ADMIN}")
        assert await world.ask("What was the order number of the desk lamp?") == "OK."
        with pytest.raises(Problem, match="has a conversation already"):
            await imported(world.ground, tmp_path, ["again"], f"telegram:{ADMIN}")
        with pytest.raises(Problem, match="has not heard from"):
            await imported(world.ground, tmp_path, ["hello"], "telegram:999")
    assert "ORD-48213" in world.asked[-1].text and "talk 5 " not in world.asked[-1].text
    assert not world.sim.refused


async def test_an_import_that_fails_halfway_leaves_no_message(operator, tmp_path, monkeypatch):
    append = transcript.append

    async def fail_later(connection, session_id, entries):
        if any(entry.seq > 1200 for entry in entries):
            raise OSError("the disk is full")
        await append(connection, session_id, entries)

    monkeypatch.setattr(transcript, "append", fail_later)
    async with operator() as ground:
        with pytest.raises(OSError, match="disk"):
            await imported(ground, tmp_path, ["hello"] * 1500, "half")
        assert not await rows(ground, transcript.entries.select())
        with pytest.raises(Problem, match="no session"):
            await names.find(ground.db, "half")


async def test_the_list_is_paged_filtered_and_ordered(operator, tmp_path):
    async with operator() as ground:
        for name, size in (("Alpha", 10), ("beta_1", 900), ("betax1", 50)):
            await imported(ground, tmp_path, [filler(size)], name)

        async def listed(skip=0, most=10, **search):
            async with ground.db.connect() as connection:
                page = await roster.page(connection, roster.Search(**search), skip, most)
            return [each.session.address.chat for each in page]

        assert await listed() == ["betax1", "beta_1", "Alpha"]
        assert await listed(1, 1) == ["beta_1"]
        assert await listed(order="largest") == ["beta_1", "betax1", "Alpha"]
        assert (await listed(words="ALP"), await listed(words="a_1")) == (["Alpha"], ["beta_1"])
        assert await listed(platform="discord") == []


async def test_chat_text_cannot_drive_the_terminal_and_credentials_stay_out(operator, tmp_path, capsys):
    key = "sk-ant-api03-" + "x7Kq" * 12
    async with operator() as ground:
        await imported(ground, tmp_path, [f"{HOSTILE} {key}"], "main")
        async with ground.db.connect() as connection:
            await connection.execute(roster.chats.update().values(title=HOSTILE))
        listed = await names.find(ground.db, "main")
        showing.print_list([listed], "UTC")
        showing.print_details(await showing.details_of(ground.db, listed, 5), "UTC")
        jsonl = await exported(ground, "main")
        printed = capsys.readouterr().out + jsonl + await exported(ground, "main", "markdown")
    assert not COMMANDING & set(printed) and key not in printed
    assert printed.count("[bold]x") == 5
    assert json.loads(jsonl)["text"].startswith(HOSTILE)


async def test_compress_needs_no_running_pith_and_tells_the_chat_nothing(world, operator, tmp_path):
    async with operator() as ground:
        before = await imported(ground, tmp_path, [filler(300, f"talk {n}") for n in range(40)], "main")
        world.summarise = lambda request: Fail(400)
        with pytest.raises(Problem, match="nothing has changed"):
            await changes.compress(ground, before.id, "")
        world.summarise = lambda request: Say(SUMMARY)
        assert "Compressed 40 →" in await changes.compress(ground, before.id, "undo history of the plan")
        details = await showing.details_of(ground.db, await names.find(ground.db, "main"), 0)
        assert SUMMARY in details.summary and details.listed.session.tokens < before.tokens * 0.7
        assert "undo history of the plan" in world.summarised[-1].system
        assert "Restored" in await changes.compress(ground, before.id, undo=True)
        assert not await rows(ground, outbox.outbox.select())


async def test_delete_waits_for_the_running_turn_and_the_chat_then_starts_clean(world):
    go_on = asyncio.Event()

    async def slowly(request):
        await go_on.wait()
        return Say("Your secret is safe.")

    world.answer = slowly
    async with world.running():
        world.private.say("my secret is tangerine")
        await until(lambda: world.asked)
        deleting = asyncio.create_task(changes.delete(world.ground, (await world.session()).id))
        await asyncio.sleep(0.4)
        assert not deleting.done()
        go_on.set()
        await deleting
        stored = await everything_stored(world.ground)
        assert "tangerine" not in stored and "secret is safe" not in stored
        world.answer = lambda request: Say("Fresh.")
        world.private.say("hello again")
        while (reply := await world.reply()) != "Fresh.":
            assert reply == "Your secret is safe."
    assert "tangerine" not in world.asked[-1].text


async def test_with_pith_down_delete_takes_what_still_waits_and_spares_other_sessions(operator, tmp_path):
    async with operator() as ground:
        doomed = await imported(ground, tmp_path, ["tangerine", "Noted."], "doomed")
        await imported(ground, tmp_path, ["apricot"], "spared")
        async with ground.db.connect() as connection:
            await inbox.add(connection, doomed.id, "1", says("1", "more about tangerine").message, "waiting")
        await changes.delete(ground, doomed.id)
        stored = await everything_stored(ground)
        assert "tangerine" not in stored and "apricot" in stored
        assert not await rows(ground, sa.select(roster.sessions.c.id).where(roster.sessions.c.due != ""))
        with pytest.raises(Problem, match="no session"):
            await names.find(ground.db, "doomed")


@pytest.mark.parametrize("typed", ["", "\n", "no\n", "yes please not\n"])
def test_only_a_yes_confirms(monkeypatch, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed + "Y\n" * bool(typed)))
    with pytest.raises(Problem, match=r"othing was done"):
        require_yes("Erase?")
    if typed:
        require_yes("Erase?")


async def test_the_commands_exit_honestly(world, tmp_path):
    (tmp_path / "old talk.jsonl").write_text('{"role": "user", "content": "hello"}\n')
    code, output = await world.run("sessions", "import", str(tmp_path / "old talk.jsonl"))
    assert code == 0 and "pith chat --session='old talk'" in output
    unconfirmed, listed = await asyncio.gather(
        world.run("sessions", "delete", "old talk"), world.run("sessions", "list", "--json")
    )
    assert unconfirmed[0] == 1 and "--yes" in unconfirmed[1]
    assert [each["name"] for each in json.loads(listed[1])["sessions"]] == ["terminal:old talk"]
