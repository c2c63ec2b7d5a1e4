"""The three forms of an entry: whole in its own turn, brief after it, and pruned by a cut."""

from dataclasses import dataclass, replace
from typing import Literal

from gateway.domain.entry import Entry
from gateway.domain.prompt import Image, ToolCall
from workers.context.tokens import IMAGE_TOKENS, MESSAGE_TOKENS, clip, count

Form = Literal["whole", "brief", "pruned"]

SKILL_PRUNED = "[SKILL_PRUNED]"
_CALL_TOKENS = 10  # its id and the JSON around it
_SHORTER_THAN_A_POINTER = 100  # characters


@dataclass(frozen=True, slots=True)
class Shown:
    text: str
    calls: tuple[ToolCall, ...] = ()
    images: tuple[Image, ...] = ()


def body(entry: Entry) -> str:
    return entry.text if entry.shown is None else entry.shown


def show(entry: Entry, form: Form) -> Shown:
    text = body(entry) if form == "whole" or entry.brief is None else entry.brief
    if entry.role == "assistant":
        return Shown(text, entry.calls if form == "whole" else entry.brief_calls or entry.calls)
    if entry.role == "tool":
        if form == "pruned" and entry.skill:
            return Shown(SKILL_PRUNED)
        if form == "pruned" and len(text) > _SHORTER_THAN_A_POINTER:
            return Shown(f"[pruned; expand {entry.seq}]")
        return Shown(text)
    said = entry.lead + (f"(replying to {entry.quote}) " if entry.quote else "") + text
    if form == "pruned":
        return Shown(said + (" [image no longer shown]" if entry.images else ""))
    return Shown(f"{entry.rider}\n{said}" if entry.rider else said, images=entry.images)


def clipped(entry: Entry, tokens: int) -> Shown:
    """The last resort, for what must stay in a view that it does not fit."""
    shown = show(replace(entry, rider=""), "whole")
    text = clip(shown.text, tokens)
    pointer = "" if text == shown.text else f" [cut to fit; expand {entry.seq}]"
    return Shown(text + pointer, entry.brief_calls or entry.calls, shown.images[: tokens // IMAGE_TOKENS])


def weigh(shown: Shown) -> int:
    calls = sum(count(call.name) + count(call.arguments) + _CALL_TOKENS for call in shown.calls)
    return MESSAGE_TOKENS + count(shown.text) + calls + IMAGE_TOKENS * len(shown.images)


def counted(entry: Entry) -> Entry:
    """The entry with the size of each form, which is taken once and stored."""
    forms = show(entry, "whole"), show(entry, "brief"), show(entry, "pruned")
    sizes = {shown: weigh(shown) for shown in set(forms)}
    whole, brief, pruned = (sizes[shown] for shown in forms)
    rider = count(f"{entry.rider}\n") if entry.rider else 0
    return replace(entry, tokens=whole, brief_tokens=brief, pruned_tokens=pruned, rider_tokens=rider)
