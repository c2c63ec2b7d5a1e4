"""What Telegram refuses: texts, entities, buttons and rates."""

import math
import re
import time
from collections import defaultdict, deque
from urllib.parse import urlsplit

VERBATIM = ("code", "pre", "text_link")


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status, self.description, self.parameters = status, description, parameters


def bad(reason, **parameters):
    return Refusal(400, f"Bad Request: {reason}", **parameters)


def too_many(seconds):
    return Refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def units(text):
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def covered(text, entity):
    start = 2 * entity["offset"]
    return text.encode("utf-16-le")[start : start + 2 * entity["length"]].decode("utf-16-le")


def check_text(text, entities, limit=4096, may_be_blank=False):
    """Returns the entities that take effect."""
    if not text.strip() and not may_be_blank:
        raise bad("message text is empty")
    if units(text) > limit:
        raise bad("message is too long")
    for entity in entities:
        if entity["offset"] < 0 or entity["length"] <= 0 or entity["offset"] + entity["length"] > units(text):
            raise bad("can't parse entities: entity is outside the text")
        try:
            covered(text, entity)
        except UnicodeDecodeError:
            raise bad("can't parse entities: entity is in a middle of a UTF-16 symbol") from None
        if entity["type"] == "text_link":
            url = urlsplit(entity.get("url", ""))
            if url.scheme != "tg" and (url.scheme not in ("http", "https") or "." not in (url.hostname or "")):
                raise bad(f"entity URL '{entity.get('url')}' is invalid: Wrong HTTP URL")
    return entities[:100]


def notified(text, entities):
    """Who is notified: Telegram finds @names by itself, except in code and in links' labels."""
    spans = [(e["offset"], e["offset"] + e["length"]) for e in entities if e["type"] in VERBATIM]
    names = [
        found[0]
        for found in re.finditer(r"(?<!\w)@[A-Za-z0-9_]{4,32}", text)
        if not any(start <= units(text[: found.start()]) < end for start, end in spans)
    ]
    return names + [e["url"] for e in entities if e.get("url", "").startswith("tg://user")]


def check_buttons(markup):
    """Returns the data by label."""
    keys = [key for row in markup.get("inline_keyboard", ()) for key in row if "callback_data" in key]
    if any(not 1 <= len(key["callback_data"].encode()) <= 64 for key in keys):
        raise bad("BUTTON_DATA_INVALID")
    return {key["text"]: key["callback_data"] for key in keys}


def check_commands(commands):
    if len(commands) > 100:
        raise bad("BOT_COMMANDS_TOO_MUCH")
    for command in commands:
        if not re.fullmatch("[a-z0-9_]{1,32}", command["command"]):
            raise bad("BOT_COMMAND_INVALID")
        if not 1 <= len(command["description"]) <= 256:
            raise bad("BOT_COMMAND_DESCRIPTION_INVALID")


class Rates:
    """One message a second in a chat, with short bursts of 5; 20 a minute in a group; 30 a second in all."""

    def __init__(self):
        self._sent = defaultdict(deque)

    def count(self, chat_id, draft=False):
        limits = [("all", 30, 1), ((chat_id, draft), 5, 5)] + ([(chat_id, 20, 60)] if chat_id < 0 else [])
        now = time.monotonic()
        for key, most, seconds in limits:
            sent = self._sent[key]
            while sent and sent[0] <= now - seconds:
                sent.popleft()
            if len(sent) >= most:
                raise too_many(math.ceil(sent[0] + seconds - now))
        for key, _, _ in limits:
            self._sent[key].append(now)
