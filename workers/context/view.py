"""The view: what the model sees, as a pure function of the latest cut and the entries that it keeps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Literal

from gateway.domain.cut import Cut, Section
from gateway.domain.entry import Entry
from gateway.domain.prompt import AssistantMessage, Prompt, PromptMessage, ToolMessage, UserMessage
from workers.context.forms import Form, Shown, clipped, show, weigh
from workers.context.prompts import prompt

RECORD_TOKENS = 80
"""The record's frame, and the reply that follows it so that it is never what the model is asked."""

ASIDE_TOKENS = 16
"""A line with the date, or the note that a kept request has been answered."""

_NOTED = AssistantMessage("Noted.")
_WITHHELD = "[left out, because the provider refused it]"
_ANSWERED = AssistantMessage("(Answered at the time.)")


@dataclass(frozen=True)
class History:
    cut: Cut
    entries: tuple[Entry, ...]
    """The cut's kept requests, then its tail and all that has come since."""

    def plus(self, *entries: Entry) -> "History":
        return History(self.cut, (*self.entries, *entries))

    def under(self, cut: Cut) -> "History":
        """The same conversation under a cut that shows no more than this one does."""
        return History(cut, tuple(e for e in self.entries if e.seq >= cut.tail_from or e.seq in cut.kept))

    def recut(self, cut: Cut) -> "History":
        """`under` a cut that is being made now."""
        made_at = max(self.cut.made_at, self.entries[-1].seq if self.entries else 0)
        yet_to_be_told = bool(self.entries and not self.entries[-1].news)
        news_from = made_at if yet_to_be_told else made_at + 1
        return self.under(replace(cut, made_at=made_at, live_from=self.live_from, news_from=news_from))

    @cached_property
    def live_from(self) -> int:
        """The first seq after the last finished turn."""
        ended = next((entry.seq for entry in reversed(self.entries) if entry.ends_turn), 0)
        return max(ended + 1, self.cut.live_from)

    def form(self, entry: Entry) -> Form:
        live = entry.seq >= self.live_from
        if entry.seq <= self.cut.pruned_through:
            return "whole" if live and entry.is_request else "pruned"
        if entry.skill and entry.seq <= self.cut.made_at and entry.skill in self.cut.dropped_skills:
            return "pruned"
        return "whole" if live else "brief"

    def news(self, entry: Entry) -> str:
        return entry.news if entry.seq >= self.cut.news_from else ""

    def rider(self, entry: Entry) -> str:
        return entry.rider if entry.seq >= self.cut.riders_from and self.form(entry) != "pruned" else ""

    def shown(self, entry: Entry) -> Shown:
        if entry.seq in self.cut.withheld:
            return Shown(entry.lead + _WITHHELD)
        limit = self._clip(entry)
        if entry.rider and not self.rider(entry):
            entry = replace(entry, rider="")
        shown = show(entry, self.form(entry)) if limit is None else clipped(entry, limit)
        return replace(shown, text=f"{entry.news}\n{shown.text}") if entry.news and self.news(entry) else shown

    def cost(self, entry: Entry) -> int:
        if self._clip(entry) is not None or entry.seq in self.cut.withheld:
            return weigh(self.shown(entry))
        return self._stored_cost(entry) + (entry.news_tokens if entry.seq >= self.cut.news_from else 0)

    def _stored_cost(self, entry: Entry) -> int:
        form = self.form(entry)
        if form == "pruned":
            return entry.pruned_tokens
        dropped = entry.rider_tokens if entry.seq < self.cut.riders_from else 0
        return (entry.tokens if form == "whole" else entry.brief_tokens) - dropped

    def _clip(self, entry: Entry) -> int | None:
        limit = self.cut.clip
        return limit if limit and entry.seq <= self.cut.made_at and self._stored_cost(entry) > limit else None

    @cached_property
    def tokens(self) -> int:
        cut = self.cut
        days = sum(1 for _ in groupby(entry.day for entry in self.entries if entry.day))
        record = RECORD_TOKENS + sum(section.tokens for section in cut.record) if cut.record else 0
        standing = cut.prefix.tokens + (cut.head.tokens if cut.head else 0) + record
        return standing + ASIDE_TOKENS * (days + len(cut.kept)) + sum(map(self.cost, self.entries))

    @property
    def messages(self) -> int:
        """As a user would count them, with the record as one."""
        return len(self.entries) + (2 if self.cut.head else 0) + bool(self.cut.record)

    def prompt(self) -> Prompt:
        checkpoint, summary = self.cut.checkpoint, self.cut.section("summary")
        record = tuple(section for section in self.cut.record if not (checkpoint and section.name == "summary"))
        messages = list(self._standing(record))
        settled = None
        for message, will_change in self._conversation():
            if will_change and settled is None:
                settled = len(messages)
            messages.append(message)
        return Prompt(
            system="\n\n".join(section.text for section in self.cut.prefix.sections),
            messages=tuple(messages),
            tools=self.cut.prefix.tools,
            settled=len(messages) if settled is None else settled,
            checkpoint=checkpoint,
            checkpoint_text=prompt("record", sections=summary.text) if checkpoint and summary else "",
            tokens=self.tokens,
        )

    def _standing(self, record: tuple[Section, ...]) -> Iterator[PromptMessage]:
        if head := self.cut.head:
            yield UserMessage(head.request)
            yield AssistantMessage(head.reply)
        if record or (self.entries and self.entries[0].role != "user"):
            yield UserMessage(prompt("record", sections="\n\n".join(section.text for section in record)))
            if not self.entries or self.entries[0].role == "user":
                yield _NOTED

    def _conversation(self) -> Iterator[tuple[PromptMessage, bool]]:
        """Each message, and whether the end of this turn will change it.

        Users' entries in a row are one message, which costs less and suits templates that want roles to alternate.
        """
        day, run = "", list[tuple[Shown, bool]]()
        for entry, following in zip(self.entries, (*self.entries[1:], None), strict=False):
            shown, will_change = self.shown(entry), self._will_change(entry)
            if entry.role == "assistant":
                # The provider's blocks hold the arguments in full.
                native = entry.native if shown.calls == entry.calls and shown.text == entry.text else None
                yield AssistantMessage(shown.text, shown.calls, native, self._standing_of(entry)), will_change
            elif entry.role == "tool":
                yield ToolMessage(entry.call_id, entry.author, shown.text, entry.failed), will_change
            else:
                if entry.day != day:
                    day, shown = entry.day, replace(shown, text=f"[{entry.day}]\n{shown.text}")
                run.append((shown, will_change))
                answered = self._answer_is_gone(entry, following)
                if answered or following is None or following.role != "user":
                    images = tuple(image for part, _ in run for image in part.images)
                    message = UserMessage("\n".join(part.text for part, _ in run), images)
                    yield message, any(changes for _, changes in run)
                    run = []
                if answered:
                    yield _ANSWERED, False

    def _will_change(self, entry: Entry) -> bool:
        if entry.seq < self.live_from:
            return False
        return bool(entry.native) or (
            self.form(entry) == "whole"
            and entry.tokens != (entry.pruned_tokens if entry.seq <= self.cut.pruned_through else entry.brief_tokens)
        )

    def _standing_of(self, entry: Entry) -> Literal["live", "cut", "finished"]:
        return "finished" if entry.seq < self.live_from else "cut" if entry.seq <= self.cut.made_at else "live"

    def _answer_is_gone(self, entry: Entry, following: Entry | None) -> bool:
        finished_and_kept = entry.seq < min(self.cut.tail_from, self.live_from)
        return finished_and_kept and (following is None or following.turn != entry.turn)
