"""Turning what was said or returned into an entry, with each of its forms settled on arrival."""

from dataclasses import replace
from datetime import datetime, tzinfo

from gateway.domain.entry import Entry
from gateway.domain.message import Message
from gateway.domain.prompt import Image, Native, ToolCall
from gateway.domain.text import storable
from workers.context.forms import counted
from workers.context.markers import defuse, defuse_speakers, plain_name
from workers.context.policy import Limits
from workers.context.prune import brief_calls, excerpt, page
from workers.context.tokens import clip, fitting
from workers.context.view import History

LARGE_RESULT = 800
LONG_PASTE = 6000
"""Tokens. Past these, only an excerpt outlives the turn."""

_WORTH_A_POINTER = 300  # characters


def _exceeds(text: str, tokens: int) -> bool:
    return len(text) * 4 > tokens and fitting(text, tokens) < len(text)


def said(seq: int, turn: int, message: Message, zone: tzinfo, limits: Limits, images: tuple[Image, ...] = ()) -> Entry:
    """A user's message. `turn` is 0 if it does not address the bot."""
    text, shared, when = storable(message.text), message.address.shared, message.sent_at.astimezone(zone)
    name = plain_name(message.speaker.name)
    lead = f"[{when:%H:%M}] " + (f"{name}{', to you' if turn else ''}: " if shared else "")
    if message.event == "edited":
        lead += "(edited an earlier message to read) "
    guard = defuse_speakers if shared else defuse
    shown = guard(page(text, seq, limits.request_page) if _exceeds(text, limits.request_page) else text)
    stays_verbatim = turn and limits.min_requests > 1
    pasted = not stays_verbatim and _exceeds(text, min(LONG_PASTE, limits.request_page))
    entry = Entry(
        seq,
        "user",
        text,
        message.sent_at,
        author=name,
        author_id=message.speaker.id,
        message_id=message.id,
        turn=turn,
        day=f"{when:%a %Y-%m-%d %Z}",
        lead=lead,
        quote=defuse(clip(" ".join(storable(message.quote).split()), limits.request_page // 10 if turn else 20)),
        shown=None if shown == text else shown,
        brief=guard(excerpt(text, seq, min(600, limits.request_page // 4))) if pasted else None,
        images=images,
    )
    return counted(entry)


def replied(
    seq: int,
    turn: int,
    at: datetime,
    text: str,
    calls: tuple[ToolCall, ...] = (),
    native: Native | None = None,
    written_tokens: int = 0,
) -> Entry:
    """The model's message. `written_tokens` includes its thinking, which is sent back until the turn ends."""
    calls = tuple(ToolCall(storable(call.id), storable(call.name), storable(call.arguments)) for call in calls)
    entry = Entry(
        seq, "assistant", storable(text), at, turn=turn, calls=calls, brief_calls=brief_calls(calls, seq), native=native
    )
    entry = counted(entry)
    return replace(entry, tokens=max(entry.tokens, written_tokens)) if native else entry


def returned(entry: Entry, history: History, page_tokens: int) -> Entry:
    """A tool's result, given bare, with its forms."""
    text = storable(entry.text) if entry.text.strip() else "(no output)"
    shown, brief = page(text, entry.seq, page_tokens), None
    if entry.skill:
        shown = text  # half a procedure is worse than none
    elif len(text) > _WORTH_A_POINTER and (same := _earlier_copy(text, history)):
        brief = f"[The same as result {same.seq}.]"
        if history.form(same) == "whole" and same.seq > history.cut.made_at:
            shown = brief
    elif _exceeds(text, min(LARGE_RESULT, page_tokens)):
        brief = defuse(excerpt(text, entry.seq, min(200, page_tokens // 3)))
    shown = defuse(shown)
    return counted(replace(entry, text=text, shown=None if shown == text else shown, brief=brief))


def _earlier_copy(text: str, history: History) -> Entry | None:
    """The result to point at: one that is shown as it came, the newest first."""
    copies = [entry for entry in history.entries if entry.role == "tool" and entry.text == text and not entry.skill]
    return next((entry for entry in reversed(copies) if entry.shown is None or entry.shown != entry.brief), None)
