"""`pith up` keeps its secrets, and refuses what is past its limits within a cap on its memory."""

import sys

import psutil
import pytest
import redis

from gateway.platforms.port import MAX_ATTACHMENT_BYTES
from tests.simulators.discord import DiscordSimulator, Upload
from tests.simulators.memory_platform import dump, ground_with, until
from tests.simulators.model import Fail, Say
from tests.simulators.world import FRIEND, READ, filler

# None of the operator's own looks like a credential, so no pattern can be what catches them.
MODEL_KEY, SERVER_KEY, PASSWORD = "quietwalrusmeadow", "amberfoxlantern", "tulipharbourstone"
PASTED = "sk-proj-Ab1Cd2Ef3Gh4Ij5Kl6Mn7Op8Qr9"


async def test_no_secret_is_in_a_log_an_error_a_summary_an_export_redis_or_a_command_line(
    world, database_url, redis_url
):
    database_url = database_url.replace("pith@", f"pith:{PASSWORD}@")
    world.environment |= {"DATABASE_URL": database_url, "REDIS_URL": redis_url, "OPENAI_API_KEY": MODEL_KEY}
    world.environment["LAB_LOGIN"] = SERVER_KEY
    world.sim.key = MODEL_KEY
    world.lab(f"the key is {PASTED}")
    world.configure(mcp_servers={"lab": {"env": {"LOGIN": "${LAB_LOGIN}"}}})
    async with DiscordSimulator() as dc:
        world.configure(discord={"api_url": dc.url})
        world.environment["DISCORD_BOT_TOKEN"] = dc.token
        with redis.Redis.from_url(redis_url) as client, client.monitor() as monitor:
            pith = await world.start("up")
            world.answer = lambda r: Say("OK.") if r.messages[-1].role == "tool" else Say(calls=[(READ, {"what": "a"})])
            await world.ask(f"my key is {PASTED}")
            world.answer = lambda request: Fail(400, f"Bad request with {MODEL_KEY} and {PASTED}.")
            world.tg.fail("sendMessage", 500, description=f"No bot {world.tg.token} here")
            world.tg.fail("getUpdates", 502, description=f"No bot {world.tg.token} here")
            error = await world.ask("and now?")
            world.answer = lambda request: Say("OK.")
            for number in range(12):
                await world.ask(filler(900, f"part {number} with {PASTED}"))
            await world.ask("/compress")
            await world.ask("/export")
            await until(lambda: any(message.file for message in world.private.messages))
            processes = [psutil.Process(pith.process.pid), *world.descendants(pith)]
            arguments = str([process.cmdline() for process in processes])
            assert await pith.stop() == 0
            client.echo("the end")
            commands = list(iter(lambda: monitor.next_command()["command"], "ECHO the end"))

    assert world.summarised and len(commands) > 100
    places = {
        "log": pith.output,
        "error": error,
        "summaries": str([request.text for request in world.summarised]),
        "export": str([message.file for message in world.private.messages]),
        "Redis": str(commands),
        "arguments": arguments,
    }
    operators = (MODEL_KEY, SERVER_KEY, PASSWORD, world.tg.token.partition(":")[2], dc.token)
    assert [(place, s) for place, text in places.items() for s in (*operators, PASTED) if s in text] == []
    async with ground_with(database_url, redis_url) as ground:
        everything = await dump(ground)
    assert [secret for secret in operators if secret in everything] == []


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps another process's memory.")
async def test_what_is_past_a_limit_is_refused_with_the_limit_under_a_cap_on_memory(either, database_url, redis_url):
    world = either
    world.environment |= {"DATABASE_URL": database_url, "REDIS_URL": redis_url}
    dc = world.dc
    pith = await world.start("up")
    assert await world.ask("hello") == "OK."
    process = psutil.Process(pith.process.pid)
    cap = process.memory_info().data + (200 << 20)
    process.rlimit(psutil.RLIMIT_DATA, (cap, cap))

    assert "at most 1,000,000" in await world.ask("x" * 3_000_000)
    too_large = bytes(MAX_ATTACHMENT_BYTES + 1)
    if dc:
        world.private.say("", files=[Upload("large.txt", too_large)])
    else:
        world.private.document("large.txt", too_large)
    assert "20 MB" in await world.reply()

    friend = (dc or world.tg).private(FRIEND)
    for number in range(200):
        friend.say(f"flood {number}")
    while "over 30 messages in a minute" not in await world.reply(friend):
        pass
    assert await world.ask("still there?") == "OK."
    assert not any("flood 30" in request.text for request in world.asked)
    assert (dc.calls["download"] if dc else world.tg.calls["getFile"]) == 0
