"""A session's page: its context over time, and what each compaction kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from gateway.domain.cut import Reason
from gateway.domain.session import Session
from gateway.store import bills, overview, sessions
from gateway.store.bills import Bill
from gateway.store.overview import Compaction, PromptSize
from pith.charts import Level, Marker, Series, line_chart, short
from pith.page.paging import Paging
from workers.context.policy import Limits
from workers.runtime import Runtime
from workers.sizing import sizing_of

_COMPACTIONS_A_PAGE = 20
"""About as many as a chart can mark clearly."""
_SIZE = (1096, 350)
_SLOTS = 400
_DAY = 86_400

_CAUSES: dict[Reason, str] = {
    "early": "It was cheaper to do it early",
    "trigger": "It passed the trigger",
    "hygiene": "It passed the hard line",
    "overflow": "The provider refused the prompt",
    "manual": "Somebody asked for it",
}


@dataclass(frozen=True, slots=True)
class Part:
    """Something that a compaction left in the prompt."""

    kind: str
    name: str
    tokens: int
    text: str = ""


@dataclass(frozen=True, slots=True)
class Kept:
    compaction: Compaction
    cause: str
    parts: Sequence[Part]


@dataclass(frozen=True, slots=True)
class Story:
    session: Session
    bill: Bill
    size: int
    limits: Limits
    chart: str | None
    paging: Paging
    kept: Sequence[Kept]
    """The newest first."""


async def story_of(runtime: Runtime, session_id: int, page: int) -> Story | None:
    """Page 1 has the newest compactions. Its chart runs from the one before its first to the one after its last."""
    async with runtime.db.connect() as connection:
        if (session := await sessions.get(connection, session_id)) is None:
            return None
        total = sum((await overview.compactions_by_reason(connection, session_id)).values())
        paging = Paging.of(total, _COMPACTIONS_A_PAGE, page)
        last = total - paging.skipped
        first = max(1, last - paging.size + 1)
        around = await overview.compactions(connection, session_id, max(1, first - 1), last + 1)
        moments = {compaction.number: compaction.at for compaction in around}
        calls = await overview.calls(connection, session_id, moments.get(first - 1), moments.get(last + 1), _SLOTS)
        bill = await bills.of_session(connection, session_id, datetime.fromtimestamp(0, UTC))
    shown = [compaction for compaction in around if first <= compaction.number <= last]
    sizing, zone = await sizing_of(runtime, session), ZoneInfo(runtime.config.settings.timezone)
    chart = _chart(calls, shown, sizing.limits, zone) if calls or shown else None
    kept = [Kept(each, _CAUSES[each.cut.reason], [part for part in _parts(each) if part.tokens > 0]) for each in shown]
    return Story(session, bill, sizing.gauge.size(session.tokens), sizing.limits, chart, paging, kept[::-1])


def _parts(compaction: Compaction) -> Iterator[Part]:
    cut = compaction.cut
    head = Part("head", "Opening exchange", 0)
    if cut.head:
        head = Part(head.kind, head.name, cut.head.tokens, f"{cut.head.request}\n\n{cut.head.reply}")
    record = [Part(section.name, section.name.title(), section.tokens, section.text) for section in cut.record]
    standing = [Part("prefix", "Instructions and tools", cut.prefix.tokens), head, *record]
    yield from standing
    yield Part("tail", "Newest messages", compaction.after - sum(part.tokens for part in standing))


def _chart(calls: Sequence[PromptSize], compactions: Sequence[Compaction], limits: Limits, zone: ZoneInfo) -> str:
    context = [(call.at.timestamp(), call.prompt) for call in calls]
    context += [(each.at.timestamp(), size) for each in compactions for size in (each.before, each.after)]
    context.sort(key=lambda point: point[0])
    levels = [Level(limits.trigger, f"Trigger, {short(limits.trigger)}")] if limits.enabled else []
    if not levels or max(size for _, size in context) > limits.hard_line * 0.8:
        levels.append(Level(limits.hard_line, f"Hard line, {short(limits.hard_line)}"))
    ticks, pattern = _clock(context[0][0], context[-1][0], zone)
    return line_chart(
        "Context over time, in tokens",
        [Series("Context", context, filled=True)],
        markers=[
            Marker(each.at.timestamp(), str(each.number), f"{each.before:,} → {each.after:,}", f"#cut-{each.number}")
            for each in compactions
        ],
        levels=levels,
        x_ticks=ticks,
        x_text=lambda x: datetime.fromtimestamp(x, zone).strftime(pattern),
        size=_SIZE,
    )


def _clock(first: float, last: float, zone: ZoneInfo) -> tuple[Sequence[float], str]:
    """Round times between two moments, and how to write them."""
    rough = (last - first) / 9
    steps = (1, 5, 15, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
    step = next((step for step in steps if step >= rough), _DAY * int(rough // _DAY + 1))
    midnight = datetime.fromtimestamp(first, zone).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    start = midnight + (first - midnight) // step * step
    pattern = "%H:%M:%S" if step < 60 else "%-d %b, %H:%M" if step < _DAY else "%-d %b %Y"
    return [start + step * number for number in range(11)], pattern
