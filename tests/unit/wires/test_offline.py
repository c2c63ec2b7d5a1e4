import pytest

from gateway.domain.prompt import Prompt, UserMessage
from workers.context import tokens
from workers.models.protocol import Overflow, Request
from workers.models.wires import Endpoint, open_wire

CHATTER = [f"ana: the build number {number} is green" for number in range(300)]
FACT = "bo: the staging password rotates on Thursday at noon"


async def ask(*texts, key="session", max_tokens=400):
    prompt = Prompt("Instructions.", tuple(map(UserMessage, texts)))
    return await open_wire(Endpoint("offline", "offline")).complete(Request(prompt, max_tokens, key), len)


async def test_it_says_what_it_is_and_quotes_the_line_that_matches():
    reply = await ask("\n".join([FACT, *CHATTER]), "When does the staging password change?")

    assert "no language model" in reply.text
    assert reply.text.splitlines()[2:] == [f"> {FACT}"]
    assert reply.usage.output == tokens.count(reply.text)


async def test_it_quotes_what_was_recalled_beside_the_request():
    reply = await ask(f"Which day is the staging change?\n<pith:recalled>\n{FACT}\n</pith:recalled>")
    assert reply.text.splitlines()[2:] == [f"> {FACT}"]


async def test_it_invents_nothing():
    assert "Nothing that I was shown matches" in (await ask(FACT, "Quelle heure est-il?")).text


async def test_a_summary_is_whole_lines_in_order_within_a_quarter_of_the_limit():
    lines = [*CHATTER[:150], FACT, *CHATTER[150:]]
    summary = (await ask("\n".join(lines), key="")).text

    assert 50 < tokens.count(summary) <= 100
    assert FACT in summary
    kept = [line for line in summary.splitlines() if not line.endswith("…")]
    assert kept == [line for line in lines if line in kept]


async def test_it_keeps_to_the_window_that_it_states():
    with pytest.raises(Overflow) as raised:
        await ask("word " * 40_000)
    assert raised.value.window == (await open_wire(Endpoint("offline", "")).describe()).window == 32_768
