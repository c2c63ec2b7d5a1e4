"""Each mistake of an operator's gives one clear sentence."""

import socket

import pytest


def one_line(output):
    (line,) = output.strip().splitlines()
    return line


async def test_a_wrong_token(either):
    name = next(name for name in either.environment if name.endswith("BOT_TOKEN"))
    either.environment[name] = "4242:not-the-real-token"
    code, output = await either.run("up")
    assert code == 1
    assert name in one_line(output)
    assert "not-the-real-token" not in output
    for simulator in (either.tg, either.dc or either.tg):
        simulator.refused.clear()


async def test_an_unreachable_model_is_named_at_start_and_in_the_chat(world):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        world.configure(model={"base_url": f"http://{address}/v1"})
        pith = await world.start("up")
        assert "cannot be reached" in pith.output
        assert "reach" in await world.ask("hello")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"compression": {"treshold": 0.4}}, ["compression.treshold", "compression.threshold"]),
        ({"compression": {"threshold": 50}}, ["compression.threshold", "0.95"]),
        ({"timezone": "Mars/Olympus"}, ["timezone", "Europe/Madrid"]),
        ({"model": {"name": ""}}, ["model.name"]),
    ],
)
async def test_a_bad_setting(world, settings, words):
    world.configure(**settings)
    code, output = await world.run("up")
    assert code == 1
    assert all(word in one_line(output) for word in words)


async def test_a_second_pith_up_is_refused_and_the_first_goes_on(world):
    await world.start("up")
    code, output = await world.run("up")
    assert code == 1
    assert "already running" in one_line(output)
    assert await world.ask("still there?") == "OK."


async def test_with_nothing_configured_pith_plays_the_demo_and_gives_the_next_step(world):
    world.settings, world.environment = {}, {}
    code, output = await world.run()
    shown = " ".join(output.split())
    assert code == 0
    for scene in (
        "no language model",
        "ORD-48213",
        "Compacted the conversation",
        "moderators",
        "Compressed",
        "config set",
    ):
        assert scene in shown


async def test_a_mistyped_command_is_given_the_nearest_one(world):
    code, output = await world.run("stauts")
    assert code == 1
    assert "`pith status`" in one_line(output)


async def test_doctor_names_the_mcp_server_whose_program_is_missing(world):
    world.lab()
    world.configure(mcp_servers={"broken": {"command": "no-such-program"}})
    code, output = await world.run("doctor")
    shown = " ".join(output.split())
    assert code == 1
    assert "lab offers 1 tool." in shown
    assert "there is no program 'no-such-program'" in shown
