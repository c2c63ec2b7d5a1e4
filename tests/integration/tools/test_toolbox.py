"""What is offered, and how a call that goes wrong is answered."""

import asyncio
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from gateway.domain.problem import Problem
from gateway.domain.prompt import ToolCall
from tests.simulators.mcp_server import McpServer, tool
from tests.toolkit import call_of, settings_of, write_skill
from workers.context.prompts import prompt
from workers.context.tokens import count
from workers.tools import web_fetch
from workers.tools.tool import Result

ABOUT = "Use it when somebody asks about this subject, and check the result against the records before you answer."
CROWD = [tool(f"report_{n}", f"Build report {n}. {ABOUT}", period="Which period") for n in range(199)]
REFUND = tool("refund_order", "Give a customer their money back.", order="The order's number")


def names(offer):
    return [spec.name for spec in offer.tools]


def fixed_prompt(offer):
    return count(prompt("system") + prompt("shared")) + offer.tool_tokens + sum(each.tokens for each in offer.sections)


async def test_the_default_prompt_is_small_and_sorted(ada):
    offer = await ada.offer()
    assert {"execute_code", "expand", "files", "memory", "web_fetch"} <= set(names(offer))
    assert not {"skill", "find_tools", "use_tool"} & set(names(offer))
    assert names(offer) == sorted(names(offer))
    assert offer.sections == ()
    assert fixed_prompt(offer) <= 1500
    assert not [spec for spec in offer.tools if '"title"' in spec.parameters or "null" in spec.parameters]


async def test_200_tools_and_100_skills_are_reached_through_a_small_prompt_that_never_changes(open_worker, tmp_path):
    for n in range(100):
        write_skill(tmp_path, f"office-routine-{n}", ABOUT)
    server = McpServer(tmp_path, [*CROWD, REFUND], {"refund_order": ["Refunded."]})
    async with open_worker(mcp_servers={"shop": server.settings}) as tools:
        ada = await tools.seat()
        offer = await ada.offer()
        assert fixed_prompt(offer) <= 2500
        assert "shop" in next(spec.description for spec in offer.tools if spec.name == "find_tools")
        found = await ada.text("find_tools", query="pay the client's money back")
        assert found.startswith("mcp__shop__refund_order: Give a customer")
        assert "The order's number" in found
        for arguments in ({"order": "7"}, '{"order": "7"}'):
            assert await ada.text("use_tool", name="mcp__shop__refund_order", arguments=arguments) == "Refunded."
        through = call_of("use_tool", name="mcp__shop__refund_order")
        assert (tools.toolbox.label(through), tools.toolbox.read_only(through)) == ("mcp__shop__refund_order", False)
        assert await ada.offer() == offer

        for window in (4096, 8192):
            small = await ada.offer(window)
            assert small.tool_tokens <= window // 12
            assert {"expand", "find_tools", "use_tool"} <= set(names(small))
        assert (await ada.text("find_tools", query="execute_code")).startswith("execute_code: Run")


@pytest.mark.parametrize(
    ("mode", "size", "searched"),
    [("auto", 3, False), ("auto", 60, True), ("on", 3, True), ("off", 60, False), ("off", 199, True)],
)
async def test_tool_search_follows_its_setting_within_what_providers_take(open_worker, tmp_path, mode, size, searched):
    async with open_worker(tool_search=mode, mcp_servers={"s": McpServer(tmp_path, CROWD[:size]).settings}) as tools:
        offered = names(await (await tools.seat()).offer())
    assert ("find_tools" in offered, "mcp__s__report_0" in offered) == (searched, not searched)
    assert "files" in offered


def test_on_and_off_may_be_written_in_any_of_yamls_ways():
    spellings = {"on": "on", "Off": "off", "'on'": "on", "true": "on", "false": "off", "auto": "auto"}
    assert {text: settings_of(f"tool_search: {text}").tool_search for text in spellings} == spellings


@pytest.mark.parametrize("entry", ["{}", "{command: a, url: 'http://a'}", "{url: a}", "{url: 'http://a', args: [b]}"])
def test_a_server_needs_exactly_one_way_to_reach_it(entry):
    with pytest.raises(Problem, match=r"mcp_servers\.shop (needs|should)"):
        settings_of(f"mcp_servers: {{shop: {entry}}}")


@pytest.mark.parametrize(
    ("name", "arguments", "says"),
    [
        ("web_fech", "{}", "There is no tool named 'web_fech'. Did you mean web_fetch?"),
        ("web_fetch", "{}", "url: Field required"),
        ("web_fetch", '{"url": "exam', "Invalid JSON"),
        ("web_fetch", "[1]", "should be an object"),
        ("web_fetch", '{"url":' + "[" * 5000 + "]" * 5000 + "}", "Invalid JSON"),
        ("files", '{"action": "burn"}', "'list', 'read'"),
        ("use_tool", '{"name": "use_tool"}', "no tool named"),
        ("use_tool", '{"name": "files", "arguments": "{oops"}', "arguments"),
    ],
    ids=lambda value: value[:20],
)
async def test_a_bad_call_is_told_what_is_wrong(ada, name, arguments, says):
    toolbox, call = ada.scope.runtime.toolbox, ToolCall("1", name, arguments)
    result = await toolbox.call(call, ada.scope)
    assert result.failed
    assert says in result.text
    assert toolbox.label(call) in ("web_fetch", "files", "unknown_tool")
    assert isinstance(toolbox.read_only(call), bool)


async def test_a_tools_bug_timeout_or_flood_is_contained(open_worker, monkeypatch):
    async def misbehave(scope, link):
        if link.url == "bug":
            raise KeyError("a secret")
        if link.url == "slow":
            await asyncio.sleep(60)
        return Result("\0" + "x" * 3_000_000)

    monkeypatch.setattr(web_fetch, "TOOL", replace(web_fetch.TOOL, run=misbehave, seconds=0.05))
    async with open_worker() as tools:
        ada = await tools.seat()
        assert await ada.failure("web_fetch", url="bug") == "web_fetch failed with an internal error (KeyError)."
        assert await ada.failure("web_fetch", url="slow") == "web_fetch was stopped after 0.05 seconds."
        flood = await ada.text("web_fetch", url="flood")
    assert flood[0] == "\ufffd"
    assert flood[2_000_000:] == "\n[Cut here: 1,000,001 more characters were dropped.]"


async def test_a_subagent_can_neither_delegate_nor_pin_by_any_route(ada):
    subagent = ada.but(delegated=True)
    for name in ("delegate_task", "pin"):
        assert await subagent.failure(name) == await subagent.failure("use_tool", name=name)
        assert "A subagent cannot" in await subagent.failure("execute_code", code=f"use_tool({json.dumps(name)})")


def test_opening_the_toolbox_loads_no_heavy_library():
    program = """if True:
        import sys, pathlib
        from gateway.settings.schema import Config, Settings
        from workers.tools.toolbox import Toolbox
        Toolbox(Config(pathlib.Path(), Settings()), None)
        print(*{"mcp", "pydantic_monty", "trafilatura", "pypdf", "docx"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
