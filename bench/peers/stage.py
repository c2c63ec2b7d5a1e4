"""One system, running between the simulators, and the people who talk to it."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from bench.peers import processes
from bench.peers.clock import Clock, library
from bench.peers.conversations import Turn
from bench.peers.model import CHAT_MODEL, PRICES, SERVER, SUMMARY_MODEL, TOOL, WINDOW, Exchange, Model, letters
from bench.peers.systems import OWNER, Launch, Setup, System
from gateway.domain.problem import Problem
from tests.simulators.mcp_server import McpServer, tool
from tests.simulators.model import ModelSimulator
from tests.simulators.model.chat import OWN_PARAMETERS
from tests.simulators.telegram import Chat, TelegramSimulator

PATIENCE = 180
"""Seconds for a start or a stop, and that may pass with no reply in any chat."""
_LOOKS, _BETWEEN_LOOKS = 4, 0.003
_TAG = re.compile(r"</?\w+>")


class Stage:
    def __init__(self, system: System, folder: Path, clock: Clock, model: Model, telegram: TelegramSimulator) -> None:
        self.system, self.folder, self.clock, self.model, self.telegram = system, folder, clock, model, telegram
        self.answered, self._answered_at = 0, 0.0
        self._process: asyncio.subprocess.Process

    async def start(self, launch: Launch | None = None) -> float:
        """Returns the seconds until its first getUpdates. With no `launch`, it starts as it did before."""
        self._launch = launch or self._launch
        self.telegram.updates.polled.clear()
        began = time.monotonic()
        with (self.folder / "output.log").open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *self._launch.command,
                env=self._launch.environment,
                cwd=self._launch.environment["HOME"],
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        await self._unless_it_exits(self.telegram.updates.polled, "did not start", began)
        return time.monotonic() - began

    async def stop(self) -> None:
        self._process.terminate()
        await asyncio.wait_for(self._process.wait(), PATIENCE)

    async def ask(self, chat: Chat, turn: Turn) -> Exchange:
        """Send a message, and wait until the whole of the model's reply shows."""
        exchange, seen, wanted = Exchange(turn, time.monotonic()), len(chat.messages), letters(turn.reply)
        self.model.open.append(exchange)
        changed = asyncio.Event()
        chat.changed = changed.set
        chat.say(turn.text, turn.user, f"member{turn.user or ''}", at=self.clock.now())
        while not exchange.shown:
            await self._unless_it_exits(changed, f"did not answer {turn.text[:60]!r}", exchange.sent, chat)
            changed.clear()
            for message in chat.messages[max(0, seen - 3) :]:  # It may have deleted a notice since.
                fresh = exchange.replied and message.changed_at > exchange.sent and message.finished
                if fresh and wanted in letters(_TAG.sub("", message.text)):
                    exchange.shown = message.changed_at
        self.model.open.remove(exchange)
        self.answered, self._answered_at = self.answered + 1, exchange.shown
        return exchange

    async def resend_dropped(self, chats: dict[Turn, Chat]) -> None:
        """Whenever the system has rested for 3 s with messages that never reached the model, send those again."""
        while True:
            calls = len(self.model.turns)
            await asyncio.sleep(3)
            if len(self.model.turns) == calls and not processes.at_work():
                for exchange in self.model.open:
                    if not exchange.requests and exchange.sent < time.monotonic() - 3:
                        chats[exchange.turn].say(exchange.turn.text, name="member")
                        self.model.resent.append(exchange.turn)

    async def settle(self) -> None:
        """Wait until the system has nothing to do but wait."""
        quiet = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while quiet < _LOOKS:
                    await asyncio.sleep(_BETWEEN_LOOKS)
                    quiet = 0 if processes.at_work() else quiet + 1
                return
        raise Problem("It never came to rest.")

    async def pause(self, seconds: float) -> None:
        """Let time pass. Whatever falls due meanwhile, such as a summary, happens at its time."""
        end = self.clock.now() + seconds
        if self.system.acts_when_idle and seconds > self.system.acts_when_idle[0]:
            idle, to_notice = self.system.acts_when_idle
            await self._pass_to(self.clock.now() + idle + 1)
            await asyncio.sleep(to_notice)
        await self._pass_to(end)

    async def _pass_to(self, end: float) -> None:
        await self.settle()
        while self.clock.next_alarm < end:
            self.clock.jump_to(self.clock.next_alarm)
            await self.settle()
        self.clock.jump_to(end)

    async def _unless_it_exits(
        self, event: asyncio.Event, failure: str, began: float, chat: Chat | None = None
    ) -> None:
        while not event.is_set():
            self.model.expect_no_strays()
            if self._process.returncode is not None or time.monotonic() > max(began, self._answered_at) + PATIENCE:
                last = f" Its last message was {chat.messages[-1].text[:200]!r}." if chat and chat.messages else ""
                raise Problem(f"It {failure}.{last}")
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await event.wait()


@asynccontextmanager
async def staged(
    system: System,
    folder: Path,
    *,
    users: Sequence[int] = (OWNER,),
    fetches: Sequence[Turn] = (),
    model_delay: float = 0,
    pauses: bool = False,
    in_group: bool = False,
    stay_large: bool = False,
) -> AsyncIterator[Stage]:
    """Only with `pauses` is the system put on the simulated clock, which costs it a little CPU."""
    clock, home = Clock(folder / "clock"), folder / "home"
    model = Model(clock, model_delay)
    provider = ModelSimulator(
        WINDOW, models=(CHAT_MODEL, SUMMARY_MODEL), prices=PRICES, clock=clock.now, keep_bodies=False
    )
    provider.respond = model.respond
    OWN_PARAMETERS["generic"] |= {"options"}  # Hermes sends Ollama's to any server on loopback.
    async with TelegramSimulator(rate_limits=False) as telegram, provider:
        servers = {SERVER: _server(folder, fetches).settings} if fetches else {}
        setup = Setup(home, telegram.url, telegram.token, provider.url, users, servers, pauses, in_group, stay_large)
        launch = system.prepare(setup)
        imports = [str(Path(__file__).with_name("site")), *filter(None, [launch.environment.get("PYTHONPATH")])]
        environment = launch.environment | (clock.environment() if pauses else {})
        environment |= {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TZ": "UTC"}
        stage = Stage(system, folder, clock, model, telegram)
        await stage.start(Launch(launch.command, environment | {"PYTHONPATH": os.pathsep.join(imports)}))
        await asyncio.sleep(1)
        await stage.settle()
        if pauses and (left_behind := processes.without(library())):
            raise Problem(f"These are not on the simulated clock: {', '.join(left_behind)}.")
        try:
            yield stage
            model.expect_no_strays()
        except Problem as problem:
            raise Problem(f"{problem} By then: {stage.answered} replies, ${sum(model.bill().values()):.2f}.") from None
        finally:
            (folder / "refused.log").write_text("".join(f"{r}\n" for r in (*provider.refused, *telegram.refused)))


def _server(folder: Path, fetches: Sequence[Turn]) -> McpServer:
    offered = tool(TOOL, "Read records or logs by name.", read_only=True, what="The name of what to read")
    results = [{"when": {"what": turn.fetch}, "text": turn.result} for turn in fetches]
    return McpServer(folder / SERVER, [offered], {TOOL: results})
