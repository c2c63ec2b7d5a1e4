"""The agent worker: one turn, from a request in the transcript to a reply in the outbox."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import structlog

from gateway.domain.problem import Problem
from gateway.domain.session import Measure
from workers import admission, briefing, failures, step, upkeep
from workers.context import economy
from workers.context.pairing import is_well_formed
from workers.context.steps import reason_to_pause, unvouched
from workers.context.view import History
from workers.ending import close_calls, end_turn
from workers.keeper import Stopped
from workers.lease import Lease, under_lease
from workers.models.errand import Errand
from workers.models.protocol import Completion, Overflow
from workers.models.wires.errors import Refused
from workers.preamble import preamble_of
from workers.progress import Progress, showing_progress
from workers.runtime import Runtime
from workers.sizing import Sizing, sizing_of
from workers.tools.tool import Scope

_SQUEEZES = (1, 0.5, 0.25, 0.1)
"""After each overflow in a row, the share of its size that a session is treated as having room for."""

log = structlog.get_logger()


async def run(runtime: Runtime, session_id: int) -> None:
    await under_lease(runtime, session_id, "agent", attend)


async def attend(lease: Lease) -> None:
    if failures.is_hopeless(lease.session):
        await failures.set_aside(lease)
        return
    structlog.contextvars.bind_contextvars(message=lease.turn.request.id)
    async with showing_progress(lease) as progress:
        await Agent(lease, progress).take()


class Agent:
    def __init__(self, lease: Lease, progress: Progress) -> None:
        self.lease, self.runtime, self.progress = lease, lease.runtime, progress
        self.said_before = lease.session.said_tokens
        self.clock = time.monotonic()

    async def take(self) -> None:
        lease = self.lease
        try:
            await self.work()
        except Stopped:
            end_turn(lease, "Stopped.", (await lease.history()).entries)
        except Problem as problem:
            log.warning("turn ended early", cause=str(problem))
            end_turn(lease, str(problem), (await lease.history()).entries)
        await self._commit(keep=False)
        log.info("answered")

    async def work(self) -> None:
        """The tool loop, up to a staged reply. Raises whatever ends it early."""
        lease = self.lease
        entries = (await lease.history()).entries
        if admission.is_late(entries[-1].at):  # Pith may have been away since the request was let in
            lease.set_turn(replace(lease.turn, late=True))
        close_calls(lease, entries)
        while True:
            entries = (await lease.history()).entries
            if reason := reason_to_pause(lease.turn, entries, self.runtime.config.settings.max_turns):
                return end_turn(lease, f'I stopped {reason}. Say "continue" to go on.', entries, paused=True)
            await self._prepare()
            completion = await self._ask_sparing_the_refused()
            if not completion.calls:
                return await self._answer(completion)
            await self._act(completion)

    async def _prepare(self) -> None:
        """Let the requester's further messages in, keep the view within its limits, and brief the model."""
        lease = self.lease
        sizing = await self._sizing()
        if lease.session.pending and lease.turn.steps:
            waiting = await admission.waiting(lease)
            if letters := admission.joining(waiting, lease.turn.request.speaker.id, sizing.page_limits):
                await admission.admit(lease, letters, sizing.page_limits)
                await lease.commit()
        if (await lease.history()).entries[-1].role != "user":
            await self._keep_size()
            return
        preamble = await preamble_of(self.runtime, lease.session, sizing.model.window)
        await upkeep.repair(lease)
        await briefing.refresh_prefix(lease, sizing, preamble)
        await self._keep_size()
        await briefing.add_riders(lease, sizing, preamble)

    async def _keep_size(self) -> None:
        sizing = await self._sizing()
        size = sizing.gauge.size((await self.lease.history()).tokens)
        if size >= sizing.limits.hard_line:
            await self._commit()  # the summariser reads the stored transcript
            await upkeep.at_hard_line(self.lease, sizing, "trigger")
        elif size >= sizing.limits.due_at:
            await upkeep.at_trigger(self.lease, sizing)
        elif not self.lease.turn.steps:
            await upkeep.where_it_pays(self.lease, sizing)

    async def _ask_sparing_the_refused(self) -> Completion:
        """A message that trips the provider's filter must not fail every turn after it."""
        try:
            return await self._ask()
        except Refused:
            history, measure = await self.lease.history(), self.lease.session.measure
            if not (suspects := unvouched(history, measure.seq if measure else 0, self.lease.turn.seq)):
                raise
        self.lease.show(history.recut(replace(history.cut, reason="prefix", withheld=history.cut.withheld | suspects)))
        try:
            return await self._ask()
        except Refused:  # so the fault is not theirs
            history = await self.lease.history()
            self.lease.show(history.recut(replace(history.cut, withheld=history.cut.withheld - suspects)))
            raise

    async def _ask(self) -> Completion:
        """Ask the model. If the provider says that the prompt is too large, believe it, compact and ask again."""
        for squeeze in _SQUEEZES:
            try:
                return await self._ask_once()
            except Overflow as overflow:
                history = await self.lease.history()
                if overflow.prompt_tokens:
                    self._measured(await self._sizing(), history, overflow.prompt_tokens, 0)
                sizing = await self._sizing()
                room = min(1, sizing.gauge.size(history.tokens) / sizing.limits.window)
                await self._commit()
                await upkeep.at_hard_line(self.lease, sizing, "overflow", room * squeeze)
        return await self._ask_once()

    async def _ask_once(self) -> Completion:
        lease = self.lease
        sizing, history = await self._sizing(), await lease.history()
        prompt = history.prompt()
        assert is_well_formed(prompt), "a call is parted from its result"
        errand = Errand(lease.session, "reply", lease.turn.request.speaker)
        sized = replace(prompt, tokens=sizing.gauge.size(prompt.tokens))
        async with lease.interruptible():
            completion = await sizing.model.complete(sized, errand, self.progress.writing)
        usage = completion.usage
        self._measured(sizing, history, usage.input if usage else 0, usage.cache_read if usage else 0)
        lease.set_turn(replace(lease.turn, spent_tokens=lease.turn.spent_tokens + completion.fresh_tokens))
        return completion

    def _measured(self, sizing: Sizing, history: History, reported: int, cached: int) -> None:
        session = self.lease.session
        measure = Measure(
            sizing.model.name, session.cut_id, history.tokens, reported, cached, datetime.now(UTC), session.last_seq
        )
        measure = economy.with_rent(measure, session.measure, sizing.cache_prices)
        self.lease.session = replace(session, measure=measure)

    async def _answer(self, completion: Completion) -> None:
        lease = self.lease
        if completion.stop == "length":
            lease.set_turn(replace(lease.turn, notes=(*lease.turn.notes, "Cut off at the model's output limit.")))
        end_turn(lease, completion.text.strip(), (await lease.history()).entries, completion.native)

    async def _act(self, completion: Completion) -> None:
        lease, toolbox = self.lease, self.runtime.toolbox
        history = await lease.history()
        entry, vetted = step.record(completion, lease.next_seq, lease.turn.seq, history)
        now = time.monotonic()
        lease.set_turn(replace(lease.turn, steps=lease.turn.steps + 1, seconds=lease.turn.seconds + now - self.clock))
        self.clock = now
        lease.append(entry)
        await self._commit()  # before any of them runs, so that none runs twice

        self.progress.working(f"Step {lease.turn.steps}: " + ", ".join(dict.fromkeys(map(toolbox.label, entry.calls))))
        page = (await self._sizing()).page_limits.result_page(len(vetted))
        scope = Scope(self.runtime, lease.session, lease.turn.request.speaker, history.cut.prefix.tools, page)
        async with step.running(scope, vetted, late=lease.turn.late) as tasks:
            for each, task in zip(vetted, tasks, strict=True):
                async with lease.interruptible():
                    result = await task
                lease.append(await step.entry_of(result, each, lease.next_seq, entry.turn, await lease.history(), page))
                await self._commit()

    async def _sizing(self) -> Sizing:
        return await sizing_of(self.runtime, self.lease.session)

    async def _commit(self, *, keep: bool = True) -> None:
        await self.lease.commit(keep=keep)
        session = self.lease.session
        await upkeep.invite_compactor(self.runtime, session, self.said_before, await self._sizing())
        self.said_before = session.said_tokens
