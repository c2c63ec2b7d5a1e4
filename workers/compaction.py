"""The one compaction that hygiene, the agent and /compress share. They differ in trigger and deadline.

1. Prune old tool output. 2. Align the boundaries. 3. Summarise the middle. 4. Reassemble.
`context.plan` decides the first two; this module fetches or waits for the third, and does the fourth.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import structlog

from gateway.domain.chat import Rank, Speaker
from gateway.domain.cut import Cut, Reason, Section
from gateway.domain.prompt import Native
from gateway.domain.session import Session
from gateway.domain.summary import Summary
from gateway.store import summaries
from workers import histories
from workers.context import spans
from workers.context.plan import Plan, plan_for
from workers.context.policy import Limits
from workers.context.redact import redact
from workers.context.summary import digest, section, weight, within
from workers.context.tokens import clip
from workers.context.view import History
from workers.models.errand import Errand
from workers.models.protocol import ModelError
from workers.preamble import Preamble, preamble_of
from workers.recall.search import standing_anchors
from workers.runtime import Runtime
from workers.sizing import Sizing, sizing_of
from workers.summariser import Summariser

_POLL_SECONDS = 0.1
_TRIMMED = "Earlier messages were removed from view without a summary."

log = structlog.get_logger()


@dataclass(frozen=True)
class Compaction:
    """One session's compaction as it would be now. Its methods return the view that results; none commits it."""

    runtime: Runtime
    session: Session
    sizing: Sizing
    limits: Limits
    preamble: Preamble
    plan: Plan
    payer: Speaker | None
    """An admin who waits for it, so that it does not fail for want of the members' share."""

    @classmethod
    async def of(
        cls,
        runtime: Runtime,
        session: Session,
        history: History,
        tighten: Callable[[Limits], Limits] | None = None,
        asker: Speaker | None = None,
    ) -> Self:
        """`tighten` changes the limits that the settings give."""
        sizing = await sizing_of(runtime, session)
        preamble = await preamble_of(runtime, session, sizing.model.window)
        limits = tighten(sizing.estimated_limits) if tighten else sizing.estimated_limits
        plan = plan_for(history, preamble.prefix, preamble.pin_tokens, limits, session.start_seq, session.said_tokens)
        return cls(
            runtime, session, sizing, limits, preamble, plan, asker if asker and asker.rank is Rank.ADMIN else None
        )

    @property
    def engine(self) -> str:
        return self.runtime.config.settings.compression.engine

    @property
    def at_best(self) -> int:
        """About the size that it would leave, known before any summary is paid for."""
        plan = self.plan
        bare = plan.carry_out(plan.tail_from, (), plan.history.cut).tokens
        return bare + self.preamble.pin_tokens + plan.anchor_tokens + plan.summary_tokens

    async def summariser(self, *, background: bool, focus: str = "") -> Summariser:
        model = await self.runtime.models.summariser()
        return Summariser(self.runtime, self.session, self.plan, model, background, focus, self.payer)

    async def pruned(self, reason: Reason) -> History:
        """Step 1 alone."""
        cut = self.plan.history.cut
        return await self._assemble(reason, cut.tail_from, cut.section("summary"), cut.digested, cut.checkpoint)

    async def prepared(self, reason: Reason, most: int) -> History | None:
        """With no model and no wait, if what is ready leaves at most this many tokens."""
        cut = self.plan.history.cut
        if self.plan.carry_out(cut.tail_from, cut.record, cut).tokens <= min(most, self.limits.target):
            pruned = await self.pruned(reason)
            if pruned.tokens <= self.limits.target:
                return pruned
        if self.engine != "summary":
            return await self._trimmed(reason) if self.engine == "trim" else None
        cover = await self._cover()
        tail_from = self.plan.start_given(spans.reach(cover, cut.tail_from))
        complete = tail_from == self.plan.tail_from
        if self._too_long(spans.written(cover, tail_from)):
            return None
        if not complete and self.plan.carry_out(tail_from, (), cut).tokens > most:
            return None
        result = await self._summarised(reason, tail_from, cover)
        return result if complete or result.tokens <= most else None

    async def early(self, pays: Callable[[int], bool]) -> History | None:
        """Below the trigger, with what is ready, if the size that it leaves pays for the cut."""
        cut = self.plan.history.cut
        if self.engine == "summary" and self.sizing.is_long(self.session):
            cover = await self._cover()
            tail_from = self.plan.start_given(spans.reach(cover, cut.tail_from))
            if tail_from > cut.tail_from and not self._too_long(spans.written(cover, tail_from)):
                at_least = self.plan.carry_out(tail_from, cut.record, cut).tokens
                if pays(at_least) and pays((result := await self._summarised("early", tail_from, cover)).tokens):
                    return result
        if pays(self.plan.carry_out(cut.tail_from, cut.record, cut).tokens):
            result = await self.pruned("early")
            return result if pays(result.tokens) else None
        return None

    async def awaited(self, reason: Reason, seconds: float, focus: str = "") -> History:
        """Write what is missing, for at most this long. A digest stands in for whatever is missing then."""
        if self.engine == "trim":
            return await self._trimmed(reason)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if self.engine == "claude" and (result := await self._by_provider(reason)):
                    return result
                await self._write_missing(focus)
        return await self._summarised(reason, self.plan.tail_from, await self._cover())

    async def repaired(self) -> History | None:
        """The same cut with its record built afresh: after an erasure, or once summaries can replace a digest."""
        cut = self.plan.history.cut
        cover = await self._cover()
        missing = spans.reach(cover, self.session.start_seq) < cut.tail_from - 1
        if cut.section("summary") and (missing or self._too_long(spans.written(cover, cut.tail_from))):
            return None
        summary, digested = await self._summary(cut.tail_from, cover)
        record = await self._record(summary, max(cut.tail_from, cut.pruned_through + 1))
        return self.plan.history.recut(replace(cut, reason="repair", record=record, digested=digested, checkpoint=None))

    def _too_long(self, parts: Sequence[Summary]) -> bool:
        """Whether a state should be written first. If it has been, what is over the budget is clipped."""
        return weight(parts) > self.plan.summary_tokens and any(part.kind != "state" for part in parts)

    async def _cover(self) -> Sequence[Summary]:
        async with self.runtime.db.connect() as connection:
            return await summaries.cover(connection, self.session)

    async def _write_missing(self, focus: str) -> None:
        summariser = await self.summariser(background=False, focus=focus)
        first, tail_from = self.session.start_seq, self.plan.tail_from
        unfocused = bool(focus and spans.written(await self._cover(), tail_from))
        tried: set[tuple[int, int]] = set()
        while True:
            cover = await self._cover()
            if gaps := [gap for gap in spans.gaps(cover, first, tail_from - 1) if gap not in tried]:
                tried.update(gaps)
                await summariser.write_spans(gaps)
            elif any(part.status == "claimed" and part.first < tail_from for part in cover):
                await asyncio.sleep(_POLL_SECONDS)
            else:
                break
        while unfocused or self._too_long(spans.written(await self._cover(), tail_from)):
            async with self.runtime.db.connect() as connection:
                by_another = await summaries.condensing(connection, self.session.id)
            if not by_another:
                await summariser.restate()
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _summarised(self, reason: Reason, tail_from: int, cover: Sequence[Summary]) -> History:
        return await self._assemble(reason, tail_from, *await self._summary(tail_from, cover))

    async def _summary(self, tail_from: int, cover: Sequence[Summary]) -> tuple[Section | None, bool]:
        """What stands for everything before `tail_from`, and whether any of it is a digest."""
        first, budget = self.session.start_seq, self.plan.summary_tokens
        if tail_from <= first:
            return None, False
        if self.engine == "trim":
            return section("summary", _TRIMMED), False
        parts = spans.written(cover, tail_from)
        gaps = spans.gaps(parts, first, tail_from - 1)
        spare = max(min(budget - weight(parts), 2000), budget // 5)
        for start, end in gaps:
            entries = await histories.read(self.runtime.db, self.session.id, start, end)
            parts.append(await asyncio.to_thread(digest, entries, start, end, spare // len(gaps) - 16))
        return section("summary", within(sorted(parts, key=lambda part: part.first), budget)), bool(gaps)

    async def _trimmed(self, reason: Reason) -> History:
        return await self._summarised(reason, self.plan.tail_from, ())

    async def _by_provider(self, reason: Reason) -> History | None:
        """Claude's server-side compaction of all before the tail. `None` sends the caller on to our own."""
        history, tail_from = self.plan.history, self.plan.tail_from
        middle = History(history.cut, tuple(entry for entry in history.entries if entry.seq < tail_from))
        errand = Errand(self.session, "summary", self.payer, compact=True)
        try:
            answer = await self.sizing.model.complete(middle.prompt(), errand)
        except ModelError as error:
            log.warning("server-side compaction failed", error=str(error))
            return None
        text = redact(answer.text)
        # The block is signed, so one that holds a credential or is too long cannot be mended, only left out.
        shown = clip(text, self.plan.summary_tokens)
        checkpoint = answer.native if shown == answer.text else None
        return await self._assemble(reason, tail_from, section("summary", shown), False, checkpoint)

    async def _record(self, summary: Section | None, before: int) -> tuple[Section, ...]:
        anchors = await standing_anchors(self.runtime.db, self.session, before, self.plan.anchor_tokens)
        return tuple(filter(None, (summary, self.preamble.pins, section("anchors", anchors) if anchors else None)))

    async def _assemble(
        self, reason: Reason, tail_from: int, summary: Section | None, digested: bool, checkpoint: Native | None = None
    ) -> History:
        old = self.plan.history.cut
        cut = Cut(
            reason,
            dropped_skills=old.dropped_skills,
            checkpoint=checkpoint,
            digested=digested,
            undo_to=self.session.cut_id,
        )
        return self.plan.carry_out(tail_from, await self._record(summary, self.plan.tail_from), cut)
