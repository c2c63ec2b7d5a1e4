"""What Discord refuses, whom it would notify, and how fast it may be called."""

import re
import time

EPHEMERAL, LOADING, VOICE_MESSAGE = 1 << 6, 1 << 7, 1 << 13
MAX_UPLOAD = 20 * 1024 * 1024

# Requests in so many seconds, for each channel or interaction. Discord publishes none but the global one.
ROUTE_LIMITS = {"send": (5, 5), "edit": (5, 5), "typing": (5, 5), "delete": (5, 1), "history": (5, 1)}
ROUTE_LIMITS |= dict.fromkeys(("respond", "follow_up"), (5, 2))
GLOBAL_LIMIT = (50, 1)


class Refusal(Exception):
    def __init__(self, status, code, message):
        self.status, self.code, self.message = status, code, message


def require(condition, what):
    if not condition:
        raise Refusal(400, 50035, f"Invalid Form Body: {what}")


def check_message(body, files, *, editing=False):
    content = body.get("content") or ""
    require(len(content) <= 2000, "content must be 2000 or fewer in length")
    require(not re.search("[\ud800-\udfff]", content), "content is not Unicode")
    require(len(str(body.get("nonce", ""))) <= 25, "nonce must be 25 or fewer in length")
    rows = body.get("components") or []
    if not (content.strip() or files or rows or (editing and "content" not in body)):
        raise Refusal(400, 50006, "Cannot send an empty message")
    if any(len(content) > MAX_UPLOAD for content in files.values()):
        raise Refusal(413, 40005, "Request entity too large")
    require(len(rows) <= 5 and all(1 <= len(row["components"]) <= 5 for row in rows), "too many components")
    buttons = [button for row in rows for button in row["components"]]
    require(all(1 <= len(button["label"]) <= 80 for button in buttons), "a label must be 1 to 80 in length")
    require(all(1 <= len(button["custom_id"]) <= 100 for button in buttons), "custom_id must be 1 to 100 in length")
    require(len({button["custom_id"] for button in buttons}) == len(buttons), "custom_id cannot be duplicated")


def check_commands(commands):
    require(len(commands) <= 100, "too many commands")
    require(len({command["name"] for command in commands}) == len(commands), "names must be unique")
    for each in (*commands, *(option for command in commands for option in command.get("options", ()))):
        require(re.fullmatch(r"[-\w]{1,32}", each["name"]) and each["name"] == each["name"].lower(), "bad name")
        require(1 <= len(each.get("description", "")) <= 100, "description must be 1 to 100 in length")


def pinged(body, replied_to):
    """Without `allowed_mentions`, every mention counts, and so does a reply."""
    allowed = body.get("allowed_mentions", {"parse": ["everyone", "roles", "users"], "replied_user": True})
    content, parse = body.get("content") or "", allowed.get("parse", ())
    found = re.findall("@everyone|@here", content) if "everyone" in parse else []
    for kind, pattern in (("roles", r"<@&(\d+)>"), ("users", r"<@!?(\d+)>")):
        found += [
            each[0] for each in re.finditer(pattern, content) if kind in parse or each[1] in allowed.get(kind, ())
        ]
    return found + ([f"<@{replied_to}>"] if replied_to and allowed.get("replied_user") else [])


class Windows:
    """Fixed windows, each of which opens with its first request."""

    def __init__(self):
        self._open = {}

    def take(self, key, limit, seconds):
        """What is left after this request, which is negative if it is one too many, and for how long."""
        now = time.monotonic()
        ends, used = self._open.get(key, (0, 0))
        if ends <= now:
            ends, used = now + seconds, 0
        self._open[key] = (ends, used + 1)
        return limit - used - 1, round(ends - now + 0.001, 3)
