"""Errors in the wording of particular servers."""

import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from workers.models.protocol import ModelError, OutputTooLarge, Overflow, Transient
from workers.models.wires import Endpoint
from workers.models.wires.errors import Refused, failure

ENDPOINT = Endpoint("openai-compatible", "some-model", "http://127.0.0.1:1/v1", "key")


def read(status, message, retry_after=None, **more):
    return failure(ENDPOINT, status, json.dumps({"error": {"message": message, **more}}), retry_after)


@pytest.mark.parametrize(
    ("message", "window", "prompt"),
    [
        ("prompt is too long: 210,000 tokens > 200,000 maximum", 200_000, 210_000),
        ("input length and `max_tokens` exceed context limit: 199000 + 8000 > 200000", 200_000, 199_000),
        ("maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.", 8192, 9000),
        ("Input tokens exceed the configured limit of 272000 tokens.", 272_000, None),
        ("This model's maximum prompt length is 131072 but the request contains 150000 tokens.", 131_072, None),
        ("Please reduce the length of the messages or completion.", None, None),
        ("Input validation error: `inputs` must have less than 4096 tokens.", None, None),
        ("the request exceeds the available context size, try increasing it", None, None),
    ],
)
def test_overflow(message, window, prompt):
    error = read(400, message)
    assert isinstance(error, Overflow)
    assert (error.window, error.prompt_tokens) == (window, prompt)


@pytest.mark.parametrize(
    ("message", "most"),
    [
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192),
        ("`max_tokens` must be less than or equal to `8192`, which is less than the `context_window`", 8192),
        ("input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000", 11_760),
        ("'max_tokens' is too large. The maximum context length is 8192 and your request has 50 input tokens", 8142),
        ("max_tokens exceeds the limit for this model", None),
    ],
)
def test_too_long_a_reply(message, most):
    error = read(400, message)
    assert isinstance(error, OutputTooLarge)
    assert error.most == most


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 9000", Transient),
        (400, "Too many tokens, please wait before trying again. ThrottlingException", Transient),
        (500, "context deadline exceeded", Transient),
        (429, "You exceeded your current quota: GenerateRequestsPerDayPerProjectPerModel", ModelError),
        (400, "Please pass a valid API key", ModelError),
        (400, "image exceeds 5 MB maximum", Refused),
        (400, "Invalid 'input[3].call_id': string too long.", Refused),
        (500, "image input is not supported", Refused),
        (404, "The model does not exist.", Refused),
    ],
)
def test_what_only_looks_like_overflow_or_a_passing_fault(status, message, kind):
    assert type(read(status, message)) is kind


def test_the_cause_that_openrouter_puts_beside_its_message_counts():
    raw = json.dumps({"error": {"message": "prompt is too long: 210000 tokens > 200000 maximum"}})
    assert read(None, "Provider returned error", code=400, metadata={"raw": raw}).window == 200_000


def test_the_wait_is_read_from_a_date_or_from_the_message():
    in_a_minute = format_datetime(datetime.now(UTC) + timedelta(seconds=60), usegmt=True)
    assert read(429, "Slow down.", in_a_minute).retry_after == pytest.approx(60, abs=10)
    assert read(429, "Please try again in 250ms.").retry_after == 0.25
    assert read(429, "Quota exceeded.", details=[{"retryDelay": "31s"}]).retry_after == 31
    assert read(429, "Slow down.", "soon").retry_after is None


@pytest.mark.parametrize("body", ["", "null", "[]", "{}", '{"error": 5}', '{"detail": [{"msg": "bad"}]}', "\x1b[2J"])
def test_any_body_gives_one_printable_sentence(body):
    sentence = str(failure(ENDPOINT, 400, body))
    assert sentence.isprintable()
    assert sentence.startswith("The provider of some-model refused the request (")
