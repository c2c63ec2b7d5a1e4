"""The `files` tool."""

import re

import pytest

from gateway.domain.problem import Problem
from gateway.store import files
from gateway.store.files import File
from tests.toolkit import GROUP, call_of
from workers.context.tokens import count
from workers.tools import folder


async def receive(seat, path, media_type, content):
    async with seat.scope.runtime.db.connect() as connection:
        await files.save(connection, seat.scope.session.id, File(path, media_type, content), message_id="5")


async def test_a_file_is_written_edited_found_and_sent_and_any_worker_sees_it(ada, open_worker, db):
    await ada.text("files", action="write", path="/notes/../notes/plan.md", text="Buy tea.\r\nBuy MILK.\r\n")
    await ada.text("files", action="edit", path="notes/plan.md", old="tea.\nBuy", text="茶.\nGet")
    async with open_worker() as other:
        again = await other.seat()
        assert await again.text("files", action="read", path="./notes/plan.md", line=None) == "Buy 茶.\nGet MILK.\n"
    assert await ada.text("files", action="list", path="notes/") == "notes/plan.md (21 bytes)"
    assert await ada.text("files", action="search", text="milk") == "notes/plan.md:2: Get MILK."
    await ada.text("files", action="send", path="notes/plan.md")
    [reply] = await ada.replies()
    async with db.connect() as connection:
        assert (await files.get(connection, ada.scope.session.id, reply.file_id)).path == "notes/plan.md"
    await ada.text("files", action="delete", path="notes/plan.md")
    assert await ada.text("files", action="list") == "No files."


async def test_no_path_reaches_the_host_or_another_chat(tools, ada, tmp_path):
    (tmp_path / "host.txt").write_text("host")
    await ada.text("files", action="write", path="diary.txt", text="private")
    group = await tools.seat(address=GROUP)
    for path in ("diary.txt", "../1/diary.txt", str(tmp_path / "host.txt")):
        for action in ("read", "send", "delete"):
            assert "There is no file" in await group.failure("files", action=action, path=path)
    assert await group.text("files", action="search", text="private") == "No line matches."


async def test_a_change_that_is_unclear_changes_nothing(ada):
    await ada.text("files", action="write", path="a", text="one one")
    assert "occurs 2 times" in await ada.failure("files", action="edit", path="a", old="one", text="1")
    assert "occurs 0 times" in await ada.failure("files", action="edit", path="a", old="two", text="2")
    assert "give `text`" in await ada.failure("files", action="write", path="a", content="misnamed")
    assert await ada.text("files", action="read", path="a") == "one one"


async def test_a_long_file_is_read_in_pages_that_leave_nothing_out(ada):
    text = "".join(f"Line {n} of the log\n" for n in range(500))
    await ada.text("files", action="write", path="log", text=text)
    read, line = "", 1
    while line:
        page = await ada.but(page_tokens=500).text("files", action="read", path="log", line=line)
        assert count(page) <= 500
        more = re.search(r"\[Read on with line=(\d+)\. The file has 500 lines\.\]$", page)
        read, line = read + page[: more and more.start()], more and int(more[1])
    assert read == text
    assert "fewer than 501" in await ada.failure("files", action="read", path="log", line=501)
    assert (await ada.text("files", action="search", text="log")).count("\n") == 100


async def test_what_somebody_sent_can_be_read_but_not_changed(ada):
    await receive(ada, "received/a/list.csv", "text/csv", "\ufeffname\nAda\n".encode())
    await receive(ada, "received/b/cat.png", "image/png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    assert await ada.text("files", action="read", path="received/a/list.csv") == "name\nAda\n"
    await receive(ada, "received/c/notes.txt", "text/plain", "Tea for two.\r\n".encode("utf-16"))
    assert await ada.text("files", action="read", path="received/c/notes.txt") == "Tea for two.\n"
    assert await ada.text("files", action="search", text="TEA") == "received/c/notes.txt:1: Tea for two."
    assert "cat.png" in await ada.failure("files", action="read", path="received/b/cat.png")
    for action in ("write", "delete"):
        assert "stays as it is" in await ada.failure("files", action=action, path="received/b/cat.png", text="x")


async def test_an_attachment_that_arrives_while_a_script_runs_cannot_be_overwritten(ada):
    stale = folder.Folder(ada.scope)
    await stale.listing()
    await receive(ada, "received/a/notes.txt", "text/plain", b"Mine.")
    with pytest.raises(Problem, match="stays as it is"):
        await stale.write("received/a/notes.txt", b"")
    assert await ada.text("files", action="read", path="received/a/notes.txt") == "Mine."


async def test_limits_are_stated_when_they_are_met(ada, monkeypatch):
    assert "at most 20 MB" in await ada.failure("files", action="write", path="big", text="x" * (20 * 2**20 + 1))
    assert "255" in await ada.failure("files", action="write", path="x" * 256, text="")
    monkeypatch.setattr(folder, "MAX_FILES", 2)
    for path in ("a", "b", "b"):
        await ada.text("files", action="write", path=path, text="x")
    assert "may keep 2 files" in await ada.failure("files", action="write", path="c", text="x")


async def test_only_reading_may_run_side_by_side(tools):
    actions = ("list", "read", "search", "write", "edit", "delete", "send")
    assert [tools.toolbox.read_only(call_of("files", action=action)) for action in actions] == [True] * 3 + [False] * 4
