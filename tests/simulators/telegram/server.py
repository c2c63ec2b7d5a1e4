"""The simulator's HTTP server, and the faults that a test can ask of it."""

import asyncio
import inspect
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qsl

from aiohttp import web

from tests.simulators.telegram.chats import Chat, Room
from tests.simulators.telegram.methods import Methods
from tests.simulators.telegram.rules import Rates, Refusal, too_many
from tests.simulators.telegram.updates import Updates


class Refused(NamedTuple):
    method: str
    status: int
    description: str


@dataclass
class Fault:
    method: str
    refusal: Refusal | None
    drop: bool
    stall: asyncio.Event | None
    after: bool
    skip: int
    times: float
    chat: int | None


class TelegramSimulator:
    token = "4242:simulated-secret_of-the-bot"
    username = "pith_bot"

    def __init__(self, *, rate_limits=True, privacy=False, host="127.0.0.1", port=0):
        """Telegram starts a bot with `privacy` on. Here it is off, as the manual tells operators to set it."""
        self.rate_limits, self.privacy = rate_limits, privacy
        self.me = {"id": 4242, "is_bot": True, "first_name": "Pith", "username": self.username}
        self.refused: list[Refused] = []
        """What the bot did wrong. Injected faults are not here, nor rate limits, which are in `limited`."""
        self.limited: list[Refused] = []
        self.calls = Counter()
        self.commands = {}
        self.updates = Updates()
        self.rooms, self.files, self.presses = {}, {}, {}
        self._host, self._port, self._rates, self._faults = host, port, Rates(), []
        self.caller = ("", False)
        """The address that the call in hand came from, and whether its answer is going to be lost."""
        self._methods = Methods(self)

    async def __aenter__(self):
        app = web.Application(client_max_size=60 * 1024 * 1024)
        app.router.add_route("*", "/bot{token}/{method}", self._call)
        app.router.add_get("/file/bot{token}/documents/{file}", self._download)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, self._host, self._port, backlog=1024).start()
        self.url = f"http://{self._host}:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        self.updates.close()
        await self._runner.cleanup()

    def private(self, user_id=7, name="ana"):
        return self._chat(Room(int(user_id), "private", name))

    def group(self, chat_id=-1001, moderators=(), title="Group", kind="supergroup"):
        return self._chat(Room(int(chat_id), kind, title, moderators))

    def channel(self, chat_id=-1002, title="Channel"):
        return self._chat(Room(int(chat_id), "channel", title))

    def push(self, **update):
        """Queue an update just as it is given, such as `message={...}`."""
        self.updates.push(update)

    def file(self, content, delay=0, **fields):
        """Keep a file whose download takes `delay` seconds, and describe it as a message would."""
        self.files[name := f"file{len(self.files)}"] = (content, delay)
        return {"file_id": name, "file_unique_id": name, "file_size": len(content)} | fields

    async def ready(self, timeout=30):
        """Wait until a bot polls or sets a webhook."""
        await asyncio.wait_for(self.updates.polled.wait(), timeout)

    async def confirmed(self, timeout=30):
        """Wait until the bot has confirmed every update."""
        async with asyncio.timeout(timeout):
            while self.updates.unconfirmed:
                await asyncio.sleep(0.005)

    def fail(self, method="sendMessage", status=500, *, retry_after=1, description="Internal Server Error", **when):
        """Answer with an error. `when` is as for `drop`."""
        self._inject(method, too_many(retry_after) if status == 429 else Refusal(status, description), **when)

    def drop(self, method="sendMessage", **when):
        """Close the socket unanswered: `times` times, `skip` calls from now, in one `chat`, `after` taking effect."""
        self._inject(method, drop=True, **when)

    def stall(self, method, **when):
        """The call hangs until the event that is returned is set."""
        self._inject(method, stall=(release := asyncio.Event()), **when)
        return release

    def recover(self):
        """Forget the faults that have yet to happen."""
        self._faults.clear()

    def count(self, chat_id, draft=False):
        if self.rate_limits:
            self._rates.count(chat_id, draft)

    def _inject(self, method, refusal=None, drop=False, stall=None, after=False, skip=0, times=1, chat=None):
        self._faults.append(Fault(method, refusal, drop, stall, after, skip, times, getattr(chat, "id", chat)))

    def _chat(self, room):
        """Asking again gives the same chat."""
        return self.rooms.setdefault(room.id, room).topics.get(None) or Chat(self, room)

    def _fault(self, method, parameters):
        for fault in self._faults:
            if fault.method == method and (fault.chat is None or str(fault.chat) == str(parameters.get("chat_id"))):
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    if fault.times <= 0:
                        self._faults[:] = [other for other in self._faults if other is not fault]
                    return fault
        return None

    async def _call(self, request):
        method = request.match_info["method"]
        if request.match_info["token"] != self.token:
            return self._refuse(method, Refusal(401, "Unauthorized"))
        parameters = await _parameters(request)
        self.calls[method] += 1
        fault = self._fault(method, parameters)
        self.caller = (request.remote, bool(fault and fault.after))
        if fault is None:
            return await self._answer(method, parameters)
        answer = await self._answer(method, parameters) if fault.after else None
        if fault.stall:
            await fault.stall.wait()
        if fault.drop:
            request.transport.abort()
            return web.Response()
        if fault.refusal:
            return _error(fault.refusal)
        return await self._answer(method, parameters) if answer is None else answer

    async def _answer(self, method, parameters):
        try:
            result = getattr(self._methods, method, lambda _: True)(parameters)
            return web.json_response({"ok": True, "result": await result if inspect.iscoroutine(result) else result})
        except Refusal as refusal:
            return self._refuse(method, refusal)

    def _refuse(self, method, refusal):
        (self.limited if refusal.status == 429 else self.refused).append(
            Refused(method, refusal.status, refusal.description)
        )
        return _error(refusal)

    async def _download(self, request):
        if request.match_info["token"] != self.token or request.match_info["file"] not in self.files:
            return self._refuse("download", Refusal(404, "Not Found"))
        content, delay = self.files[request.match_info["file"]]
        await asyncio.sleep(delay)
        return web.Response(body=content)


async def _parameters(request):
    if request.content_type == "application/json":
        return await request.json()
    if request.content_type == "multipart/form-data":
        form = (await request.post()).items()
        return {name: part if isinstance(part, str) else _uploaded(part) for name, part in form}
    return dict(request.query) | dict(parse_qsl(await request.text()))


def _uploaded(part):
    with part.file:
        return part.filename, part.file.read()


def _error(refusal):
    body = {"ok": False, "error_code": refusal.status, "description": refusal.description}
    return web.json_response(
        body | ({"parameters": refusal.parameters} if refusal.parameters else {}), status=refusal.status
    )
