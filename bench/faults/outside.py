"""The world around the cluster: people on both platforms, a model that says what it answers, and a tool server."""

import asyncio
import itertools
import json
import random
import re
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from aiohttp import web

from bench.faults.history import LABEL, REQUEST, Request, Shown
from bench.faults.network import OUTSIDE, host_number
from tests.simulators.discord import DiscordSimulator
from tests.simulators.mcp_server import McpServer, tool
from tests.simulators.model import Fail, ModelSimulator, Say
from tests.simulators.telegram import TelegramSimulator

WINDOW = 10_000
_ADDED_BY_PITH = re.compile(r"<pith:(\w+).*?</pith:\1>", re.DOTALL)
_WORDS = "the a river plan green under seven market letter slowly garden before music window answer north".split()  # noqa: SIM905
_MOST_FAILURES = 2
"""In a row for one chat, so that a retry can always succeed."""


def _words(chance, count):
    return " ".join(chance.choices(_WORDS, k=count))


class Model:
    """Its answer depends on the seed and the prompt alone, but for the trouble of the moment."""

    def __init__(self, seed, history, slow_share):
        self.trouble = None
        self.summariser_dead = False
        self._seed, self._history, self._slow_share = seed, history, slow_share
        self._serials, self._failures = itertools.count(1), Counter()

    def __call__(self, request):
        arguments = " ".join(call.arguments for message in request.messages for call in message.calls)
        labels = set(LABEL.findall(f"{request.text} {arguments}"))
        if len(labels) > 1:
            self._history.mixed_prompts.append(labels)
        chat = min(labels, default="0")
        if request.model == "summary":
            return Fail(503) if self.summariser_dead else Say(f"Goal: talk in chat{chat}-room. Progress: much talk.")
        answer = self._answer(chat, request.messages)
        if self.trouble and self._failures[chat] < _MOST_FAILURES:
            self._failures[chat] += 1
            return self.trouble if isinstance(self.trouble, Fail) else replace(answer, **self.trouble)
        self._failures[chat] = 0
        return answer

    def _answer(self, chat, messages):
        def said_since(ended):
            newest = itertools.takewhile(lambda message: not ended(message), reversed(messages))
            return _ADDED_BY_PITH.sub("", "\n".join(m.text for m in reversed(list(newest)) if m.role == "user"))

        if wanted := re.findall(r"(chat\d+-ask\d+) please (pay|look)", said_since(lambda m: m.role != "user")):
            return Say(calls=[(f"mcp__lab__{name}", {"what": what}) for what, name in wanted])
        numbers = " ".join(REQUEST.findall(said_since(lambda m: m.role == "assistant" and not m.calls))) or "0"
        chance, serial = random.Random(f"{self._seed} {numbers}"), next(self._serials)
        count, size = (3, 280) if chance.random() < 0.03 else (1, chance.randint(5, 60))
        text = "\n\n".join(
            f"chat{chat}-reply{serial} part {part} of {count} to {numbers}. {_words(chance, size)}"
            for part in range(1, count + 1)
        )
        if chance.random() < self._slow_share:  # Long enough for a preview, and to be caught in the middle.
            return Say(text, chunk=len(text) // 5, pace=chance.uniform(0.3, 1))
        return Say(text, chunk=2000, delay=chance.uniform(0.02, 0.4))


class Outside:
    def __init__(self, seed, history, tg, dc, sim, folder, plan):
        self.history, self.tg, self.dc, self.sim = history, tg, dc, sim
        self.model = sim.respond = Model(seed, history, plan.slow_share)
        tools = [tool("pay", "Pay.", what="What for"), tool("look", "Look.", read_only=True, what="What at")]
        results = {"pay": [{"text": "Paid.", "sleep": plan.tool_seconds}], "look": ["Seen."]}
        self.lab = McpServer(folder / "lab", tools, results)
        self._chance = random.Random(f"{seed} traffic")
        kinds = [tg.private, dc.private, lambda number: tg.group(-number), dc.group]
        self.chats = [kinds[number % 4](1000 + number) for number in range(plan.chats)]
        # A few chats are far busier than the rest.
        self._weights = list(itertools.accumulate(1 / (number // 4 + 3) ** 0.6 for number in range(plan.chats)))
        history.platforms = {number: ("telegram", "discord")[number % 2] for number in range(plan.chats)}

    def write_home(self, home):
        def lists(first):
            users = [1000 + number for number in range(first, len(self.chats), 4)]
            return {"allowed_users": users, "allowed_chats": [chat.id for chat in self.chats[first + 2 :: 4]]}

        serving = {"timeout": 5, "max_output": 1500}
        settings = {
            "model": {"name": "chat", "base_url": f"http://{OUTSIDE}:{self.sim.port}/v1", **serving},
            "auxiliary": {"compression": {"model": "summary", **serving}},
            "rate_limit": {"messages_per_minute": None},
            "telegram": {"api_url": self.tg.url, **lists(0)},
            "discord": {"api_url": self.dc.url, **lists(1)},
            "mcp_servers": {"lab": self.lab.settings | {"chats": [str(chat.id) for chat in self.chats]}},
        }
        home.mkdir()
        (home / "config.yaml").write_text(json.dumps(settings))
        (home / ".env").write_text(f"TELEGRAM_BOT_TOKEN={self.tg.token}\nDISCORD_BOT_TOKEN={self.dc.token}\n")

    async def talk(self, requests, seconds):
        """Send this many requests at an even pace, some in bursts, with chatter between them in the groups."""
        chance, began, numbers = self._chance, time.monotonic(), itertools.count(1)
        while (sent := len(self.history.requests)) < requests:
            await asyncio.sleep(began + seconds * sent / requests - time.monotonic())
            (label,) = chance.choices(range(len(self.chats)), cum_weights=self._weights)
            chat, shared = self.chats[label], label % 4 > 1
            for _ in range(min(chance.choice((1, 1, 1, 1, 2, 3)), requests - sent)):
                user = chance.randint(1, 3) if shared else 1000 + label
                if shared and chance.random() < 0.4:
                    self.history.chatter.append(number := next(numbers))
                    chat.say(f"chat{label}-say{number} {_words(chance, 200)}", user, mention=False)
                errand = f"please {'look' if shared else 'pay'} " if chance.random() < 0.25 else ""
                self.history.requests.append(Request(number := next(numbers), label, user))
                chat.say(f"chat{label}-ask{number} {errand}{_words(chance, chance.randint(5, 250))}", user)
            self.sim.requests.clear()

    def observe(self):
        """Copy into the history what the chats show, and what the servers have seen."""
        history, skew = self.history, time.time() - time.monotonic()
        for label, chat in enumerate(self.chats):
            history.shown[label] = [
                Shown(m.text, m.finished, m.changed_at + skew, host_number(m.sender), m.unconfirmed)
                if history.platforms[label] == "telegram"
                else Shown(m.text, m.finished)
                for m in chat.messages
            ]
        history.tool_calls = [call["arguments"]["what"] for call in self.lab.calls if call["tool"] == "pay"]
        # Two gateways may both poll for a moment, or both remove one preview.
        expected = re.compile("Conflict|not found|Unknown Message")
        refused = [*(each.reason for each in self.sim.refused), *map(str, self.tg.refused), *self.dc.refused]
        history.refused = [reason for reason in refused if not expected.search(reason)]


@asynccontextmanager
async def outside(seed, history, folder, plan):
    async with AsyncExitStack() as stack:
        tg = await stack.enter_async_context(TelegramSimulator(rate_limits=False, host=OUTSIDE))
        dc = await stack.enter_async_context(DiscordSimulator(rate_limits=False, host=OUTSIDE))
        sim = await stack.enter_async_context(ModelSimulator(WINDOW, models=("chat", "summary"), keep_bodies=False))
        await web.TCPSite(sim._runner, OUTSIDE, sim.port).start()
        yield Outside(seed, history, tg, dc, sim, folder, plan)
