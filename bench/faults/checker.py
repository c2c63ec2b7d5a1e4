"""Judging a history. Each broken promise is a violation, under the promise's name."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import median

from bench.faults.history import PARAGRAPH

RESUME_SECONDS = 10
MEMORY_GROWTH = 0.05
_IN_FLIGHT_SECONDS = 1


@dataclass
class Verdict:
    violations: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    duplicates: int = 0
    """Telegram sends that were repeated because their outcome could not be known."""
    told: int = 0
    """Requests whose answer was Pith's notice that the model could not be reached."""
    previews_left: int = 0
    resumed: list[float] = field(default_factory=list)
    """Seconds from a worker's death until each of its sessions had a new holder."""

    def broken(self, promise, *cases):
        if cases:
            self.violations[promise] += map(str, cases)


def check(history):
    verdict = Verdict()
    asked = defaultdict(dict)
    for request in history.requests:
        asked[request.chat][request.number] = request
    for chat, shown in history.shown.items():
        _check_chat(history, chat, asked[chat], shown, verdict)
    stored = Counter(history.stored)
    sent = [*history.chatter, *(request.number for request in history.requests)]
    verdict.broken("lost", *(f"message {number} is in no transcript" for number in sent if not stored[number]))
    verdict.broken("stored twice", *(number for number, times in stored.items() if times > 1))
    verdict.broken("tool run twice", *(call for call, times in Counter(history.tool_calls).items() if times > 1))
    verdict.broken("stale write", *history.stale_writes)
    verdict.broken("bad request", *history.refused)
    verdict.broken("leak", *(f"one prompt holds chats {sorted(labels)}" for labels in history.mixed_prompts))
    verdict.broken("set aside", *history.set_aside)
    verdict.broken("crash or hang", *history.mishaps)
    verdict.resumed = sorted(_resumptions(history))
    verdict.broken("slow to resume", *(f"{took:.1f} s" for took in verdict.resumed if took > RESUME_SECONDS))
    for name, (early, late) in memory(history).items():
        if late > early * (1 + MEMORY_GROWTH):
            verdict.broken("memory grows", f"{name}: {early:.0f} to {late:.0f} MB")
    return verdict


def memory(history):
    """Each process's median size in the second quarter of the run, when it has warmed up, and in the last."""
    quarters = {name: (sizes, len(sizes) // 4) for name, sizes in history.memory.items()}
    return {name: (median(sizes[n : 2 * n]), median(sizes[-n:])) for name, (sizes, n) in quarters.items() if n}


def _check_chat(history, chat, asked, shown, verdict):
    parts, replies, repeats = {}, {}, {}
    for message in shown:
        verdict.previews_left += not message.finished
        for label, serial, part, count, numbers in PARAGRAPH.findall(message.text) if message.finished else ():
            if int(label) != chat:
                verdict.broken("leak", f"chat {chat} shows a reply of chat {label}")
            if (serial, int(part)) in parts:
                repeats[message] = parts[serial, int(part)]
            parts[serial, int(part)] = message
            replies[serial] = (int(count), [int(number) for number in numbers.split()])
    for repeat, earlier in repeats.items():
        if history.platforms[chat] == "telegram" and (_unknowable(history, earlier) or _unknowable(history, repeat)):
            verdict.duplicates += 1
        else:
            verdict.broken("duplicate", f"{history.platforms[chat]}: {repeat.text[:40]}")

    whole = [(serial, part) for serial, (count, _) in replies.items() for part in range(1, count + 1)]
    verdict.broken("lost", *(f"chat {chat}: part {part} of reply {n}" for n, part in whole if (n, part) not in parts))
    answered = [number for _, numbers in replies.values() for number in numbers]
    verdict.broken("answered twice", *(f"chat {chat}: {n}" for n, times in Counter(answered).items() if times > 1))

    # A requester's further messages may join their turn, and so pass somebody else's.
    orders = [[numbers[0] for _, numbers in replies.values()]]
    orders += [
        [n for n in answered if n in asked and asked[n].user == user] for user in {r.user for r in asked.values()}
    ]
    if any(order != sorted(order) for order in orders) or [key for key in whole if key in parts] != list(parts):
        verdict.broken("out of order", f"chat {chat}: {[numbers for _, numbers in replies.values()]}")

    told = set()
    notices = [(words, numbers) for label, words, numbers in history.notices if label == chat]
    for words, numbers in notices:
        seen = sum(message.text.startswith(words[:20]) for message in shown)
        if "try again" in words and seen >= sum(other[:20] == words[:20] for other, _ in notices):
            told.update(numbers)
    verdict.told += len(told)
    verdict.broken("lost", *(f"chat {chat}: no answer to {n}" for n in sorted(asked.keys() - told - set(answered))))


def _unknowable(history, message):
    """Telegram's answer to this send was lost, or its gateway was struck before it could put the answer on record."""
    if message.unconfirmed:
        return True
    start, end = message.at - _IN_FLIGHT_SECONDS, message.at + _IN_FLIGHT_SECONDS
    for fault in sorted(history.faults, key=lambda fault: fault.began):
        if fault.target == "postgres" and fault.overlaps(start, end):
            end = fault.ended + 2 * _IN_FLIGHT_SECONDS  # Until then, only that gateway knew.
    return any(fault.host == message.host and fault.overlaps(start, end) for fault in history.faults)


def _resumptions(history):
    """Deaths count unless, in the time allowed, a store was away or every worker was struck."""
    for host, taken, retaken in history.takeovers:
        for death in history.faults:
            if death.kind == "kill-worker" and death.host == host and taken <= death.began <= retaken:
                meanwhile = [f for f in history.faults if f.overlaps(death.began, death.began + RESUME_SECONDS)]
                struck = {fault.host for fault in meanwhile if fault.target == "workers"}
                if len(struck) < 3 and not any(fault.target in ("postgres", "redis") for fault in meanwhile):
                    yield retaken - death.began
