"""MCP servers: connecting, calling, and outliving their faults."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from gateway.domain.problem import Problem
from tests.simulators.mcp_server import McpServer, tool
from tests.toolkit import MEMBER, call_of, settings_of

TOKEN = "c0rrect-h0rse-battery"
DOCS = Path(__file__).parents[3] / "docs" / "tools.md"


def remote(offer):
    return [spec.name for spec in offer.tools if spec.name.startswith("mcp__")]


async def test_every_page_of_tools_is_offered_in_order_and_can_be_called(open_worker, tmp_path):
    server = McpServer(tmp_path, [tool(name, word="A word") for name in "edcba"], {"c": ["one", "two"]}, page_size=2)
    async with open_worker(mcp_servers={"shop": server.settings}) as tools:
        ada = await tools.seat()
        assert remote(await ada.offer()) == [f"mcp__shop__{name}" for name in "abcde"]
        assert [await ada.text("mcp__shop__c", word=word) for word in "xy"] == ["one", "two"]
        assert "Missing arguments: word" in await ada.failure("mcp__shop__c")
        assert "Did you mean mcp__shop__c?" in await ada.failure("c")
    assert server.calls == [{"tool": "c", "arguments": {"word": word}} for word in "xy"]


async def test_a_process_that_never_connects_offers_the_same_bytes(open_worker, tmp_path):
    servers = {"shop": McpServer(tmp_path, [tool("buy", "Buy a thing.", item="Which")]).settings}
    async with open_worker(mcp_servers=servers, start=False) as hygiene:
        assert not remote(await (await hygiene.seat()).offer())
        async with open_worker(mcp_servers=servers) as agent:
            offered = await (await agent.seat()).offer()
        assert remote(offered) == ["mcp__shop__buy"]
        assert await (await hygiene.seat()).offer() == offered
    async with open_worker() as unconfigured:
        assert not remote(await (await unconfigured.seat()).offer())


async def test_a_call_that_hangs_fails_alone_and_is_not_repeated(open_worker, tmp_path):
    server = McpServer(tmp_path, [tool("slow"), tool("quick")], {"slow": [{"sleep": 60}], "quick": ["done"]})
    async with open_worker(mcp_servers={"s": server.settings | {"timeout": 5}}) as tools:
        ada = await tools.seat()
        before = await ada.offer()
        slow, quick = await asyncio.gather(ada.failure("mcp__s__slow"), ada.text("mcp__s__quick"))
        assert (slow, quick) == ("s gave no answer within 5 seconds. The call may have run.", "done")
        assert await ada.text("mcp__s__quick") == "done"
        assert await ada.offer() == before
    assert sorted(call["tool"] for call in server.calls) == ["quick", "quick", "slow"]


async def test_a_server_that_dies_in_a_call_is_started_again_and_the_call_is_not(open_worker, tmp_path):
    server = McpServer(tmp_path, [tool("pay")], {"pay": [{"exit": True}, "paid"]})
    async with open_worker(mcp_servers={"bank": server.settings}) as tools:
        ada = await tools.seat()
        assert "may have run" in await ada.failure("mcp__bank__pay")
        assert len(server.calls) == 1
        assert await ada.text("mcp__bank__pay") == "paid"


async def test_a_read_only_call_is_tried_once_more_on_a_new_connection(open_worker, tmp_path):
    server = McpServer(tmp_path, [tool("look", read_only=True)], {"look": [{"exit": True}, "seen"]})
    async with open_worker(mcp_servers={"s": server.settings}) as tools:
        assert await (await tools.seat()).text("mcp__s__look") == "seen"


async def test_tools_stay_offered_through_an_outage_and_a_restart_and_work_when_it_ends(open_worker, tmp_path):
    server = McpServer(tmp_path, [tool("pay")], {"pay": ["paid"]})
    with server.over_http(token=TOKEN) as port:
        bank = {"url": f"http://127.0.0.1:{port}/mcp", "headers": {"Authorization": "Bearer ${BANK_TOKEN}"}}
        settings = {"mcp_servers": {"bank": bank}, "secrets": {"BANK_TOKEN": TOKEN}}
        async with open_worker(**settings) as tools:
            before = await (await tools.seat()).offer()
    with capture_logs() as logs:
        async with open_worker(**settings) as tools:
            ada = await tools.seat()
            assert await ada.offer() == before
            assert "cannot be reached" in await ada.failure("mcp__bank__pay")
            for _ in range(2):  # The second server has forgotten the first one's session.
                with server.over_http(port, TOKEN):
                    assert await ada.text("mcp__bank__pay") == "paid"
            assert "lost" in await ada.failure("mcp__bank__pay")
            with server.over_http(port, TOKEN):
                assert await ada.text("mcp__bank__pay") == "paid"
            assert await ada.offer() == before
    assert remote(before) == ["mcp__bank__pay"]
    assert len(server.calls) == 3
    assert logs[0]["log_level"] == "warning"


async def test_a_server_gets_only_the_variables_that_its_settings_name(open_worker, tmp_path, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "never-to-be-seen")
    server = McpServer(tmp_path, [tool("env")], {"env": [{"environment": True}]})
    settings = server.settings | {"env": {"KEY": "key ${SHOP_KEY}", "PORT": "${PORT}"}}
    secrets = {**os.environ, "SHOP_KEY": TOKEN, "PORT": "80"}
    async with open_worker(mcp_servers={"s": settings}, secrets=secrets) as tools:
        seen = json.loads(await (await tools.seat()).text("mcp__s__env"))
    assert (seen.pop("KEY"), seen.pop("PORT")) == ("key [REDACTED]", "80")
    assert set(seen) <= {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LC_CTYPE"}


async def test_a_secret_that_is_not_set_is_named_at_the_start(open_worker):
    with pytest.raises(Problem, match=r"mcp_servers\.s uses \$\{SHOP_KEY\}"):
        async with open_worker(mcp_servers={"s": {"command": sys.executable, "env": {"KEY": "${SHOP_KEY}"}}}):
            pass


async def test_servers_that_cannot_start_are_one_warning_each_with_no_secret(open_worker, tmp_path, capfd):
    crash = "import os, sys; sys.exit('cannot log in with ' + os.environ['KEY'])"
    servers = {
        "absent": {"command": str(tmp_path / "absent")},
        "crashing": {"command": sys.executable, "args": ["-c", crash], "env": {"KEY": "${KEY}"}},
        "fine": McpServer(tmp_path, [tool("ping")]).settings,
    }
    with capture_logs() as logs:
        async with open_worker(mcp_servers=servers, secrets={"KEY": TOKEN}) as tools:
            assert remote(await (await tools.seat()).offer()) == ["mcp__fine__ping"]
    absent, crashing = sorted((log for log in logs if log["log_level"] == "warning"), key=lambda log: log["server"])
    assert "there is no program" in absent["cause"]
    assert crashing["stderr"] == "cannot log in with [REDACTED]"
    assert TOKEN not in capfd.readouterr().err


async def test_any_name_becomes_one_that_every_provider_takes(open_worker, tmp_path):
    names = ["a.b", "a/b", "a_b", "查询", "x" * 100, "x" * 101, "plain-name"]
    server = McpServer(tmp_path, [tool(name) for name in names])
    async with open_worker(mcp_servers={"my shop": server.settings}) as tools:
        ada = await tools.seat()
        offered = remote(await ada.offer())
        for name in offered:
            assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name)
            await ada.text(name)
    assert "mcp__my_shop__plain-name" in offered
    assert sorted(call["tool"] for call in server.calls) == sorted(names)


async def test_content_that_is_not_text_is_described(open_worker, tmp_path):
    content = [
        {"type": "image", "data": "AAAA" * 1000, "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "alpha"}},
        {"type": "resource", "resource": {"uri": "file:///b.zip", "blob": "AAA=", "mimeType": "application/zip"}},
        {"type": "resource_link", "uri": "file:///c.txt", "name": "c"},
    ]
    steps = [{"content": content, "structured": {"n": 1}}, {"text": "No such order.", "is_error": True}]
    async with open_worker(mcp_servers={"s": McpServer(tmp_path, [tool("t")], {"t": steps}).settings}) as tools:
        ada = await tools.seat()
        assert (await ada.text("mcp__s__t")).split("\n") == [
            "[Not shown: image, image/png, 3,000 bytes]",
            "[file:///a.txt]",
            "alpha",
            "[Not shown: file:///b.zip, application/zip, 2 bytes]",
            "[Link to c: file:///c.txt]",
            '{"n": 1}',
        ]
        assert await ada.failure("mcp__s__t") == "No such order."


async def test_tools_that_a_server_adds_are_offered_once_it_says_so(open_worker, tmp_path):
    server = McpServer(tmp_path, [tool("unlock")])
    async with open_worker(mcp_servers={"s": server.settings}) as tools:
        ada = await tools.seat()
        server.play([tool("unlock"), tool("extra")], {"unlock": [{"announce": True}]})
        await ada.text("mcp__s__unlock")
        async with asyncio.timeout(30):
            while remote(await ada.offer()) != ["mcp__s__extra", "mcp__s__unlock"]:
                await asyncio.sleep(0.02)


async def test_tools_padded_with_nulls_are_offered_clean(open_worker, tmp_path):
    properties = {"path": {"type": "string", "enum": None, "items": None}, "unused": None}
    padded = {"name": "view", "inputSchema": {"type": "object", "properties": properties, "required": ["path"]}}
    async with open_worker(mcp_servers={"s": McpServer(tmp_path, [padded]).settings}) as tools:
        [spec] = [spec for spec in (await (await tools.seat()).offer()).tools if spec.name == "mcp__s__view"]
    assert spec.parameters == '{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}'


async def test_a_server_built_on_the_official_library_works_on_the_newest_protocol(open_worker):
    program = """if True:
        from mcp.server.mcpserver import MCPServer
        server = MCPServer("sums")

        @server.tool(annotations={"readOnlyHint": True})
        def add(a: int, b: int | None = None) -> int:
            return a + (b or 0)

        server.run()
    """
    async with open_worker(mcp_servers={"sums": {"command": sys.executable, "args": ["-c", program]}}) as tools:
        assert await (await tools.seat()).text("mcp__sums__add", a=2, b=3) == "5"
        assert tools.toolbox.read_only(call_of("mcp__sums__add"))


@pytest.mark.skipif("PITH_TEST_NPM" not in os.environ, reason="downloads from npm: set PITH_TEST_NPM=1")
async def test_the_workspace_recipe_gives_an_admin_one_real_folder(open_worker, tmp_path):
    recipe = re.search(r"```yaml\n(mcp_servers:\n  workspace:.*?)```", DOCS.read_text(), re.DOTALL)[1]
    (folder := tmp_path / "workspace").mkdir()
    settings = settings_of(recipe.replace("/srv/workspace", str(folder))).mcp_servers["workspace"].model_dump()
    npm = {name: value for name, value in os.environ.items() if name.lower().startswith(("npm_", "node_"))}
    async with open_worker(mcp_servers={"workspace": settings | {"env": npm}}) as tools:
        ada, path = await tools.seat(), str(folder / "app.py")
        await ada.text("mcp__workspace__write_file", path=path, content="x = 1\n")
        await ada.text("mcp__workspace__edit_file", path=path, edits=[{"oldText": "1", "newText": "2"}])
        assert (
            await ada.text("mcp__workspace__read_text_file", path=path) == (folder / "app.py").read_text() == "x = 2\n"
        )
        assert "outside" in await ada.failure("mcp__workspace__write_file", path=str(tmp_path / "x"), content="")
        assert "admins" in await ada.but(requester=MEMBER).failure("mcp__workspace__read_text_file", path=path)
        assert tools.toolbox.read_only(call_of("mcp__workspace__read_text_file"))
        assert not tools.toolbox.read_only(call_of("mcp__workspace__write_file"))
        assert "mcp__workspace__edit_file" in remote(await ada.offer())
