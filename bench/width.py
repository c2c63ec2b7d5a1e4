"""Time every chat command, tool and command-line command, on a small input and a large one.

    python -m bench.width [chat] [wires] [tools] [shell]

Small is a session of 20 messages, a text of 20 paragraphs and 3 MCP tools. Large is 10,000, 10,000 and 1,001. Models
are instant, and each time is one run, in milliseconds, from the message to the reply.
"""

import asyncio
import json
import os
import random
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import AsyncExitStack, suppress
from unittest.mock import patch

import uvloop
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from structlog.testing import capture_logs

from bench.stage import stage
from gateway.store.migrate import migrate
from pith.services import private_services
from tests.simulators.discord import DiscordSimulator
from tests.simulators.mcp_server import McpServer, tool
from tests.simulators.model import Say, in_order
from tests.simulators.world import ADMIN, READ, World
from workers.tools.web import guard

SIZES = {"small": 20, "large": 10_000}
COMMANDS = (
    *("hello", "/help", "/context", "/usage", "/model", "/settings", "/focus", "/privacy", "/memory", "/details"),
    *("/pin be brief", "/pins", "/unpin 1", "/stop", "/allow 55", "/deny 55", "/retry", "/undo", "/compress preview"),
    *("/compress", "/summary", "/compress undo", "/export", "/forget", "/new"),
)
_WORDS = "invoice harbour violet engine summit ladder copper meadow signal pantry rocket fabric orchard tunnel".split()  # noqa: SIM905

times: defaultdict[str, dict[str, float]] = defaultdict(dict)


async def timed(row: str, column: str, work: Awaitable[object]) -> None:
    start = time.monotonic()
    await work
    times[row][column] = 1000 * (time.monotonic() - start)


def lines(count: int) -> list[str]:
    dice = random.Random(count)
    return [f"{' '.join(dice.choices(_WORDS, k=18))} for order ORD-{n}" for n in range(count)]


def conversation(world: World, count: int) -> str:
    path = world.home.parent / f"talk-{count}.jsonl"
    rows = ({"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(lines(count)))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


async def succeeds(world: World, *arguments: str) -> None:
    code, output = await world.run(*arguments)
    assert code == 0, output


async def started_with(world: World, count: int) -> None:
    """A private chat that holds so many messages, and has been compacted if they need it."""
    await world.start("up")
    if world.dc:
        await world.dc.ready()
    await world.ask("/new")
    platform = "discord" if world.dc else "telegram"
    await succeeds(world, "sessions", "import", conversation(world, count), "--to", f"{platform}:{world.private.id}")
    await world.ask("What was order ORD-7 for?", timeout=300)
    await asyncio.sleep(3)


async def on_platform(platform: str, size: str) -> None:
    async with AsyncExitStack() as stack:
        dc = await stack.enter_async_context(DiscordSimulator(rate_limits=False)) if platform == "discord" else None
        world = await stack.enter_async_context(stage(200_000, 0))
        if dc:
            world.on_discord(dc)
        await started_with(world, SIZES[size])
        for command in COMMANDS:
            await timed(command, f"{platform}, {size}", world.ask(command, user=ADMIN))
            with suppress(TimeoutError):
                while await world.reply(timeout=0.5):  # its further parts
                    pass


async def in_terminal(size: str) -> None:
    async with stage(200_000, 0) as world:
        await succeeds(world, "sessions", "import", conversation(world, SIZES[size]), "--to", "main")
        chat = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "pith", "chat"),
            env=os.environ | {"PITH_HOME": str(world.home)},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        for row, command in [("", "What was order ORD-7 for?"), *zip(COMMANDS, COMMANDS, strict=True)]:
            chat.stdin.write(f"{command}\n".encode())
            await timed(row, f"terminal, {size}", chat.stdout.read(1 << 20))
            with suppress(TimeoutError):
                while await asyncio.wait_for(chat.stdout.read(1 << 20), 0.3 if row else 3):
                    pass
        del times[""]
        chat.stdin.close()
        await chat.wait()


async def chat() -> None:
    for size in SIZES:
        await on_platform("telegram", size)
        await on_platform("discord", size)
        await in_terminal(size)


async def wires() -> None:
    for provider, name in (("anthropic", "claude-sonnet-5-6"), ("openai", "gpt-6-luna"), ("openai-compatible", "m")):
        for size, count in SIZES.items():
            async with stage(200_000, 0) as world:
                world.environment |= {"OPENAI_API_KEY": "simulated", "ANTHROPIC_API_KEY": "simulated"}
                world.configure(model={"provider": provider, "name": name, "context_length": 200_000})
                await started_with(world, count)
                await timed(f"a turn on {provider}", size, world.ask("Thank you."))
                world.answer = in_order(Say(calls=[("expand", {"id": 5})]), Say("Done."))
                await timed(f"a turn with a tool on {provider}", size, world.ask("Look again."))
                await timed(f"/compress on {provider}", size, world.ask("/compress"))


async def tools() -> None:
    for size, count in SIZES.items():
        text = "\n\n".join(lines(count))
        calls = {
            "recall": {"query": "violet harbour ORD-7"},
            "expand": {"id": 5},
            "memory": {"save": "The user likes violet."},
            "pin": {"words": "use the pin tool"},
            "search_docs": {"query": "violet harbour ORD-7"},
            "files": {"action": "search", "text": "ORD-7"},
            "skill": {"name": "orders"},
            "execute_code": {"code": f"print(sum(n * n for n in range({count * 100})))"},
            "delegate_task": {"tasks": ["Say hello."]},
            "find_tools": {"query": "read the violet harbour"},
            "use_tool": {"name": READ, "arguments": {"what": "all"}},
        }
        async with stage(200_000, 0) as world:
            world.lab(text)
            others = [tool(f"tool_{n}", line, what="What") for n, line in enumerate(lines(count // 10))]
            world.configure(tool_search="on", mcp_servers={"others": McpServer(world.home / "others", others).settings})
            (world.home / "skills/orders").mkdir(parents=True)
            skill = f"---\nname: orders\ndescription: Orders.\n---\n{text[:100_000]}"
            (world.home / "skills/orders/SKILL.md").write_text(skill)
            await started_with(world, count)
            world.private.document("orders.txt", text.encode(), "Keep this.")
            await timed("a document sent to the chat", size, world.reply(timeout=300))
            for name, arguments in calls.items():
                world.answer = in_order(Say(calls=[(name, arguments)]), Say("Done."))
                await timed(f"a turn with {name}", size, world.ask(f"Please use the {name} tool."))
        await web_page(size, count)


async def web_page(size: str, count: int) -> None:
    """In this process, since the guard has to be told that the page's own server is public."""
    page = "<html><body><article>" + "".join(f"<p>{line}.</p>" for line in lines(count))

    async def serve(_: web.BaseRequest) -> web.Response:
        return web.Response(text=page, content_type="text/html")

    async with stage(200_000, 0) as world, RawTestServer(serve) as site, AsyncExitStack() as stack:
        urls = stack.enter_context(private_services(world.home, None, None))
        await migrate(urls.database)
        world.environment |= {"DATABASE_URL": urls.database, "REDIS_URL": urls.redis}
        stack.enter_context(capture_logs())
        await stack.enter_async_context(world.running())
        await world.ask("Hello.")
        world.answer = in_order(Say(calls=[("web_fetch", {"url": str(site.make_url("/"))})]), Say("Done."))
        with patch.object(guard, "is_public", lambda address: str(address) == site.host):
            await timed("a turn with web_fetch", size, world.ask("Please read the page."))
        assert "ORD-1." in world.asked[-1].messages[-1].text


async def shell() -> None:
    for size, count in SIZES.items():
        async with stage(200_000, 0) as world:
            world.configure(timezone="UTC")
            await world.start("up")
            manual, backup = world.home.parent / "manual.md", str(world.home.parent / "backup.zip")
            manual.write_text("\n\n".join(lines(count)))
            (skill := world.home.parent / "orders").mkdir()
            (skill / "SKILL.md").write_text(
                f"---\nname: orders\ndescription: Orders.\n---\n{manual.read_text()[:100_000]}"
            )
            commands = {
                "sessions import": [conversation(world, count), "--to", "main"],
                **{f"sessions {verb}": ["main"] for verb in ("show", "export", "compress")},
                "docs add": [str(manual)],
                **dict.fromkeys(("--version", "--help", "config list", "access list", "skills list", "docs list"), ()),
                **dict.fromkeys(("docs sync", "sessions list", "inbox list", "insights", "status", "health"), ()),
                "doctor": [],
                "completion": ["bash"],
                "config set": ["timezone", "UTC"],
                **{f"config {verb}": ["timezone"] for verb in ("get", "unset")},
                **{f"access {verb}": ["telegram", "55"] for verb in ("allow", "deny")},
                "skills add": [str(skill)],
                **{f"skills {verb}": ["orders"] for verb in ("disable", "enable")},
                **{f"inbox {verb}": ["--all"] for verb in ("retry", "drop")},
                "eval recall": ["--yes", "--from", conversation(world, count)],
                "demo": [],
                "backup": [backup],
                "docs remove": [str(manual)],
                "sessions delete": ["main", "--yes"],
            }
            for command, arguments in commands.items():
                await timed(f"pith {command}", size, succeeds(world, *command.split(), *arguments))
            await world.processes[0].stop()
            await timed("pith restore", size, succeeds(world, "restore", backup, "--force"))


async def main(names: list[str]) -> None:
    for part in (chat, wires, tools, shell):
        if not names or part.__name__ in names:
            times.clear()
            await part()
            columns = list(next(iter(times.values())))
            print("\n| | " + " | ".join(columns) + " |\n|---" + "|--:" * len(columns) + "|")
            for row, by_column in times.items():
                print(f"| {row} | " + " | ".join(f"{by_column[column]:,.0f}" for column in columns) + " |")


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1:]))
