"""The simulator itself: it checks a request, asks the test's script for an answer, bills it and sends it."""

import asyncio
import inspect
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import count

from aiohttp import web
from pydantic_core import from_json, to_json

from tests.simulators.model.cache import Cache
from tests.simulators.model.chat import Chat
from tests.simulators.model.descriptions import Descriptions
from tests.simulators.model.messages import Messages
from tests.simulators.model.request import NAME, Call, Refusal, Refuse, Tokenizer, check_pairing, require
from tests.simulators.model.responses import Responses
from tests.simulators.model.script import Fail, Say

AUDIO_ENDINGS = ("flac", "m4a", "mp3", "mp4", "mpeg", "mpga", "ogg", "wav", "webm")


class ModelSimulator:
    """
    window, windows  the window of any model, and of particular ones
    models           the names that /v1/models lists, besides those in `windows`. Any name is served.
    states_window    whether the description routes give the window
    flavour          whose Chat Completions: generic, openai, gemini, openrouter, deepseek, ollama, llama.cpp or vllm
    key              the only key accepted. `None` accepts any, or none.
    prices           a `Price` by model name, for `bill`
    scale            how many tokens it counts for each of cl100k's
    automatic_cache  an `Automatic` in place of the flavour's own
    clock            the time that caches lapse by, to which `advance` adds
    keep_bodies      whether each of `requests` keeps its raw body and headers
    """

    def __init__(
        self,
        window=200_000,
        windows=None,
        *,
        models=("simulated",),
        states_window=True,
        max_output=None,
        flavour="generic",
        key=None,
        prices=None,
        scale=1.0,
        automatic_cache=None,
        clock=time.time,
        keep_bodies=True,
        port=0,
    ):
        self.window, self.windows, self.states_window = window, dict(windows or {}), states_window
        self.models = list(dict.fromkeys([*self.windows, *models]))
        self.max_output, self.flavour, self.key, self.prices = max_output, flavour, key, dict(prices or {})
        self.automatic_cache, self.keep_bodies, self.port = automatic_cache, keep_bodies, port
        self.respond = lambda request: Say("OK.")
        """Takes a `ModelRequest`, and returns a `Say`, a `Fail` or plain text. It may be a coroutine function."""
        self.transcribe = lambda name, audio: audio.decode(errors="replace")
        """Returns text or a `Fail`."""
        self.requests = []
        """Those that it accepted."""
        self.refused = []
        self.bill = defaultdict(Decimal)
        """Dollars by model, for every reply that was begun."""
        self._spent = set()
        self.tokenizer, self.cache = Tokenizer(scale), Cache()
        self._clock, self._ahead, self._calls, self._script_errors = clock, 0, count(1), []

    async def __aenter__(self):
        app = web.Application(client_max_size=64 * 2**20, middlewares=[self._guard])
        self._formats = {
            "/v1/chat/completions": Chat(self),
            "/v1/responses": Responses(self),
            "/v1/messages": Messages(self),
        }
        app.add_routes(web.post(path, partial(self._answer, form)) for path, form in self._formats.items())
        app.add_routes([*Descriptions(self).routes(), web.post("/v1/audio/transcriptions", self._transcription)])
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=4096).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        return self

    async def __aexit__(self, *exception):
        await self._runner.cleanup()
        if self._script_errors:  # The client took it for a failing server, and the test must not.
            raise self._script_errors[0]

    def become(self, flavour):
        """Change the flavour while running."""
        self.flavour = flavour
        self._formats["/v1/chat/completions"].__init__(self)

    def now(self):
        return self._clock() + self._ahead

    def advance(self, seconds):
        self._ahead += seconds

    def window_of(self, model):
        return self.windows.get(model, self.window)

    @web.middleware
    async def _guard(self, http, handler):
        if http.transport in self._spent:
            self._spent.remove(http.transport)
            http.transport.close()
            return web.Response()
        given = http.headers.get("authorization", "").removeprefix("Bearer ")
        if self.key is None or given == self.key:
            return await handler(http)
        path = "/v1/messages" if "anthropic-version" in http.headers else "/v1/chat/completions"
        fail = Fail(401, f"Incorrect API key provided: {given}.", code="invalid_api_key")
        self.refused.append(Refusal("Incorrect API key.", 401, None))
        return _failure(self._formats[path], fail)

    async def _answer(self, form, http):
        content, received, request = await http.read(), time.monotonic(), None
        try:
            try:
                require(http.content_type == "application/json", "The body must be JSON.")
                body = from_json(content, allow_inf_nan=False, cache_strings="keys")
                request = form.parse(body, http.headers)
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                raise Refuse(f"Malformed request: {error!r}") from error
            request.at, request.received = self.now(), received
            if self.keep_bodies:
                request.url, request.body, request.headers = http.path_qs, body, http.headers.copy()
            self._check(form, request)
        except Refuse as refusal:
            self.refused.append(Refusal(str(refusal), refusal.fail.status, request))
            return _failure(form, refusal.fail)
        self.requests.append(request)
        answer = await self._ask_script(request)
        if isinstance(answer, Fail):
            await asyncio.sleep(answer.delay)
            return _failure(form, answer)
        form.use_cache(request, self.tokenizer.sizes(request), body)
        say = self._generate(form, request, answer, body)
        if price := self.prices.get(request.model):
            request.cost = price.of(request)
            self.bill[request.model] += request.cost
        await asyncio.sleep(say.delay)
        request.answered = time.monotonic()
        if not request.stream:
            return web.Response(body=to_json(form.whole(request, say)), content_type="application/json")
        if self.flavour == "llama.cpp":  # It promises to keep a connection, and closes it just after a stream.
            self._spent.add(http.transport)
        return await _stream(http, form, say, *form.events(request, say, body))

    def _check(self, form, request):
        names = request.tool_names
        require(request.messages, "There must be at least one message.")
        require(len(set(names)) == len(names) and all(map(NAME.fullmatch, names)), "Invalid or repeated tool name.")
        check_pairing(request.messages)
        asked = request.max_tokens
        require(asked is None or asked > 0, "The output limit must be at least 1.")
        if asked and self.max_output and asked > self.max_output:
            raise Refuse(form.too_much_output(asked, self.max_output))
        request.prompt_tokens = self.tokenizer.sizes(request)[-1]
        form.fit(request, self.window_of(request.model))

    async def _ask_script(self, request):
        try:
            answer = self.respond(request)
            answer = await answer if inspect.isawaitable(answer) else answer
        except Exception as error:
            self._script_errors.append(error)
            return Fail(500, "The test's script failed.")
        return Say(answer) if isinstance(answer, str) else answer

    def _generate(self, form, request, say, body):
        """The answer with ids for its calls, cut to the output limit."""
        thinking = "" if say.thinking is None and form.thinks(request, body) else say.thinking
        calls = [
            Call(
                given[0] if given else form.call_id(request, next(self._calls)),
                name,
                arguments if isinstance(arguments, str) else to_json(arguments).decode(),
            )
            for name, arguments, *given in say.calls
        ]
        text, truncated = say.text, say.truncated
        wanted = 1 + sum(map(self.tokenizer.count, (thinking or "", text, *(c.name + c.arguments for c in calls))))
        request.output_tokens = min(wanted, request.max_tokens or wanted)
        if wanted > request.output_tokens:
            truncated = True
            text = text if calls else text[: len(text) * request.output_tokens // wanted]
        if truncated and calls:
            calls[-1] = calls[-1]._replace(arguments=calls[-1].arguments[: len(calls[-1].arguments) // 2])
        return replace(say, text=text, calls=calls, thinking=thinking, truncated=truncated)

    async def _transcription(self, http):
        form, chat = await http.post(), self._formats["/v1/chat/completions"]
        upload = form.get("file")
        if (
            not isinstance(form.get("model"), str)
            or upload is None
            or upload.filename.rpartition(".")[2] not in AUDIO_ENDINGS
        ):
            fail = Fail(400, f"Invalid file format. Supported formats: {list(AUDIO_ENDINGS)}")
            self.refused.append(Refusal(fail.message, 400, None))
            return _failure(chat, fail)
        heard = self.transcribe(upload.filename, upload.file.read())
        return _failure(chat, heard) if isinstance(heard, Fail) else web.json_response({"text": heard})


def _failure(form, fail):
    headers = {} if fail.retry_after is None else {"retry-after": str(fail.retry_after)}
    if isinstance(fail.body, str):
        return web.Response(status=fail.status, text=fail.body, content_type="text/html", headers=headers)
    return web.json_response(fail.body or form.error(fail), status=fail.status, headers=headers)


def _encoded(event):
    name, data = event
    head = f"event: {name}\n".encode() if name else b""
    return b"%sdata: %s\n\n" % (head, data.encode() if isinstance(data, str) else to_json(data))


async def _stream(http, form, say, content, ending):
    if say.error:
        ending = [form.error_event(say.error)]
    elif say.cut or say.hang or say.unfinished:
        ending = []
    events = [_encoded(event) for event in (*content, *ending)]
    response = web.StreamResponse(headers={"content-type": "text/event-stream; charset=utf-8"})
    with suppress(ConnectionError):
        await response.prepare(http)
        for number, piece in enumerate(events if say.pace else [b"".join(events)]):
            if say.halfway and number == len(events) // 2:
                await say.halfway.wait()
            await response.write(piece)
            await asyncio.sleep(say.pace)
        while say.hang:
            await asyncio.sleep(0.05)
            await response.write(form.keep_alive)
        if say.cut:
            http.transport.close()
    return response
