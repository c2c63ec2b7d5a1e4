"""The one way in: every message, edit, command and button passes here, and is checked before anything else."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import structlog

from gateway import access, allowlists, attachments, pairing
from gateway.access import PAIR, Verdict
from gateway.answers import store_answer
from gateway.bookmarks import StoredBookmarks
from gateway.domain.chat import Address, Rank
from gateway.domain.command import Command
from gateway.domain.message import Message
from gateway.domain.platform import Platform
from gateway.domain.problem import Problem
from gateway.domain.reply import Reply
from gateway.ground import Ground
from gateway.limits import RateLimits
from gateway.patience import once_postgres_answers
from gateway.platforms.port import Arrival, NotNow
from gateway.store import bookmarks, chats, consent, dossier, grants, inbox, moves, outbox, pieces, sessions
from gateway.store.database import Connection
from gateway.store.dossier import Dossier
from gateway.store.grants import Grant
from gateway.strangers import Strangers

KEEPING_NOTICE = (
    "I keep this chat's messages, so that I know the conversation when you ask me something. "
    "Send `/privacy out` and I will keep only what you say to me."
)
_RANK_NEEDED = {Rank.MODERATOR: "this chat's moderators and the bot's admins", Rank.ADMIN: "the bot's admins"}
_MODERATES_SECONDS = 10

log = structlog.get_logger()


class Inbox:
    """One platform's `Intake`. A message in a known chat costs two statements."""

    def __init__(self, ground: Ground, platform: Platform, commands: Sequence[Command]) -> None:
        self._ground = ground
        self._db = ground.db
        self._platform: Platform = platform
        self._commands = {command.name: command for command in commands}
        self._lists = allowlists.lists_of(ground.config.settings, platform)
        self._limits = RateLimits(ground.config.settings.rate_limit)
        self._strangers = Strangers()
        self.bookmarks = StoredBookmarks(ground.db, platform)

    async def accept(self, arrival: Arrival) -> str | None:
        return await once_postgres_answers(lambda: self._accept(arrival))

    async def moved(self, old: Address, new: Address) -> None:
        if await once_postgres_answers(lambda: self._move(old, new)):
            for arrival in self._strangers.recall(new.chat):
                await self.accept(arrival)

    def turned_away(self, arrival: Arrival) -> bool:
        return arrival in self._strangers.recall(arrival.message.address.chat)

    async def _accept(self, arrival: Arrival) -> str | None:
        message = arrival.message
        deleted = message.event == "deleted"
        piece = message.id if deleted else message.quoted_id
        async with self._db.connect() as connection:
            known = await dossier.look_up(connection, message.address, message.speaker.id, arrival.key, piece)
        if whole := known.whole_id:
            message = replace(message, id=whole) if deleted else replace(message, quoted_id=whole)
        if known.moved_to:
            address = replace(message.address, chat=known.moved_to)
            return await self._accept(replace(arrival, message=replace(message, address=address)))
        if known.seen:
            self.bookmarks.mark(message, known.session_id)
            return None
        if deleted:
            if known.session_id is not None:
                await self._queue(replace(arrival, message=replace(message, addressed=False)), known.session_id)
            return None

        verdict = access.judge(self._lists, arrival, known)
        if message.event == "said" and message.command and message.command.name == PAIR.name:
            if verdict.rank is not Rank.ADMIN and not self._strangers.may_guess(arrival):
                return self._strangers.turn_away(arrival)
            return await pairing.pair(self._ground, arrival, message.command.argument, verdict.rank)
        if verdict.rank is Rank.STRANGER:
            self.bookmarks.mark(message, known.session_id)  # Or a back-fill would bring it in, once they are allowed.
            return self._strangers.turn_away(arrival)
        if (heard := self._as_heard(message, verdict, known)) is None:
            self.bookmarks.mark(message, known.session_id)
            return None

        arrival = replace(arrival, message=heard)
        session_id = await self._open_session(arrival, verdict, known)
        if heard.addressed:
            log.info("accepted", session=session_id, message=heard.id)
        if excess := self._limits.exceeded_by(arrival, verdict.rank):
            if excess.notice:
                await self._answer(arrival, session_id, excess.notice)
        elif heard.command:
            await self._command(arrival, session_id, self._commands.get(heard.command.name))
        else:
            await self._queue(arrival, session_id)
        self.bookmarks.mark(message, session_id)
        return None

    def _as_heard(self, message: Message, verdict: Verdict, known: Dossier) -> Message | None:
        """The message as the workers will see it, or `None` if it is not to be kept."""
        edited, chosen = message.event == "edited", known.preferences
        if edited and (known.session_id is None or message.command):
            return None
        command = message.command
        if command and not message.addressed and command.name not in self._commands:
            command = None  # It is for some other bot.
        addressed = message.addressed or command is not None
        if message.address.shared and not addressed:
            addressed = chosen.always_answer
            if known.opted_out or not (addressed or (verdict.whole_chat and chosen.keep_unaddressed)):
                return None
        speaker = replace(message.speaker, rank=verdict.rank)
        return replace(message, speaker=speaker, command=command, addressed=addressed and not edited)

    async def _open_session(self, arrival: Arrival, verdict: Verdict, known: Dossier) -> int:
        """The session's id. The first time, it is made and its chat is told what is kept."""
        address, session_id, chat_id = arrival.message.address, known.session_id, known.chat_id
        if session_id is None or chat_id is None or not known.bookmarked:
            async with self._db.connect() as connection:
                session = await sessions.ensure(connection, address, arrival.title)
                session_id, chat_id = session.id, session.chat.id
                # Without a first bookmark, a back-fill would not know of the session at all.
                await bookmarks.put(connection, {session_id: _just_before(arrival)})
        elif arrival.title and arrival.title != known.title and not address.thread:
            async with self._db.connect() as connection:
                await chats.ensure(connection, address, arrival.title)

        keeps = known.preferences.keep_unaddressed or known.preferences.always_answer
        if address.shared and verdict.whole_chat and keeps and not known.told:
            async with self._db.transaction() as transaction:
                if await consent.mark_told(transaction, chat_id):
                    await outbox.add(transaction, session_id, Reply(KEEPING_NOTICE))
            await self._ground.signals.reply_waits(self._platform)
        return session_id

    async def _queue(self, arrival: Arrival, session_id: int) -> None:
        fetched = await attachments.fetch_all(arrival)
        async with self._db.transaction() if fetched else self._db.connect() as connection:
            if arrival.pieces:
                await pieces.add(connection, session_id, arrival.message.id, arrival.pieces)
            message = await attachments.save_all(connection, session_id, arrival.message, fetched)
            await inbox.add(connection, session_id, arrival.key, message, "waiting")
        # The rest waits for the sweeper, at most a second, and is then taken in together.
        if message.addressed or message.event == "deleted":
            await self._ground.queues.wake("hygiene", session_id)

    async def _command(self, arrival: Arrival, session_id: int, command: Command | None) -> None:
        if command is None:
            return await self._answer(arrival, session_id, "I have no such command. /help lists mine.")
        speaker = replace(arrival.message.speaker, rank=await _rank_for(command, arrival))
        if speaker.rank < command.rank:
            return await self._answer(arrival, session_id, f"/{command.name} is for {_RANK_NEEDED[command.rank]}.")

        fetched = await attachments.fetch_all(arrival)
        async with self._db.transaction() as transaction:
            message = replace(arrival.message, speaker=speaker)
            message = await attachments.save_all(transaction, session_id, message, fetched)
            state: inbox.State = "waiting" if command.in_order else "instant"
            if (row_id := await inbox.add(transaction, session_id, arrival.key, message, state)) is None:
                return None
            stopped = command.interrupts and await _stop_turn(transaction, session_id, message)
        if stopped:
            await self._ground.signals.stop_requested()
        if command.in_order:
            return await self._ground.queues.wake("hygiene", session_id)
        return await self._ground.queues.wake("command", row_id)

    async def _answer(self, arrival: Arrival, session_id: int, text: str) -> None:
        async with self._db.transaction() as transaction:
            await store_answer(transaction, arrival, session_id, text)
        await self._ground.signals.reply_waits(self._platform)

    async def _move(self, old: Address, new: Address) -> bool:
        async with self._db.transaction() as transaction:
            known = await dossier.look_up(transaction, old)
            if known.chat_id is None and not access.chat_is_allowed(self._lists, old.chat, known):
                return False
            if not await moves.record(transaction, self._platform, old.chat, new.chat):
                return False
            if known.chat_level and await grants.level(transaction, self._platform, new.chat) is None:
                await grants.put(transaction, Grant(self._platform, new.chat, known.chat_level))
        return True


def _just_before(arrival: Arrival) -> str:
    """A bookmark from which a back-fill brings this message again, since it has yet to be stored."""
    first = arrival.pieces[0] if arrival.pieces else arrival.message.id
    return str(int(first) - 1) if first.isdecimal() else first


async def _rank_for(command: Command, arrival: Arrival) -> Rank:
    """Ask the platform about a member, unless being a moderator would change nothing."""
    rank = arrival.message.speaker.rank
    if rank is not Rank.MEMBER or command.rank is Rank.ADMIN or arrival.moderates is None:
        return rank
    try:
        async with asyncio.timeout(_MODERATES_SECONDS):
            return Rank.MODERATOR if await arrival.moderates() else rank
    except (TimeoutError, NotNow, Problem):
        return rank


async def _stop_turn(transaction: Connection, session_id: int, message: Message) -> bool:
    session = await sessions.get(transaction, session_id)
    if not (session and session.turn and session.turn.yields_to(message.speaker)):
        return False
    return await sessions.request_stop(transaction, session_id)
