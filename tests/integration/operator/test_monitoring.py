"""Health, metrics, status, logs and signals."""

import asyncio
import json
import signal
import socket

from prometheus_client.parser import text_string_to_metric_families

from gateway.ground import open_ground
from pith.monitoring import status
from pith.monitoring.processes import running
from pith.monitoring.server import Monitor
from pith.services import locks
from tests.simulators.memory_platform import until
from tests.simulators.model import Say
from workers.runner import DRAIN_SECONDS


def samples(response):
    families = text_string_to_metric_families(response.body)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


async def test_metrics_count_what_the_model_was_sent(world, watched, get):
    async with watched() as pith:
        await world.ask("Hello")
        await world.settled()
        found = samples(await get(f"{pith.url}/metrics"))
    assert found["pith_today_input_tokens", "reply"] == world.asked[0].prompt_tokens
    assert found["pith_today_calls", "reply"] == found["pith_workers", "agent"] == found["pith_sessions",] == 1
    assert found["pith_messages_waiting",] == found["pith_turns_running",] == 0


async def test_status_names_the_oldest_message_that_no_worker_takes(world, watched):
    async with watched(roles=("compact",)) as pith:
        for chat in (world.group, world.private):
            chat.say("Anyone?")
            await world.tg.confirmed()
        found, first = await status.take(world.ground), await world.session(world.group)
    assert "2 waiting, the oldest for 0:00:" in status.as_text(found)
    told = json.loads(status.as_json(found))
    assert (told["oldest_waiting_session"], told["queues"]["hygiene"], told["page"]) == (first.id, 2, pith.page)
    assert [worker["roles"] for worker in told["workers"]] == [["compact"]]


async def test_without_redis_a_process_is_live_but_not_ready_and_still_has_metrics(world, get, tmp_path):
    async with world.running():
        config = world.ground.config
    async with open_ground(config, world.environment["DATABASE_URL"], f"unix://{tmp_path}/none") as ground:
        monitor = Monitor(ground, None)
        async with monitor.serving("agent"):
            [pith] = running(world.home)
            assert (await get(f"{pith.url}/health/ready")).body == "starting\n"
            monitor.phase = "ready"
            ready = await get(f"{pith.url}/health/ready")
            assert (ready.status, ready.body) == (503, "waiting for Redis\n")
            assert (await get(f"{pith.url}/health/live")).status == 200
            found = samples(await get(f"{pith.url}/metrics"))
    assert (found["pith_redis_up",], found["pith_postgres_up",], pith.page) == (0, 1, None)


async def test_one_message_is_followed_through_the_logs_of_a_gateway_and_a_worker(world):
    world.environment["PITH_LOG_FORMAT"] = "json"
    gateway, worker = await asyncio.gather(world.start("gateway"), world.start("worker"))
    await world.ask("my private words")
    await until(lambda: "delivered" in gateway.output and "answered" in worker.output)

    def trail(command):
        lines = [json.loads(line) for line in command.output.splitlines() if line.startswith("{")]
        return [(line["event"], line["session"], line["message"]) for line in lines if "message" in line]

    key = trail(gateway)[0][1:]
    assert trail(gateway) == [("accepted", *key), ("delivered", *key)]
    assert trail(worker) == [("admitted", *key), ("model_call", *key), ("answered", *key)]
    assert "private words" not in gateway.output + worker.output
    assert await world.run("health", "--ready") == (0, "")

    await asyncio.gather(gateway.stop(signal.SIGKILL), worker.stop(signal.SIGKILL))
    assert running(world.home) == []
    assert (await world.run("health"))[0] == 1


async def test_a_second_signal_ends_the_drain_and_the_token_is_never_printed(world, get):
    world.answer = lambda request: Say("Never.", delay=100)
    up = await world.start("up")
    [pith] = running(world.home)
    assert (await get(pith.page)).status == 200
    with socket.create_connection(("127.0.0.1", pith.port)) as garbled:
        garbled.sendall(f"GET /{pith.token}/ \x01\r\n\r\n".encode())
    world.private.say("Take your time")
    await until(lambda: world.asked)

    up.process.terminate()
    await until(lambda: "stopping" in up.output)
    assert (await get(f"{pith.url}/health/ready")).body == "stopping\n"
    assert await asyncio.wait_for(up.stop(signal.SIGINT), DRAIN_SECONDS - 2) == 0
    assert "Traceback" not in up.output
    assert pith.token not in up.output


async def test_a_signal_while_the_servers_start_leaves_none_running(world):
    world.environment = {}
    up, services = await world.spawn("up"), world.home / "services"
    await until((services / "postgres.alive").exists, 60)
    assert await up.stop() == 0
    assert not [alive for alive in services.glob("*.alive") if locks.is_held(alive)]
    assert "Traceback" not in up.output
    assert "ready" not in up.output
