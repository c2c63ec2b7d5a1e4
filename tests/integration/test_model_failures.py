"""What a call does when the provider fails, through the real wires."""

import asyncio

import pytest

from gateway.domain.chat import Preferences
from gateway.domain.problem import Problem
from gateway.domain.prompt import Image
from gateway.store import files
from tests.simulators.model import Fail, ModelSimulator, Say, in_order
from tests.talk import MEMBER, Talk, ledger_rows, models_at, talking, words
from workers.models.model import Errand
from workers.models.protocol import ModelError, Overflow

CLAUDE = {"provider": "anthropic", "name": "claude-sonnet-5-5"}


@pytest.fixture
async def sim():
    async with ModelSimulator() as sim:
        yield sim


async def test_a_rate_limit_that_speaks_of_tokens_is_waited_out_and_not_taken_for_overflow(sim, db):
    sim.respond = in_order(Fail(429, "Too many tokens this minute.", retry_after=0.3), Say("Here."))
    async with talking(sim, db) as talk:
        assert (await talk.say()).text == "Here."
        assert (await talk.model()).window == 200_000
    first, second = sim.requests
    assert second.received - first.received >= 0.3
    assert second.messages == first.messages
    assert [row.outcome for row in await ledger_rows(db)] == ["failed", "done"]


async def test_a_server_that_keeps_failing_is_tried_five_times_and_then_the_chat_is_told(sim, db):
    sim.respond = in_order(Fail(503))
    async with talking(sim, db) as talk:
        with pytest.raises(ModelError, match=r"overloaded or failing.*try again"):
            await talk.say()
    assert [(row.outcome, row.cost) for row in await ledger_rows(db)] == [("failed", 0)] * 5


async def test_nobody_is_kept_waiting_for_a_limit_that_lifts_in_an_hour(sim, db):
    sim.respond = in_order(Fail(429, retry_after=3600))
    async with talking(sim, db) as talk:
        with pytest.raises(ModelError, match="in about 60 minutes"):
            await talk.say()
    assert len(sim.requests) == 1


async def test_an_empty_account_is_not_tried_again(sim, db):
    sim.respond = in_order(Fail(429, "No more.", type="insufficient_quota"))
    async with talking(sim, db) as talk:
        with pytest.raises(ModelError, match="out of credit"):
            await talk.say()
    assert len(sim.requests) == 1


async def test_the_preview_starts_afresh_after_a_cut_stream(sim, db):
    sim.respond, seen = in_order(Say("Half of it", cut=True, pace=0.01), Say("All of it, now.", chunk=9)), []
    async with talking(sim, db) as talk:
        await talk.say(on_text=seen.append)
    assert seen == ["Half of it", "All of it", "All of it, now."]
    cut, _ = await ledger_rows(db)
    assert (cut.outcome, cut.estimated, cut.output) == ("failed", True, 3)


async def test_an_empty_reply_is_asked_for_again_and_never_returned(sim, db):
    async with talking(sim, db) as talk:
        sim.respond = in_order(Say(), Say(" \n "), Say("There."))
        assert (await talk.say()).text == "There."
        sim.respond = in_order(Say())
        with pytest.raises(ModelError, match="answered with nothing"):
            await talk.say()
    assert len(await ledger_rows(db)) == 6


async def test_a_summary_whose_tokens_all_went_on_thinking_is_given_more(sim, db):
    sim.respond = lambda request: Say("Short.") if request.max_tokens > 500 else Say(thinking="Hm.", truncated=True)
    async with talking(sim, db) as talk:
        assert (await talk.summarise(max_tokens=500)).text == "Short."


@pytest.mark.parametrize("model", [{}, CLAUDE, {"provider": "openai", "name": "gpt-6.2-sol"}])
async def test_only_the_reply_is_shortened_when_only_it_is_too_large(db, model):
    async with (
        ModelSimulator(max_output=8192, states_window=False, flavour="vllm") as sim,
        talking(sim, db, model) as talk,
    ):
        await talk.say()
        await talk.say()
    assert [request.max_tokens for request in sim.requests] == [8192, 8192]
    assert len(sim.refused) <= 1


async def test_the_reply_leaves_room_in_a_small_window(db):
    async with ModelSimulator(window=4096, flavour="vllm") as sim, talking(sim, db) as talk:
        await talk.say(words(1500))
    assert not sim.refused


async def test_a_stated_window_reaches_other_workers_and_lapses_after_a_day(db):
    too_high = {"context_length": 1_000_000}
    async with ModelSimulator(window=8000, states_window=False) as sim:
        async with talking(sim, db, too_high) as talk:
            with pytest.raises(Overflow):
                await talk.say(words(9000))
            assert (await talk.model()).window == 8000
        async with talking(sim, db, too_high) as other:
            model = await other.model()
            assert (model.window, model.window_source) == (8000, "stated by the provider when it refused a prompt")
            sim.advance(25 * 3600)
            assert model.window == 1_000_000


async def test_a_stated_window_is_dropped_once_the_operator_has_raised_it(db):
    async with ModelSimulator(window=8000) as sim:
        async with talking(sim, db, {"context_length": 100_000}) as talk:
            with pytest.raises(Overflow):
                await talk.say(words(9000))
        async with talking(sim, db, {"context_length": 64_000}) as new_setting:
            assert (await new_setting.model()).window == 64_000
        sim.window = 100_000
        async with talking(sim, db, {"context_length": 100_000}) as new_server:
            assert (await new_server.model()).window == 100_000


@pytest.mark.parametrize(
    "overflow", [Fail(413), Fail(400, "Input is too long."), Say(error=Fail(400, "x", code="context_length_exceeded"))]
)
async def test_an_overflow_with_no_number_teaches_no_window_and_goes_to_no_fallback(sim, db, overflow):
    sim.respond = in_order(overflow)
    async with talking(sim, db, {"fallbacks": ["spare"]}) as talk:
        with pytest.raises(Overflow):
            await talk.say()
        assert (await talk.model()).window == 200_000
    assert len(sim.requests) == 1


@pytest.mark.parametrize(
    ("states", "model", "window", "source"),
    [
        (True, {**CLAUDE, "context_length": 50_000}, 50_000, "settings"),
        (True, CLAUDE, 200_000, "provider"),
        (False, CLAUDE, 1_000_000, "price table"),
        (False, {}, 32_768, "cautious default"),
    ],
)
async def test_the_window_comes_from_the_best_source_and_says_which(db, states, model, window, source):
    async with ModelSimulator(states_window=states) as sim, talking(sim, db, model) as talk:
        found = await talk.model()
    assert found.window == window
    assert source in found.window_source


async def test_a_worker_that_starts_while_the_endpoint_is_down_knows_the_window(db):
    async with ModelSimulator() as sim, talking(sim, db) as talk:
        await talk.model()
    async with talking(sim, db) as talk:
        assert (await talk.model()).window == 200_000
        with pytest.raises(Problem, match="cannot be reached"):
            await talk.models.check()


@pytest.mark.parametrize(
    ("model", "secrets", "sentence"),
    [
        ({"name": ""}, {}, "No model is configured"),
        (CLAUDE, {}, "set ANTHROPIC_API_KEY"),
        (CLAUDE, {"ANTHROPIC_API_KEY": "wrong"}, "refused the key"),
        ({"api_key_env": "OWN_KEY"}, {"OPENAI_API_KEY": "right"}, "set OWN_KEY"),
        ({"api_key_env": "OWN_KEY"}, {"OWN_KEY": "wrong"}, "check OWN_KEY"),
        ({"fallbacks": [CLAUDE]}, {"OPENAI_API_KEY": "right"}, "set ANTHROPIC_API_KEY"),
    ],
)
async def test_the_check_at_start_names_what_is_wrong(db, model, secrets, sentence):
    async with ModelSimulator(key="right") as sim, models_at(sim, db, model, secrets=secrets) as models:
        with pytest.raises(Problem, match=sentence):
            await models.check()


async def test_a_fallback_at_another_provider_answers_and_spares_the_next_call_the_wait(sim, db):
    sim.respond = in_order(Fail(529))
    async with ModelSimulator() as spare:
        fallbacks = [{"name": "tiny", "context_length": 1024}, {**CLAUDE, "base_url": spare.url}]
        async with talking(sim, db, {"fallbacks": fallbacks}) as talk:
            await talk.say()
            await talk.say()
    rows = await ledger_rows(db)
    assert [row.model for row in rows] == ["simulated"] * 5 + [CLAUDE["name"], "simulated", CLAUDE["name"]]


async def test_summaries_go_to_the_cheap_model_or_to_the_main_one_if_the_key_lacks_it(sim, db):
    async with talking(sim, db, CLAUDE) as talk:
        await talk.summarise()
        sim.respond = lambda request: (
            Fail(404, "model: no", type="not_found_error") if "haiku" in request.model else "S."
        )
        assert (await talk.summarise()).text == "S."
        assert (await talk.models.summariser()).name == CLAUDE["name"]
    assert [request.model for request in sim.requests] == ["claude-haiku-5-5"] * 2 + [CLAUDE["name"]]
    assert not any(request.breakpoints for request in sim.requests)


async def test_a_chosen_summariser_has_its_own_endpoint_and_window(sim, db):
    async with ModelSimulator(window=16_000) as small:
        auxiliary = {"compression": {"model": "simulated", "base_url": small.url}}
        async with talking(sim, db, {"context_length": 90_000}, auxiliary=auxiliary) as talk:
            await talk.summarise()
            assert ((await talk.models.summariser()).window, (await talk.model()).window) == (16_000, 90_000)
    assert (len(sim.requests), len(small.requests)) == (0, 1)


async def test_a_chat_whose_model_left_the_settings_gets_the_default(sim, db):
    async with models_at(sim, db) as models:
        assert (await models.chat(Preferences(model="gone"))).name == "simulated"


async def test_sixteen_summaries_run_at_once_and_a_reply_does_not_wait_for_them(sim, db):
    release, full = asyncio.Event(), asyncio.Event()

    async def respond(request):
        if not request.tools:
            if len(sim.requests) == 16:
                full.set()
            await release.wait()
        return "Done."

    sim.respond = respond
    async with talking(sim, db) as talk, asyncio.TaskGroup() as tasks:
        for _ in range(20):
            tasks.create_task(talk.summarise(background=True))
        await full.wait()
        await talk.say()
        assert len(sim.requests) == 17
        release.set()


async def photo(db, session, name="photo.png", media_type="image/png"):
    async with db.connect() as connection:
        return Image(await files.save(connection, session.id, files.File(name, media_type, b"\x89PNG")), media_type)


async def test_an_image_is_sent_only_if_it_is_the_sessions_own(sim, db):
    async with talking(sim, db) as talk:
        other = await Talk.begin(talk.models, db, chat="2")
        await talk.say("Look.", images=(await photo(db, talk.session), await photo(db, other.session)))
    (message,) = sim.requests[0].messages
    assert message.images == ("image/png",)
    assert "1 image that you cannot see" in message.text


async def test_a_model_that_sees_no_images_is_told_of_them_and_not_sent_another(db):
    async with ModelSimulator(flavour="deepseek") as sim, talking(sim, db, {"provider": "deepseek"}) as talk:
        await talk.say("Look.", images=(await photo(db, talk.session),))
        await talk.say("And this.", images=(await photo(db, talk.session, "second.png"),))
        assert not (await talk.model()).sees_images
    assert len(sim.refused) == 1
    assert sim.requests[-1].text.count("1 image that you cannot see") == 2


async def test_one_broken_image_does_not_blind_the_model(sim, db):
    sim.respond = in_order(Fail(400, "Could not process image"), Say("OK."))
    async with talking(sim, db) as talk:
        await talk.say("Broken.", images=(await photo(db, talk.session),))
        await talk.say("Whole.", images=(await photo(db, talk.session, "second.png"),))
    assert [len(message.images) for message in sim.requests[-1].messages] == [0, 0, 1]


def images_in(request):
    return [kind for message in request.messages for kind in message.images]


@pytest.mark.parametrize(
    "kinds", ["gif png jpeg", "png gif jpeg", "png jpeg gif", "gif png gif jpeg", "gif png jpeg gif"]
)
async def test_a_refused_image_does_not_hide_the_good_ones(sim, db, kinds):
    sim.respond = lambda request: Fail(400, "Could not process") if "image/gif" in images_in(request) else Say("OK.")
    async with talking(sim, db) as talk:
        album = [await photo(db, talk.session, str(n), f"image/{kind}") for n, kind in enumerate(kinds.split())]
        await talk.say("Look.", images=tuple(album))
        await talk.say("Look again.")
        before = len(sim.requests)
        await talk.say("And again.")
    assert [images_in(request) for request in sim.requests[before:]] == [["image/png", "image/jpeg"]]


async def test_a_server_that_takes_one_image_is_shown_the_newest(sim, db):
    sim.respond = lambda request: Fail(400, "At most 1 image") if len(images_in(request)) > 1 else Say("OK.")
    async with talking(sim, db) as talk:
        await talk.say("Look.", images=(await photo(db, talk.session),))
        await talk.say("And this.", images=(await photo(db, talk.session, "second.jpg", "image/jpeg"),))
    assert images_in(sim.requests[-1]) == ["image/jpeg"]


async def album_of(count, db, talk):
    return tuple([await photo(db, talk.session, f"{n}.png") for n in range(count)])


async def test_a_server_that_takes_one_image_is_shown_the_last_of_an_album(sim, db):
    sim.respond = lambda request: Fail(400, "Supports 1 image") if len(images_in(request)) > 1 else Say("OK.")
    async with talking(sim, db) as talk:
        album = [await photo(db, talk.session, kind, f"image/{kind}") for kind in ("gif", "png", "jpeg")]
        await talk.say("Look.", images=tuple(album))
    assert images_in(sim.requests[-1]) == ["image/jpeg"]


async def test_a_refusal_that_is_not_about_the_images_costs_one_more_request(sim, db):
    sim.respond = lambda request: Fail(400, "Filtered")
    async with talking(sim, db) as talk:
        with pytest.raises(ModelError, match="Filtered"):
            await talk.say("Look.", images=await album_of(5, db, talk))
    assert [len(images_in(request)) for request in sim.requests] == [5, 0]


async def test_images_that_are_all_refused_in_unknown_words_are_tried_in_one_call_only(sim, db):
    sim.respond = lambda request: Fail(400, "No") if images_in(request) else Say("OK.")
    async with talking(sim, db) as talk:
        await talk.say("Look.", images=await album_of(5, db, talk))
        before = len(sim.requests)
        await talk.say("Look again.")
    assert len(sim.requests) - 1 == before <= 2 * 5 + 1


async def test_a_voice_message_is_transcribed_after_a_retry_and_billed_by_its_length(sim, db):
    answers = [Fail(503), "Buy milk."]
    sim.transcribe = lambda name, audio: answers.pop(0)
    whisper = {"provider": "openai", "name": "whisper-1", "base_url": sim.url}
    async with talking(sim, db, {"transcription": whisper}) as talk:
        errand = Errand(talk.session, "transcription", MEMBER)
        assert await talk.models.transcribe(errand, "voice.oga", bytes(239_000)) == "Buy milk."
    assert [(row.outcome, float(row.cost)) for row in await ledger_rows(db)] == [("failed", 0), ("done", 0.006)]


async def test_a_voice_message_with_no_model_for_it_names_the_setting(sim, db):
    async with talking(sim, db) as talk:
        with pytest.raises(Problem, match=r"model\.transcription"):
            await talk.models.transcribe(Errand(talk.session, "transcription"), "voice.ogg", b"")
