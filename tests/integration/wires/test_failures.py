"""Every way in which a call goes wrong ends in the right kind of error, and a sentence fit for a chat."""

import asyncio
from base64 import b64encode

import pytest

from tests.integration.wires.talk import KEY, SERVERS, Talk, every_format, on, opened, talking
from tests.simulators.model import Fail, ModelSimulator, Say
from workers.models.protocol import ModelError, OutputTooLarge, Overflow, Transient
from workers.models.wires import Endpoint


async def error_of(call):
    with pytest.raises(ModelError) as raised:
        await call
    return raised.value


@on(*(name for name in SERVERS if name != "ollama"))
async def test_a_prompt_past_the_window_is_an_overflow_with_only_the_numbers_that_were_stated(server):
    async with talking(server, window=4000, refusals=1) as talk:
        error = await error_of(talk.ask())

    size = talk.sim.refused[0].request.prompt_tokens
    stated = {"openai": (None, None), "older-openai": (None, None), "vllm": (4000, None)}.get(server, (4000, size))
    assert isinstance(error, Overflow)
    assert (error.window, error.prompt_tokens) == stated


@every_format
@pytest.mark.parametrize(
    "answer",
    [
        Fail(413, body="<html>Request Entity Too Large</html>"),
        Fail(400, "Your conversation is too big for this deployment."),
        Say(error=Fail(400, "The input is too long.", code="context_length_exceeded")),
        Fail(200, "The input is too long.", code="context_length_exceeded"),
    ],
)
async def test_overflow_is_recognised_in_unfamiliar_words_as_a_413_in_a_stream_and_in_a_200(server, answer):
    async with talking(server) as talk:
        error = await error_of(talk.ask(answer))

    assert isinstance(error, Overflow)
    assert error.window is None


@every_format
async def test_asking_for_too_long_a_reply_is_no_overflow(server):
    async with talking(server, max_output=1500, refusals=1) as talk:
        error = await error_of(talk.ask())

    assert isinstance(error, OutputTooLarge)
    assert error.most == 1500


@on("compatible", "openrouter")
async def test_a_prompt_that_fits_with_a_shorter_reply_says_how_short(server):
    async with talking(server, window=16_000, refusals=1) as talk:
        error = await error_of(talk.ask(max_tokens=15_000))
        assert isinstance(error, OutputTooLarge)
        assert (await talk.ask(max_tokens=error.most)).text == "OK."


@every_format
async def test_a_limit_on_tokens_a_minute_is_waited_out_and_never_compacted_for(server):
    async with talking(server) as talk:
        error = await error_of(talk.ask(Fail(429, "Request too large: too many tokens this minute.", retry_after=20)))

    assert isinstance(error, Transient)
    assert error.retry_after == 20
    assert len(talk.sim.requests) == 1


@pytest.mark.parametrize(
    ("server", "answer"),
    [
        ("openai", Fail(429, "No credit.", type="insufficient_quota", code="credit_balance_exhausted")),
        ("openai", Fail(429, "Limit.", code="project_spend_limit_exceeded")),
        ("openai", Say(error=Fail(429, "You exceeded your current quota.", code="insufficient_quota"))),
        ("claude", Fail(429, "Limit.", code="enforced_spend_limit_reached")),
        ("claude", Fail(400, "Your credit balance is too low to access the Anthropic API.")),
        ("openrouter", Fail(402, "This request requires more credits, or fewer max_tokens.")),
        ("openrouter", Say(error=Fail(402, "Payment required."))),
    ],
)
async def test_an_empty_account_is_never_retried(server, answer):
    async with talking(server) as talk:
        error = await error_of(talk.ask(answer))

    assert type(error) is ModelError
    assert "out of credit" in str(error)


@every_format
@pytest.mark.parametrize(
    "answer",
    [
        Fail(500),
        Fail(529, "Overloaded"),
        Fail(502, body="<html>Bad Gateway</html>"),
        Say("Half a", cut=True),
        Say("Half a", unfinished=True),
        Say("Half a", error=Fail(529, "Overloaded")),
    ],
)
async def test_a_failing_server_or_a_reply_that_breaks_off_is_worth_another_try(server, answer):
    async with talking(server) as talk:
        assert isinstance(await error_of(talk.ask(answer, Say("Whole."))), Transient)
        assert (await talk.ask()).text == "Whole."


@every_format
@pytest.mark.parametrize("answer", [Say("Late.", delay=30), Say("Half a", hang=True)])
async def test_silence_times_out_however_many_keep_alives_come(server, answer):
    async with talking(server, timeout=0.3) as talk:
        error = await error_of(talk.ask(answer))

    assert isinstance(error, Transient)
    assert "sent nothing for 0.3 seconds" in str(error)


async def test_a_slow_reply_may_take_longer_than_the_timeout_while_it_makes_progress():
    async with talking("compatible", timeout=4) as talk:
        assert (await talk.ask(Say("x" * 90, chunk=1, pace=0.05))).text == "x" * 90


async def test_a_reply_that_breaks_off_keeps_what_claude_had_counted():
    async with talking("claude") as talk:
        error = await error_of(talk.ask(Say("Half a", cut=True, pace=0.01)))

    assert error.usage.input == talk.last.prompt_tokens


@every_format
async def test_a_cancelled_call_leaves_the_wire_usable(server):
    async with talking(server) as talk:
        call = asyncio.create_task(talk.ask(Say("Half a", hang=True), Say("Whole.")))
        while not talk.streamed:
            await asyncio.sleep(0.01)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        assert (await talk.ask()).text == "Whole."


@every_format
async def test_a_wrong_key_is_named_by_its_variable_and_never_shown(server):
    async with talking(server, api_key="wrong-key-123", refusals=2) as talk:
        errors = [await error_of(talk.ask()), await error_of(talk.wire.describe())]

    for error in errors:
        assert type(error) is ModelError
        assert str(error).endswith("_API_KEY.")
        assert "wrong-key-123" not in str(error)


@every_format
async def test_a_refusal_is_quoted_on_one_line_without_keys_or_addresses(server):
    said = f"Tools are off for {KEY}.\nSee https://admin:hunter2@proxy.internal/keys"
    async with talking(server) as talk:
        error = await error_of(talk.ask(Fail(400, said)))

    assert str(error).endswith("refused the request (Tools are off for …. See …).")


@every_format
async def test_a_web_page_in_place_of_a_model_points_at_the_address(server):
    async with talking(server) as talk:
        error = await error_of(talk.ask(Fail(200, body="<html>Welcome</html>")))

    assert not isinstance(error, Transient)
    assert "base_url" in str(error)


async def test_connections_that_the_server_closed_while_idle_cost_no_call():
    async with talking("llama.cpp") as talk:
        await asyncio.gather(*(talk.ask(Say("Together.", delay=0.05)) for _ in range(5)))
        assert (await talk.ask(Say("Again."))).text == "Again."

    assert len(talk.sim.requests) == 6


@every_format
async def test_a_server_that_has_stopped_cannot_be_reached(server):
    async with talking(server) as talk:
        await talk.ask()
        await talk.sim.__aexit__()
        for call in (talk.ask(), talk.wire.describe()):
            error = await error_of(call)
            assert isinstance(error, Transient)
            assert "cannot be reached" in str(error)


@pytest.mark.parametrize(("provider", "key"), [("openai-compatible", None), ("ollama", None), ("deepseek", KEY)])
async def test_nothing_meant_for_openai_goes_from_the_environment_to_another_server(provider, key, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: for-openai\nauthorization: Bearer for-openai")
    async with ModelSimulator() as sim, opened(Endpoint(provider, "m", sim.url, key)) as wire:
        await Talk(sim, wire).ask()

    headers = sim.requests[0].headers
    assert "for-openai" not in str(headers)
    assert headers.get("authorization") == (key and f"Bearer {key}")


@every_format
async def test_an_address_may_hold_a_password_and_a_query(server):
    provider, _, model = SERVERS[server]
    async with ModelSimulator() as sim:
        address = sim.url.replace("//", "//pith:hunter%402@") + "?api-version=preview"
        async with opened(Endpoint(provider, model, address, KEY)) as wire:
            reply = await Talk(sim, wire).ask(Say("Hello.", thinking="A greeting."))

    assert sim.requests[0].headers.getall("authorization") == ["Basic " + b64encode(b"pith:hunter@2").decode()]
    assert sim.requests[0].url.endswith("?api-version=preview")
    assert "hunter" not in reply.native.origin


async def test_a_prompt_too_long_for_ollama_is_not_sent():
    async with talking("ollama", window=8192) as talk:
        error = await error_of(talk.ask(tokens=9000))

    assert isinstance(error, Overflow)
    assert (error.window, talk.sim.requests) == (8192, [])


@on("ollama", "compatible")
@pytest.mark.parametrize(("words", "messages"), [(4000, 1), (40, 100)])
async def test_ollama_dropping_messages_is_noticed_though_our_estimate_fitted(server, words, messages):
    async with talking(server, window=8192, flavour="ollama") as talk:
        for _ in range(messages):
            talk.hear("word " * words)
        talk.hear("What did I say first?")
        error = await error_of(talk.ask(tokens=7000))

    assert talk.last.dropped
    assert isinstance(error, Overflow)
    assert (error.window, error.usage.input) == (8192, talk.last.prompt_tokens)
