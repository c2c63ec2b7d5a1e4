"""The providers' prompt caches. A prefix matches in whole messages only, which errs on the side of a miss."""

from dataclasses import dataclass

MINUTE, HOUR = 60, 3600
LOOK_BACK = 20
OPENAI_MINIMUM = 1024
OPENAI_MATCHED = 80


@dataclass(frozen=True)
class Automatic:
    """A cache that keeps every prefix, unasked and for free."""

    minimum: int
    step: int
    lifetime: float
    one_slot: bool = False


class Cache:
    def __init__(self):
        self._entries = {}  # prefix -> (when it lapses, lifetime)

    def automatic(self, request, sizes, rule):
        prefixes, now = _prefixes(request), request.at
        hit = next((i for i in reversed(range(len(prefixes))) if self._alive(prefixes[i], now)), None)
        if hit is not None and sizes[hit] >= rule.minimum:
            request.cached_tokens = (sizes[hit] - 1) // rule.step * rule.step
        if rule.one_slot:
            self._entries.clear()
        self._entries.update(dict.fromkeys(prefixes, (now + rule.lifetime, rule.lifetime)))

    def claude(self, request, sizes, minimum):
        """Each breakpoint finds what an earlier request wrote there, or up to 20 blocks before."""
        candidates, messages = set(), request.messages
        for end in request.breakpoints:
            blocks = 0
            while blocks < LOOK_BACK and end >= 0:
                candidates.add(end)
                end -= 1
                blocks += _blocks(messages, end) if end >= 0 else 0
        self._settle(request, sizes, candidates, request.breakpoints, minimum)

    def openai(self, request, sizes, *, implicit, lifetime):
        """Only breakpoints match: the request's own and, in implicit mode, those of the requests before it."""
        candidates, written = set(request.breakpoints), dict(request.breakpoints)
        if implicit:
            inputs = [i + 1 for i, message in enumerate(request.messages) if message.role != "assistant"]
            candidates.update(inputs)
            written.setdefault(max(inputs, default=0), lifetime)
        latest = dict(sorted(written.items())[-4:])
        self._settle(request, sizes, sorted(candidates)[-OPENAI_MATCHED:], latest, OPENAI_MINIMUM)

    def _settle(self, request, sizes, candidates, breakpoints, minimum):
        prefixes, now = _prefixes(request), request.at
        hit = max((end for end in candidates if self._alive(prefixes[end], now)), default=None)
        if hit is not None:
            request.cached_tokens = sizes[hit]
            lifetime = self._entries[prefixes[hit]][1]
            self._entries[prefixes[hit]] = (now + lifetime, lifetime)
        paid = request.cached_tokens
        for end, lifetime in sorted(breakpoints.items()):
            if sizes[end] < minimum:
                continue
            if self._alive(prefixes[end], now) and sizes[end] <= request.cached_tokens:
                lifetime = self._entries[prefixes[end]][1]  # A read renews an entry, and does not lengthen it.
            self._entries[prefixes[end]] = (now + lifetime, lifetime)
            new = max(sizes[end] - paid, 0)
            paid += new
            request.written_tokens += new
            request.written_long_tokens += new if lifetime >= HOUR else 0

    def _alive(self, prefix, now):
        return self._entries.get(prefix, (now, 0))[0] > now


def _prefixes(request):
    scope = hash((request.format, request.model, request.cache_key))
    root, *rest = request.prefixes()
    within = hash((scope, request.settings))
    return [root ^ scope, *(prefix ^ within for prefix in rest)]


def _blocks(messages, index):
    """A run of calls, or of results, counts once."""
    message = messages[index]
    if message.role == "tool":
        return int(messages[index - 1].role != "tool")
    return bool(message.text) + bool(message.calls) + (message.thinking is not None) + len(message.images)
