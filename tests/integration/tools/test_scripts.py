"""`execute_code`."""

import asyncio
from dataclasses import replace
from textwrap import dedent

import pytest

from gateway.domain.entry import FILES
from tests.simulators.mcp_server import McpServer, tool
from workers.tools import web_fetch
from workers.tools.sandbox import script
from workers.tools.tool import Result


async def run(seat, code):
    return await seat.text("execute_code", code=dedent(code))


async def test_a_batch_over_files_returns_only_what_it_prints(ada):
    for n in range(20):
        await ada.text("files", action="write", path=f"sales/{n:02}.csv", text=f"\ufeffitem,total\r\ntea,{n}\r\n")
    code = """
        import csv
        from pathlib import Path
        total = 0
        with open("out/report.txt", "w") as report:
            for path in sorted(Path("sales").glob("*.csv"), key=str):
                for row in csv.DictReader(path.read_text().splitlines()):
                    total += int(row["total"]) if row["item"] == "tea" else 0
                    report.write(f"{path.name} {total}\\n")
        files(action="send", path="out/report.txt")
        print(total)
        "not printed"
    """
    assert await run(ada, code) == "190"
    assert (await ada.text("files", action="read", path="out/report.txt")).splitlines()[-2:] == [
        "18.csv 171",
        "19.csv 190",
    ]
    assert len(await ada.replies()) == 1


async def test_the_usual_ways_with_files_work(ada):
    code = """
        import os
        from pathlib import Path
        os.makedirs("a/b", exist_ok=True)
        Path("a/b/one.txt").write_text("1")
        with open("a/b/one.txt", "a") as file:
            file.write("é")
        with open("a/two.bin", "wb") as file:
            file.write(b"ab")
            file.write(b"cd")
        files("write", "three.txt", "3")
        Path("three.txt").rename("a/three.txt")
        print(open("a/b/one.txt").read(), Path("a/two.bin").read_bytes(), Path("a/two.bin").stat().st_size)
        print(sorted(os.listdir("a")), Path("a").is_dir(), os.path.exists("three.txt"))
        Path("a/three.txt").unlink()
        print([(folder, names) for folder, _, names in os.walk("a")])
    """
    assert (await run(ada, code)).split("\n") == [
        "1é b'abcd' 4",
        "['b', 'three.txt', 'two.bin'] True False",
        "[('a', ['two.bin']), ('a/b', ['one.txt'])]",
    ]


async def test_it_calls_mcp_tools_in_any_of_the_ways_that_models_write(open_worker, tmp_path):
    results = {"get-price": [{"when": {"item": "gold"}, "text": "Sold out.", "is_error": True}, "3"]}
    server = McpServer(tmp_path, [tool("get-price", item="Which")], results)
    code = """
        import asyncio, time
        price = mcp__s__get_price
        time.sleep(0.01)
        await asyncio.sleep(0.01)
        print(mcp__s__get_price(item="tea"), await mcp__s__get_price("jam"), price("oil"))
        try:
            use_tool("mcp__s__get-price", {"item": "gold"})
        except RuntimeError as error:
            print(error)
    """
    async with open_worker(mcp_servers={"s": server.settings}) as tools:
        assert await run(await tools.seat(), code) == "3 3 3\nSold out."
    assert [call["arguments"]["item"] for call in server.calls] == ["tea", "jam", "oil", "gold"]


async def test_its_result_carries_the_sources_of_all_that_it_read(open_worker, monkeypatch):
    async def quote(scope, link):
        return Result("quoted", sources=(int(link.url), 7))

    monkeypatch.setattr(web_fetch, "TOOL", replace(web_fetch.TOOL, run=quote))
    async with open_worker() as tools:
        result = await (await tools.seat()).call("execute_code", code="web_fetch('9'); web_fetch('3'); 1 / 0")
    assert (result.failed, result.sources) == (True, (FILES, 3, 7, 9))


async def test_an_error_comes_with_its_line_and_loses_nothing_done_before(ada):
    said = await ada.failure("execute_code", code="print('so far')\nopen('a', 'w').write('kept')\nint('x')")
    assert said.startswith("so far\nTraceback")
    assert "line 3" in said
    assert await ada.text("files", action="read", path="a") == "kept"


async def test_nothing_reaches_the_host(ada, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("host")
    attempts = {
        f"open('{secret}').read()": "FileNotFoundError",
        "import subprocess": "ModuleNotFoundError",
        "import socket": "ModuleNotFoundError",
        "import os; os.environ": "not supported",
        "execute_code('1')": "cannot be used in a script",
        "def (": "SyntaxError",
    }
    for code, says in attempts.items():
        assert says in await ada.failure("execute_code", code=code)
    await run(ada, f"open('{secret}', 'w').write('sandbox')")
    assert secret.read_text() == "host"


@pytest.mark.parametrize(
    ("limit", "value", "code", "says"),
    [
        ("CPU_SECONDS", 0.1, "while True: pass", "TimeoutError"),
        ("WALL_SECONDS", 0.3, "import time; time.sleep(99)", "stopped after 0.3 seconds"),
        ("WALL_SECONDS", 0.3, "while True: pass", "stopped after 0.3 seconds"),
        ("MEMORY_BYTES", 2**23, "x = ['x' * 10**6 + str(n) for n in range(99)]", "MemoryError"),
        ("MAX_CALLS", 3, "while True:\n try: files('list')\n except BaseException: pass", "at most 3 times"),
        ("MAX_CALLS", 3, "f = open('a', 'w')\nwhile True: f.write('x' * 10**6)", "at most 20 MB"),
    ],
)
async def test_a_runaway_script_is_stopped_and_the_next_one_runs(ada, monkeypatch, limit, value, code, says):
    with monkeypatch.context() as patch:
        patch.setattr(script, limit, value)
        assert says in await ada.failure("execute_code", code=code)
    assert await run(ada, "print(1 + 1)") == "2"


async def test_output_is_bounded(ada):
    said = await run(ada, "for n in range(3000): print('x' * 999)")
    assert said[99_999:] == "\n[Output stops here, at the limit of 100,000 characters.]"


async def test_other_work_goes_on_beside_a_busy_script_which_can_be_stopped(ada):
    busy = asyncio.create_task(ada.call("execute_code", code="files('write', 'started', '')\nwhile True: pass"))
    while await ada.text("files", action="list") == "No files.":
        await asyncio.sleep(0.01)
    assert await run(ada, "print('beside')") == "beside"
    assert not busy.done()
    busy.cancel()
    with pytest.raises(asyncio.CancelledError):
        await busy
