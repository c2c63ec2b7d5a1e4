"""Claude's rules for thinking and caching, which hold through OpenRouter too."""

import re

from tests.simulators.model.cache import HOUR, MINUTE
from tests.simulators.model.request import open_turn, require

ALWAYS_THINKS = re.compile(r"(opus|fable|mythos)-5[-.][1-9]|sonnet-5[-.][6-9]")
MINIMUMS = ((r"haiku-4|opus-4[-.][56]", 4096), (r"opus-4[-.]7", 2048), (r"opus-5|fable|-5[-.][5-9]", 512))


def smallest_cached(model):
    return next((tokens for pattern, tokens in MINIMUMS if re.search(pattern, model)), 1024)


def lifetime(control):
    require(control.get("type") == "ephemeral", "cache_control.type: Input should be 'ephemeral'")
    require(control.get("ttl", "5m") in ("5m", "1h"), "cache_control.ttl: Input should be '5m' or '1h'")
    return HOUR if control.get("ttl") == "1h" else 5 * MINUTE


def check_breakpoints(lifetimes):
    require(len(lifetimes) <= 4, f"A maximum of 4 blocks with cache_control may be provided. Found {len(lifetimes)}.")
    require(lifetimes == sorted(lifetimes, reverse=True), "A ttl='1h' block must not come after a ttl='5m' block.")


def sign(request, thinking):
    """A signature binds the thinking to the conversation before it, and to the block of thinking before it."""
    earlier = next((m.thinking for m in reversed(request.messages) if m.thinking is not None), None)
    return _signature(request.model, request.prefixes(thinking=False)[-1], thinking) + f".{hash(earlier):x}"


def _signature(model, prefix, thinking):
    return f"sig.{hash((model, thinking)):x}.{prefix:x}"


def check_thinking(request, signatures, *, thinks, thought_before):
    """`signatures` are by message index. `thought_before` holds the ids of calls that came with thinking."""
    prefixes, earlier = request.prefixes(thinking=False) if signatures else [], None
    for index, signature in signatures.items():
        thinking = request.messages[index].thinking
        own, _, chained = signature.rpartition(".")
        expected = _signature(request.model, prefixes[index], thinking)
        where = f"messages.{index}: Invalid `signature` in `thinking` block."
        require(own.split(".")[:2] == expected.split(".")[:2], where)
        unbroken = earlier is None or chained == f"{hash(earlier):x}"
        require(own == expected and unbroken, f"{where} The block is bound to a different conversation.")
        earlier = thinking
    for index in open_turn(request.messages):
        needed = any(call.id in thought_before for call in request.messages[index].calls)
        foreign = thinks and any(not call.id.startswith("toolu_") for call in request.messages[index].calls)
        require(
            index in signatures or not (needed or foreign),
            f"messages.{index}: Expected `thinking` or `redacted_thinking`, but found `tool_use`.",
        )
