"""Writing summaries with the auxiliary model: spans from the originals, roll-ups and states from those."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog

from gateway.domain.chat import Speaker
from gateway.domain.entry import Entry
from gateway.domain.problem import Problem
from gateway.domain.prompt import Prompt, UserMessage
from gateway.domain.session import Session
from gateway.domain.summary import Kind, Summary
from gateway.store import pins as pin_store
from gateway.store import summaries
from gateway.store.database import DATABASE_DOWN, Connection
from workers import histories, pins
from workers.context import spans
from workers.context.plan import Plan
from workers.context.prompts import prompt
from workers.context.redact import redact
from workers.context.summary import Notes, joined, read_notes, script, weight
from workers.context.tokens import MESSAGE_TOKENS, clip, count, fitting
from workers.lengthy import off_the_loop_if_long
from workers.memory import remember
from workers.models.errand import Errand
from workers.models.model import Model
from workers.models.protocol import ModelError, Overflow
from workers.runtime import Runtime

LARGEST_PIECE = 60_000
"""Tokens. Whatever its window, a model that reads more at once leaves more out."""

_LONGEST_CALL = 600  # seconds
_LEAST_SUMMARY = 120
_THINKING_ROOM = 2000
_WORDS_PER_TOKEN = 0.5  # low, since other scripts and identifiers cost more than English

log = structlog.get_logger()


@dataclass(frozen=True)
class Summariser:
    runtime: Runtime
    session: Session
    plan: Plan
    model: Model
    background: bool
    focus: str
    payer: Speaker | None

    async def cover(self, *, states: bool = True) -> Sequence[Summary]:
        async with self.runtime.db.connect() as connection:
            return await summaries.cover(connection, self.session, states=states)

    async def write_spans(self, gaps: Sequence[tuple[int, int]]) -> None:
        """Summarise these stretches in parallel pieces. One that fails, or that another worker has, is left."""
        stretches = [(gap, await histories.read(self.runtime.db, self.session.id, *gap)) for gap in gaps]
        total = sum(entry.tokens for _, entries in stretches for entry in entries)
        # As few rounds as the endpoint allows, in pieces no smaller than a prepared span.
        size = min(max(self.plan.span_tokens * 2, total // self.model.concurrency + 1), self._readable)
        work: list[tuple[Summary, list[Entry]]] = []
        for (first, last), entries in stretches:
            pieces = spans.pieces(entries, size) or [[]]
            starts = [first, *(piece[0].seq for piece in pieces[1:]), last + 1]
            work += [(Summary(starts[n], starts[n + 1] - 1), piece) for n, piece in enumerate(pieces)]
        await self._in_parallel(self._span(span, entries, total) for span, entries in work)

    def _span(self, span: Summary, entries: list[Entry], of_all: int) -> Callable[[], Awaitable[object]]:
        tokens = sum(entry.tokens for entry in entries)
        # Pieces written together share one budget, so that they can stand side by side with no second round.
        share = int(self.plan.summary_tokens * 0.7) * tokens // max(of_all, 1)
        budget = max(min(share, tokens // (12 if self.background else 5)), self._least)

        async def write() -> Notes:
            return await self._notes("span", await asyncio.to_thread(script, entries), budget, entries)

        return lambda: self._store(span, tokens, write)

    async def roll_up(self) -> None:
        while groups := list(spans.roll_ups(await self.cover(states=False))):
            merges = [self._merge(group, "roll-up", max(part.tokens for part in group) * 2) for group in groups]
            if not any(await self._in_parallel(merges)):
                return

    async def restate(self) -> bool:
        """Write the task state afresh from the tree's roots: one for each stretch that has no gap."""
        runs = spans.runs(await self.cover(states=False))
        stated = {(part.first, part.last) for part in await self.cover() if part.kind == "state" and not self.focus}
        total = sum(map(weight, runs)) or 1
        # Half the budget, so that several more spans can stand after it before it is written again.
        budgets = [self.plan.summary_tokens // 2 * weight(run) // total for run in runs]
        merges = [
            self._merge(run, "state", budget)
            for run, budget in zip(runs, budgets, strict=True)
            if (run[0].first, run[-1].last) not in stated
        ]
        return any(await self._in_parallel(merges))

    def _merge(self, parts: list[Summary], kind: Kind, budget: int) -> Callable[[], Awaitable[bool]]:
        merged = Summary(parts[0].first, parts[-1].last, kind, max(part.level for part in parts) + 1)
        budget = max(min(budget, self.plan.summary_tokens // 2), self._least)
        return lambda: self._store(merged, 0, lambda: self._notes("merge", joined(parts), budget, ()))

    @property
    def _least(self) -> int:
        return min(_LEAST_SUMMARY, max(self.plan.summary_tokens // 2, 30))

    @property
    def _readable(self) -> int:
        """What one call may be given, with room for the instructions, the answer and another tokenizer."""
        return min(max(self.model.window // 2 - 300, 200), LARGEST_PIECE)

    async def _in_parallel(self, work: Iterable[Callable[[], Awaitable[object]]]) -> list[object]:
        # Each piece is claimed only as its call starts, so another worker can take those that still wait.
        slots = asyncio.Semaphore(self.model.concurrency)

        async def run(piece: Callable[[], Awaitable[object]]) -> object:
            async with slots:
                return not (self.background and await self._failing()) and await piece()

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(run(piece)) for piece in work]
        return [task.result() for task in tasks]

    async def _failing(self) -> bool:
        """One span may fail for its content. With two, it is the summariser, and the rest can wait for their pause."""
        return sum(part.status == "failed" for part in await self.cover(states=False)) >= 2

    async def _store(self, summary: Summary, source_tokens: int, write: Callable[[], Awaitable[Notes]]) -> bool:
        db = self.runtime.db
        async with db.transaction() as transaction:
            claim = await summaries.claim(transaction, self.session, summary, source_tokens)
        if claim is None:
            return False
        renewing = asyncio.create_task(self._renew(claim))
        try:
            async with asyncio.timeout(_LONGEST_CALL):
                notes = await write()
        except (ModelError, TimeoutError) as error:
            log.warning("summary failed", first=summary.first, last=summary.last, error=str(error) or "timed out")
            async with db.connect() as connection:
                await summaries.fail(connection, claim)
            return False
        except asyncio.CancelledError:
            async with db.connect() as connection:
                await summaries.abandon(connection, claim)
            raise
        finally:
            renewing.cancel()
        written = replace(summary, text=notes.summary, tokens=count(notes.summary))
        async with db.transaction() as transaction:
            if stored := await summaries.fulfil(transaction, self.session, claim, written):
                await self._keep(transaction, notes)
        return stored

    async def _renew(self, claim: int) -> None:
        while True:
            await asyncio.sleep(summaries.CLAIM_TERM.total_seconds() / 3)
            with suppress(*DATABASE_DOWN):
                async with self.runtime.db.connect() as connection:
                    await summaries.renew(connection, claim)

    async def _keep(self, transaction: Connection, notes: Notes) -> None:
        session = self.session
        for entry, words in notes.instructions:
            if not await pin_store.ever_pinned(transaction, session.id, words, entry.seq):
                with suppress(Problem):  # past a limit; the summary still tells of it
                    author = Speaker(entry.author_id, entry.author)
                    await pins.add(transaction, session, author, words, self.plan.pin_tokens, entry.seq)
        for entry, fact in notes.facts:
            await remember(transaction, session, fact, entry)

    async def _notes(self, task: str, source: str, budget: int, entries: Sequence[Entry]) -> Notes:
        tokens = await off_the_loop_if_long(source, lambda: count(source))
        if tokens <= min(budget, _LEAST_SUMMARY):
            return Notes(source, (), ())
        notes = read_notes(await self._ask(task, source, budget, self._readable * 5 // 4), entries)
        if not notes.summary or count(notes.summary) >= tokens:
            raise ModelError("The summary was empty, or no shorter than what it summarised.")
        return notes

    async def _ask(self, task: str, source: str, budget: int, most: int) -> str:
        """One call, or one for each half of a text that is more than the model can read."""
        tokens = await off_the_loop_if_long(source, lambda: count(source))
        if tokens <= most:
            try:
                return await self._call(task, source, tokens, budget)
            except Overflow:
                if tokens < 200:
                    raise
        middle = fitting(source, tokens // 2)
        middle = source.rfind("\n", middle * 3 // 4, middle) + 1 or middle
        halves = (self._ask(task, half, max(budget // 2, 30), most) for half in (source[:middle], source[middle:]))
        answers = await asyncio.gather(*halves, return_exceptions=True)
        if failure := next((answer for answer in answers if isinstance(answer, BaseException)), None):
            raise failure
        return "\n".join(map(str, answers))

    async def _call(self, task: str, source: str, tokens: int, budget: int) -> str:
        budget = min(budget, self.model.window // 8)
        system = prompt(task, sections=prompt("sections", words=int(budget * _WORDS_PER_TOKEN)))
        if self.focus:
            system += "\n" + prompt("focus", focus=clip(redact(self.focus), 200))
        size = count(system) + tokens + 2 * MESSAGE_TOKENS
        room = min(budget + _THINKING_ROOM, self.model.window // 6)
        errand = Errand(self.session, "summary", self.payer, max_tokens=room, background=self.background)
        answer = await self.model.complete(Prompt(system, (UserMessage(source),), tokens=size), errand)
        if answer.stop != "done":
            raise ModelError("The summary was cut off or refused.")
        return answer.text
