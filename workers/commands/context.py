"""/context and /summary: what the model is shown."""

from gateway.domain.command import Command
from workers.commands.handler import Call, Instant
from workers.context.breakdown import breakdown
from workers.context.view import History
from workers.preamble import preamble_of
from workers.sizing import Sizing, sizing_of

_BAR = 24


async def context(call: Call) -> str:
    runtime, session = call.runtime, call.session
    sizing = await sizing_of(runtime, session)
    history = await runtime.histories.load(runtime.db, session)
    if not history.cut.prefix.sections:  # nothing has been sent yet
        history = history.under((await preamble_of(runtime, session, sizing.model.window)).applied_to(history.cut))
    size, window = sizing.gauge.size(history.tokens), sizing.limits.window
    filled = min(_BAR, -(-size * _BAR // window))
    rows = [f"{part:<12}{round(tokens * size / history.tokens):>9,}" for part, tokens in breakdown(history).items()]
    return "\n".join(
        [
            f"**Context: {size:,} of {window:,} tokens ({size / window:.0%})**, in {history.messages:,} messages",
            "```",
            "█" * filled + "░" * (_BAR - filled),
            *rows,
            "```",
            f"- Model: `{sizing.model.name}`, window {sizing.model.window_source}",
            f"- {_next_compaction(sizing, history, size, sizing.is_long(session))}",
            f"- Cache: {_cache(call, sizing)}",
        ]
    )


def _next_compaction(sizing: Sizing, history: History, size: int, is_long: bool) -> str:
    limits = sizing.limits
    line = limits.hard_line if history.cut.reason == "undo" else limits.due_at
    distance = f"in {line - size:,} tokens" if size < line else "due"
    sooner = ", or sooner if that pays" if size < line and is_long and history.cut.reason != "undo" else ""
    return f"Next compaction: {distance}{sooner} (at {line:,}; hard line {limits.hard_line:,})"


def _cache(call: Call, sizing: Sizing) -> str:
    measure = call.session.measure
    if measure is None or not measure.reported:
        return "no usage reported yet"
    warm = sizing.model.cache_warm(call.session)
    state = "cold" if not warm else "warm" if measure.cut_id == call.session.cut_id else "to be rewritten after a cut"
    return f"{state}; the last request read {measure.cached / measure.reported:.0%} from it"


async def summary(call: Call) -> str:
    cut = (await call.runtime.histories.load(call.runtime.db, call.session)).cut
    if not cut.section("summary"):
        return (
            "The summary will be rebuilt at the next message." if cut.digested else "Nothing has been summarised yet."
        )
    return "\n\n".join(section.text for section in cut.record)


HANDLERS = (
    Instant(Command("context", "Show what fills the model's window"), context),
    Instant(Command("summary", "Show what the model is told of the past"), summary),
)
