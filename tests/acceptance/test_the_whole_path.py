"""The real commands, with their own Postgres and Redis, between simulated platforms and a simulated model."""

import asyncio
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from ruamel.yaml import YAML

from tests.simulators.memory_platform import until
from tests.simulators.model import Say
from tests.simulators.world import ADMIN, FRIEND, MEMBER, MODERATOR, READ, SUMMARY, filler


async def test_a_group_that_swelled_overnight_is_compacted_answered_and_compressed_again(either):
    world, group = either, either.group
    pith = await world.start("up")
    assert await world.ask("hello") == "OK."
    for n in range(100):
        group.say(filler(300, f"remark-{n}-"), user=MEMBER, mention=False)
    assert await world.ask("what did I miss?", group, user=MEMBER) == "OK."
    assert SUMMARY in world.asked[-1].text
    assert re.search(r"compacted.*reason=hygiene", pith.output)

    for n in range(20):
        group.say(filler(300, f"later-{n}-"), user=MEMBER, mention=False)
    assert "moderators" in await world.ask("/compress", group, user=MEMBER)
    assert re.match(
        r"Compressed \d+ → \d+ messages, [\d,]+ → [\d,]+ tokens", await world.ask("/compress", group, user=MODERATOR)
    )
    assert "of 32,000 tokens" in await world.ask("/context", group, user=MEMBER)
    assert "Model calls" in await world.ask("/usage", group, user=MEMBER)
    assert "/compress" in await world.ask("/help", group, user=MODERATOR)
    assert "new conversation" in await world.ask("/new", group, user=ADMIN)

    servers = world.descendants(pith)
    assert await pith.stop() == 0
    assert not psutil.wait_procs(servers, timeout=30)[1]
    assert not world.sim.refused


async def test_the_controls_work_on_each_platform(either):
    world = either
    await world.start("up")
    world.answer = lambda request: Say("slow", delay=60) if "slowly" in request.messages[-1].text else Say("OK.")
    world.private.say("answer slowly")
    await until(lambda: world.asked)
    world.private.command("stop")
    await until(lambda: any(message.text == "Stopped." for message in world.private.messages))
    world.answer = lambda request: Say("again")
    world.private.command("retry")
    while await world.reply() != "again":
        pass
    assert "Took back" in await world.ask("/undo")
    await world.ask("my code is xyzzy")
    await world.ask("/forget")
    world.private.press("Erase everything")
    assert "Erased" in await world.reply()
    await world.ask("what is my code?")
    assert "xyzzy" not in world.asked[-1].text


async def test_after_kill_9_of_everything_in_mid_turn_every_message_is_answered_once(either):
    world = either
    lab = world.lab("charged", {"sleep": 60}, read_only=False)

    def answer(request):
        last = request.messages[-1]
        if last.text.endswith("pay twice"):
            return Say(calls=[(READ, {"what": "first"}), (READ, {"what": "second"})])
        if last.text.endswith("take your time") and len(world.processes) == 1:
            return Say("lost", delay=60)
        return Say("heard " + " ".join(re.findall(r"m\d|unknown", last.text)))

    world.answer = answer
    pith = await world.start("up")
    world.private.say("pay twice")
    world.group.say("m0 take your time", user=MEMBER)
    await until(lambda: len(lab.calls) == 2 and len(world.asked) == 2)
    for process in [psutil.Process(pith.process.pid), *world.descendants(pith)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    await pith.process.wait()
    for n in range(1, 7):
        world.group.say(f"m{n}", user=10 + n)

    await world.start("up")
    assert await world.reply() == "heard unknown"
    assert [await world.reply(world.group) for _ in range(7)] == [f"heard m{n}" for n in range(7)]
    assert await world.ask("m7", world.group, user=MEMBER) == "heard m7"
    assert len(lab.calls) == 2
    assert any(message.text == "charged" for request in world.asked for message in request.messages)


async def test_sigterm_lets_a_running_turn_finish_and_sends_its_reply(world):
    world.answer = lambda request: Say("just in time", delay=1)
    pith = await world.start("up")
    world.private.say("hello")
    await until(lambda: world.asked)
    assert await pith.stop(signal.SIGTERM) == 0
    assert await world.reply() == "just in time"


async def test_the_commands_of_the_compose_file_work_as_separate_processes(world, database_url, redis_url):
    world.environment |= {"DATABASE_URL": database_url, "REDIS_URL": redis_url}
    services = YAML(typ="safe").load(Path(__file__).parents[2] / "compose.yaml")["services"]
    commands = [service["command"][1:] for service in services.values() if service.get("command", [""])[0] == "pith"]
    assert commands == [["gateway"], ["worker", "hygiene"], ["worker", "agent"], ["worker", "compact"]]
    _, hygiene, agent, _ = await asyncio.gather(*(world.start(*command) for command in commands))

    for n in range(100):
        world.group.say(filler(300, f"remark-{n}-"), user=MEMBER, mention=False)
    assert await world.ask("morning", world.group, user=MEMBER) == "OK."
    assert "compacted" in hygiene.output
    assert "compacted" not in agent.output
    for n in range(40):
        world.group.say(filler(300, f"later-{n}-"), user=MEMBER, mention=False)
    await until(lambda: any("later-20-" in request.text for request in world.summarised))

    rq = [sys.executable, "-m", "rq.cli", "info", "--url", redis_url, "--serializer", "json", "--only-workers", "--raw"]
    assert (await asyncio.to_thread(subprocess.check_output, rq, text=True)).count("worker ") == 3


async def test_a_stranger_costs_no_model_call_and_the_first_admin_pairs_with_the_printed_code(world):
    world.configure(telegram={"admins": [], "allowed_users": []})
    pith = await world.start("up")
    assert str(ADMIN) in await world.ask("/compress")
    assert "admin" in await world.ask(re.search(r"/pair \S+", pith.output)[0])
    assert "allowed" in await world.ask(f"/allow {FRIEND}")
    assert not world.asked
    assert await world.ask("hello", world.tg.private(FRIEND)) == "OK."
