"""The terminal as a platform, piped and with a person at it. The test plays the workers."""

import asyncio
import io
import os
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.data_structures import Size
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output.vt100 import Vt100_Output

from gateway.domain.chat import Address, Rank
from gateway.domain.message import Invocation
from gateway.domain.problem import Problem
from gateway.domain.reply import Button, Preview, Reply
from gateway.platforms.terminal.adapter import TerminalAdapter
from gateway.platforms.terminal.pipe import Pipe
from gateway.platforms.terminal.prompt import Prompt
from gateway.service import serve
from gateway.store import files
from tests.simulators.memory_platform import COMMANDS, commit_reply, ground_with, stored, unsent, until

MAIN = Address("terminal", "main")
HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m&#27;[2J\r\u202e"


@pytest.fixture
async def ground(database_url, redis_url):
    async with ground_with(database_url, redis_url) as ground:
        yield ground


def start(ground, adapter):
    return asyncio.create_task(serve(ground, adapter, COMMANDS, asyncio.Event(), lambda: None))


@asynccontextmanager
async def piped(ground, folder, typed, session="main"):
    source = folder / f"{session}.txt"
    source.write_bytes(typed)
    printed = io.StringIO()
    with source.open() as opened:
        running = start(ground, TerminalAdapter(session, Pipe(opened.fileno(), printed), folder / "saved"))
        yield printed
        await running


async def heard(ground, count):
    async def enough():
        return len(await stored(ground)) >= count

    await until(enough)
    return await stored(ground)


async def answer(ground, count, reply):
    message = (await heard(ground, count))[count - 1]
    await commit_reply(ground, message.address, replace(reply, answers=message.id))


async def test_each_piped_line_is_answered_before_the_next_is_sent(ground, tmp_path):
    async with piped(ground, tmp_path, "\ufeffhello\r\n\r\n/Context now\r\n/etc/hosts is what?".encode()) as printed:
        await heard(ground, 1)
        await commit_reply(ground, MAIN, Reply("a notice"))
        await until(printed.getvalue)
        await asyncio.sleep(0.1)
        assert len(await stored(ground)) == 1
        for count in (1, 2, 3):
            await answer(ground, count, Reply(f"**reply {count}**"))
    assert printed.getvalue() == "a notice\n**reply 1**\n**reply 2**\n**reply 3**\n"
    assert [(message.text, message.command, message.speaker.rank) for message in await stored(ground)] == [
        ("hello", None, Rank.ADMIN),
        ("/Context now", Invocation("context", "now"), Rank.ADMIN),
        ("/etc/hosts is what?", None, Rank.ADMIN),
    ]
    assert await unsent(ground) == []


async def test_two_sessions_keep_their_own_replies_and_one_cannot_be_opened_twice(ground, tmp_path):
    async with piped(ground, tmp_path, b"one\n", "first") as first:
        await heard(ground, 1)
        with pytest.raises(Problem, match="another terminal"):
            await start(ground, TerminalAdapter("first", None, tmp_path))
        async with piped(ground, tmp_path, b"two\n", "second") as second:
            await commit_reply(ground, MAIN, Reply("for neither"))
            await answer(ground, 2, Reply("for the second"))
        await answer(ground, 1, Reply("for the first"))
    assert (first.getvalue(), second.getvalue()) == ("for the first\n", "for the second\n")
    assert await unsent(ground) == [Reply("for neither")]


async def test_buttons_become_commands_and_files_overwrite_nothing(ground, tmp_path):
    session_id = await commit_reply(ground, MAIN)
    async with ground.db.connect() as connection:
        file_id = await files.save(connection, session_id, files.File("../../.notes.md", "text/markdown", b"new"))
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/notes.md").symlink_to(tmp_path / "elsewhere")
    buttons = (Button("Erase", Invocation("forget", "confirm all")),)
    async with piped(ground, tmp_path, b"hello\n") as printed:
        await answer(ground, 1, Reply(HOSTILE, buttons=buttons, file_id=file_id))
    saved = tmp_path / "saved/notes-2.md"
    assert saved.read_bytes() == b"new" and saved.stat().st_mode & 0o777 == 0o600
    assert not (tmp_path / "elsewhere").exists()
    assert "Erase: `/forget confirm all`" in printed.getvalue() and str(saved) in printed.getvalue()
    assert printed.getvalue().replace("\n", "").isprintable()


async def test_a_stop_does_not_wait_for_input_that_never_comes(ground, tmp_path):
    reading, writing = os.pipe()
    stopping = asyncio.Event()
    asyncio.get_running_loop().call_later(0.3, stopping.set)
    await serve(
        ground, TerminalAdapter("main", Pipe(reading, io.StringIO()), tmp_path), COMMANDS, stopping, lambda: None
    )
    assert stopping.is_set()
    os.close(writing)


async def test_a_person_completes_a_command_watches_the_stream_and_stops_the_turn(ground, tmp_path, capsys):
    drawn = io.StringIO()
    output = Vt100_Output(drawn, lambda: Size(24, 80), enable_cpr=False)
    with create_pipe_input() as keys, create_app_session(keys, output):
        running = start(ground, TerminalAdapter("main", Prompt(COMMANDS, "main"), tmp_path))
        keys.send_text("/con")
        await until(lambda: "Show the context" in drawn.getvalue())
        keys.send_text("\t\r")
        await answer(ground, 1, Reply("an answer"))
        keys.send_text("a question\r")
        question = (await heard(ground, 2))[1]

        session_id = await commit_reply(ground, MAIN)
        await ground.signals.preview(Preview(MAIN, session_id, 1, question.id, f"streaming {HOSTILE}", "Searching"))
        await until(lambda: "streaming" in drawn.getvalue() and "Searching" in drawn.getvalue())
        keys.send_text("\x03")
        assert [message.text for message in await heard(ground, 3)] == ["/context", "a question", "/stop"]

        await answer(ground, 2, Reply(f"**List<T>** [docs](https://example.org/a) {HOSTILE}", turn=1))
        keys.send_text("\x04")
        await running
    printed = capsys.readouterr().out
    assert "List<T> docs (https://example.org/a)" in printed
    assert printed.replace("\n", "").isprintable()
    assert "\x1b]0;" not in drawn.getvalue() and "\x1b[2J" not in drawn.getvalue()
