"""Reading a provider's error: which kind of failure it is, and a sentence that may be shown in a chat."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError

from workers.context.redact import redact
from workers.models.protocol import ModelError, OutputTooLarge, Overflow, Transient
from workers.models.wires.endpoint import Endpoint


class Refused(ModelError):
    """The server does not take something in the request. A wire may know how to do without it."""

    def __init__(self, sentence: str, said: str) -> None:
        super().__init__(sentence)
        self.said = said
        """The server's answer in lower case. It may hold secrets."""


class _Error(BaseModel):
    message: str | None = None
    type: str | None = None
    code: int | str | None = None
    n_ctx: int | None = None
    n_prompt_tokens: int | None = None
    error: "_Error | str | None" = None
    detail: JsonValue = None


_BODY: TypeAdapter[_Error | list[_Error]] = TypeAdapter(_Error | list[_Error])  # Gemini's comes in an array.
_LONGEST_READ = 4000

_QUOTA = re.compile(
    r"insufficient.(quota|balance|credits)|credit.balance|spend_limit|usage.limits?|billing_error"
    r"|billing.hard.limit|per.?day"
)
_RATE = re.compile(r"rate.?limit|slow_down|throttl|(per|this|a) min(ute)?\b|\btpm\b")
_BAD_KEY = re.compile(r"api key not valid|valid api key|invalid.api.key|authentication_error")
_OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit|overflow|is full)|too many (input |prompt )?tokens|token limit"
    r"|(prompt|input|conversation|messages|request)[ _](is |are |was )?too[ _](long|large|big)"
    r"|max(imum)?[ _](model|prompt|input|sequence)[ _]len|reduce the length|must have less than \d+ tokens"
    r"|\btokens?\b[^.\n]{0,60}\bexceed|\b(exceed\w*|longer than)\b[^.\n]{0,60}\b(tokens|context)\b"
)
_WINDOW = re.compile(
    r"(?:maximum context length (?:is|of)|maximum (?:prompt|model) length (?:is|of)|tokens allowed|context size"
    r"|configured limit of|context (?:window|length) of(?: only)?|context limit: \d+ \+ \d+ >|tokens >) \(?(\d+)"
)
_PROMPT = re.compile(
    r"too long: (\d+)|input token count \((\d+)|resulted in (\d+)|(\d+) in (?:the messages|your prompt)"
    r"|request has (\d+) input|prompt contains (\d+) input|context limit: (\d+) \+|request \((\d+) tokens"
)
_TOTAL_AND_OUTPUT = re.compile(r"requested about (\d+) tokens.*?(\d+) in the output")
_OUTPUT_PARAMETER = re.compile(r"max_(completion_|output_|new_)?tokens|maxoutputtokens")
_MOST_OUTPUT = re.compile(
    r"max_tokens: \d+ > (\d+)|at most (\d+) completion|range of max_tokens is \[\d+, (\d+)\]"
    r"|(?:less than or equal to|<=) `?(\d+)"
)
_MAYBE_SECRET = re.compile(r"\S+://\S+|\bsk-\S+|(?=[\w+/=*-]{24})[\w+/=*-]*\d[\w+/=*-]*")


def failure(endpoint: Endpoint, status: int | None, body: str, retry_after: str | None = None) -> ModelError:
    """`status` is `None` for an error that came inside a successful response."""
    error = _innermost(body)
    status = status or _implied_status(error)
    said = (error.message or str(error.detail or ""))[:_LONGEST_READ]
    # The whole body is searched, because OpenRouter and Gemini put the cause beside the message.
    text = re.sub(r"(?<=\d),(?=\d{3})", "", f"{said}\n{body[:_LONGEST_READ]}".lower())
    model = endpoint.model

    if status == 402 or (status < 500 and _QUOTA.search(text)):
        return ModelError(f"The account that pays for {model} is out of credit or has reached its limit.")
    if status == 429 or _RATE.search(text):
        return Transient(f"The provider of {model} is limiting how fast it may be used.", _wait(retry_after, text))
    if status == 401 or _BAD_KEY.search(text):
        variable = endpoint.variable
        if endpoint.key() is None:
            return ModelError(f"The server of {model} wants a key: set {variable} to the key of that server.")
        return ModelError(f"The provider of {model} refused the key: check {variable}.")
    if too_large := _too_large(status, error, text):
        return too_large
    if status in (408, 409) or (status >= 500 and not re.search("not supported|must alternate", text)):
        return Transient(f"The server of {model} is overloaded or failing ({status}).", _wait(retry_after, text))
    reason = _quotable(said, endpoint.api_key)
    if status in (404, 405) or status < 400:
        return Refused(f"The server has no model {model} there: check its name and base_url{reason}.", text)
    return Refused(f"The provider of {model} refused the request{reason or f' ({status})'}.", text)


def _innermost(body: str) -> _Error:
    try:
        parsed = _BODY.validate_json(body)
    except ValidationError:
        return _Error(message=None if body.lstrip().startswith(("<", "{", "[")) else body)
    error = next(iter(parsed), _Error()) if isinstance(parsed, list) else parsed
    return _Error(message=error.error) if isinstance(error.error, str) else error.error or error


def _implied_status(error: _Error) -> int:
    if re.fullmatch(r"[45]\d\d", str(error.code)):
        return int(str(error.code))
    lasting = re.search("invalid|policy|image|permission|not_found|quota|billing|limit_", f"{error.type} {error.code}")
    return 400 if lasting else 500


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    found = pattern.search(text)
    return int(next(filter(None, found.groups()))) if found else None


def _too_large(status: int, error: _Error, text: str) -> ModelError | None:
    window = error.n_ctx or _number(_WINDOW, text)
    if window is None and _OUTPUT_PARAMETER.search(text) and "input" not in text:
        most = _number(_MOST_OUTPUT, text)
        if most or re.search("too large|exceed|supported range", text):
            return OutputTooLarge(most)
    if status != 413 and not _OVERFLOW.search(text):
        return None
    prompt = error.n_prompt_tokens or _number(_PROMPT, text)
    if found := _TOTAL_AND_OUTPUT.search(text):
        prompt = int(found[1]) - int(found[2])
    # Some servers count the reply too. A shorter one is the cure, as long as a useful one still fits.
    if window and prompt and window - prompt >= min(4096, window // 4):
        return OutputTooLarge(window - prompt, window)
    return Overflow(window, prompt)


def _wait(header: str | None, text: str) -> float | None:
    if header and re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(header or "") - datetime.now(UTC)).total_seconds())
    found = re.search(r'(?:retrydelay": ?"|(?:try again|retry) in )(\d+(?:\.\d+)?) ?(ms|s)', text)
    return float(found[1]) / (1000 if found[2] == "ms" else 1) if found else None


def _quotable(said: str, key: str | None) -> str:
    """The provider's own words in brackets, less any address, key or id."""
    if key and key.strip():
        said = said.replace(key.strip(), "…")
    words = "".join(filter(str.isprintable, " ".join(_MAYBE_SECRET.sub("…", redact(said)).split())))
    return f" ({words[:200].rstrip('. ')})" if words else ""
