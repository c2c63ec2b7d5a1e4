"""Finding the commands, and running one so that it is answered exactly once."""

import importlib
import pkgutil
from collections.abc import Awaitable, Mapping
from dataclasses import replace
from functools import cache

import structlog

from gateway.domain.command import Command
from gateway.domain.message import Message
from gateway.domain.problem import Problem
from gateway.domain.reply import Reply
from gateway.store import inbox, outbox, sessions
from gateway.store.database import is_outage
from gateway.store.inbox import Letter
from workers.commands.handler import Answer, Call, Handler, InOrder, Instant
from workers.keeper import LeaseLost
from workers.lease import Lease
from workers.runtime import Runtime

log = structlog.get_logger()


@cache
def handlers() -> Mapping[str, Handler]:
    package = importlib.import_module("workers.commands")
    found: list[Handler] = []
    for info in pkgutil.iter_modules(package.__path__, "workers.commands."):
        names = vars(importlib.import_module(info.name))
        found += [names["HANDLER"]] if "HANDLER" in names else names.get("HANDLERS", ())
    return {handler.command.name: handler for handler in sorted(found, key=lambda handler: handler.command.name)}


def table() -> list[Command]:
    """What the gateway is told of the handlers."""
    return [replace(handler.command, in_order=isinstance(handler, InOrder)) for handler in handlers().values()]


async def run_instant(runtime: Runtime, letter_id: int) -> None:
    async with runtime.db.connect() as connection:
        letter = await inbox.instant(connection, letter_id)
        session = letter and await sessions.get(connection, letter.session_id)
    if not letter or not session:
        return
    handler = _handler_of(letter.message)
    work = handler.run(Call(runtime, session, letter.message)) if isinstance(handler, Instant) else None
    reply, _ = await _outcome(letter.message, handler, work)
    async with runtime.db.transaction() as transaction:
        if await inbox.finish(transaction, [letter_id]) and reply:
            await outbox.add(transaction, session.id, reply)
    await runtime.signals.reply_waits(session.address.platform)


async def run_in_order(lease: Lease, letter: Letter) -> None:
    handler = _handler_of(letter.message)
    call = Call(lease.runtime, lease.session, letter.message)
    reply, succeeded = await _outcome(
        letter.message, handler, handler.run(call, lease) if isinstance(handler, InOrder) else None
    )
    if not succeeded:
        lease.discard()
    lease.take([letter])
    if reply:
        lease.reply(reply)


def _handler_of(message: Message) -> Handler | None:
    assert message.command
    return handlers().get(message.command.name)


async def _outcome(
    message: Message, handler: Handler | None, work: Awaitable[Answer | None] | None
) -> tuple[Reply | None, bool]:
    """The reply, and whether the command went through."""
    answer: Answer | None
    log.info("command", command=handler and handler.command.name, message=message.id)
    try:
        if work is None:  # stored by a gateway of another version
            raise Problem("I do not know that command. See /help.")
        answer, succeeded = await work, True
    except Problem as problem:
        answer, succeeded = str(problem), False
    except Exception as error:
        if isinstance(error, LeaseLost) or is_outage(error):
            raise
        log.exception("command failed")
        answer, succeeded = "That command failed. The cause is in Pith's log.", False
    if answer is None:
        return None, succeeded
    reply = Reply(answer) if isinstance(answer, str) else answer
    personal = reply.personal or bool(handler and handler.command.personal)
    return replace(reply, answers=message.id, ticket=message.ticket, personal=personal), succeeded
