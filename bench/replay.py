"""Real conversations through `pith up`, to see that every request is taken and every mention answered.

    python -m bench.replay DATA [MODEL_URL]

DATA holds irc/ and swe-runs/. MODEL_URL is a real OpenAI-compatible server with a small window, for
a chat that outgrows it.
"""

import json
import re
import sys
import time
from contextlib import AsyncExitStack
from itertools import islice, pairwise
from pathlib import Path

import uvloop

from bench.recall_sessions import irc
from bench.stage import compactions, passage, prose, stage
from tests.simulators.discord import DiscordSimulator
from tests.simulators.mcp_server import McpServer, tool
from tests.simulators.model import Say, in_order
from tests.simulators.world import MEMBER
from workers.context.tokens import count

WINDOW = 32_000


async def swell(data: Path, platform: str) -> None:
    """The IRC logs as a group: past 85% of the window and a mention, then ten windows more and a mention."""
    async with AsyncExitStack() as stack:
        dc = await stack.enter_async_context(DiscordSimulator()) if platform == "discord" else None
        world = await stack.enter_async_context(stage(WINDOW, 1))
        if dc:
            world.on_discord(dc)
        await world.start("up")
        if dc:
            await dc.ready()
        log, users = iter(irc(data) * 2), {}
        for share in (0.9, 10):
            tokens = messages = 0
            while tokens < share * WINDOW:
                entry = next(log)
                user = users.setdefault(entry.author, 100 + len(users))
                world.group.say(entry.text, user=user, name=entry.author, mention=False)
                tokens, messages = tokens + count(f"[00:00] {entry.author}: {entry.text}"), messages + 1
            start = time.monotonic()
            assert await world.ask("What did I miss?", world.group, timeout=600, user=MEMBER) == "OK."
            print(
                f"{platform}: {messages:,} messages, {tokens:,} tokens; answered {time.monotonic() - start:.1f} s "
                f"after all were sent at once, from a prompt of {world.asked[-1].prompt_tokens:,} tokens; "
                f"{len(world.sim.refused)} of {len(world.sim.requests)} requests refused"
            )


async def agent_runs(data: Path) -> None:
    """Each run as one turn of one session, with its recorded calls, ids included, and their results from MCP."""
    runs = [run["messages"] for run in json.loads((data / "swe-runs/openhands.json").read_text())]
    results = [message["content"] for run in runs for message in run if message["role"] == "tool"]
    async with stage(WINDOW, 1) as world:
        server = McpServer(world.home / "lab", [tool("act", "Do what was recorded.")], {"act": results})
        world.configure(mcp_servers={"lab": server.settings})
        await world.start("up")
        in_mid_turn = 0
        for run in runs:
            answered = [message for message, after in pairwise(run) if after["role"] == "tool"]
            steps = [
                Say(
                    m["content"] or "",
                    [("mcp__lab__act", c["function"]["arguments"], c["id"]) for c in m["tool_calls"]],
                )
                for m in answered
                if m["role"] == "assistant"
            ]
            world.answer, first = in_order(*steps, Say("Finished.")), len(world.asked)
            reply = await world.ask(run[1]["content"], timeout=600)
            while reply != "Finished.":  # a run that repeats itself meets the guard
                reply = await world.ask("continue", timeout=600)
            sizes = [request.prompt_tokens for request in world.asked[first:]]
            in_mid_turn += sum(after < before for before, after in pairwise(sizes))
        print(
            f"{len(runs)} runs, {len(server.calls)} of {len(results)} calls: {compactions(world)} compactions, "
            f"{in_mid_turn} in mid-turn; largest prompt {max(r.prompt_tokens for r in world.asked):,} tokens; "
            f"{len(world.sim.refused)} of {len(world.sim.requests)} requests refused"
        )


async def real_server(data: Path, url: str) -> None:
    lines = prose(data)
    async with stage(WINDOW, 0) as world:
        world.settings = {"telegram": world.settings["telegram"], "model": {"name": "local", "base_url": url}}
        world.configure(model={"max_output": 48}, auxiliary={"compression": {"max_output": 300}})
        pith = await world.start("up")
        said, replies = 0, []
        for text in islice(iter(lambda: passage(lines, 14), None), 30):
            replies.append(await world.ask(f"{text}\nReply in one sentence.", timeout=600))
            said += count(text) + count(replies[-1])
        calls = [dict(re.findall(r"(\w+)=(\S+)", line)) for line in pith.output.splitlines() if "model_call" in line]
        chat = [call for call in calls if call["purpose"] == "reply"]
        print(
            f"{len(replies)} turns, {said:,} tokens: {len(chat)} answered by the model, "
            f"{compactions(world)} compactions ({pith.output.count('digest=True')} with a digest), "
            f"{len(calls) - len(chat)} summary calls; "
            f"{sum(int(call['cached_tokens']) > 0 for call in chat)} replies with a cache hit"
        )
        print(await world.ask("/context"), await world.ask("/usage"), sep="\n")


async def main(data: Path, url: str | None = None) -> None:
    if url:
        await real_server(data, url)
        return
    await swell(data, "telegram")
    await swell(data, "discord")
    await agent_runs(data)


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1]), *sys.argv[2:]))
