"""Seeing, retrying and dropping what was set aside. A message goes by its number, and a reply by r and its number."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from gateway import access, allowlists
from gateway.domain.chat import Rank
from gateway.domain.message import Message
from gateway.domain.problem import Problem
from gateway.ground import Ground
from gateway.platforms.port import Arrival
from gateway.store import aside, dossier, inbox
from gateway.store.aside import Unanswered, Undelivered
from gateway.store.database import Connection, Database
from pith.printing import local, one_line, print_table
from pith.sessions.names import name_of
from workers.context.redact import redact

Item = Unanswered | Undelivered

_TAKEN = "Somebody else has just dealt with one of these, so nothing has changed."


def id_of(item: Item) -> str:
    return f"r{item.id}" if isinstance(item, Undelivered) else str(item.id)


async def everything(db: Database) -> Sequence[Item]:
    async with db.connect() as connection:
        return [*await aside.messages(connection), *await aside.replies(connection)]


def chosen(items: Sequence[Item], ids: Sequence[str]) -> Sequence[Item]:
    by_id = {id_of(item): item for item in items}
    wanted = dict.fromkeys(given.strip().casefold() for given in ids)
    if unknown := [given for given in wanted if given not in by_id]:
        raise Problem(f"Nothing is set aside as {unknown[0]!r}, so nothing has changed. See `pith inbox list`.")
    return [by_id[given] for given in wanted]


async def retry(ground: Ground, items: Sequence[Item]) -> None:
    """Each goes to the back of its chat's inbox as if it had just been sent, so it is not taken for a late one."""
    letters = sorted((item for item in items if isinstance(item, Unanswered)), key=lambda item: item.id)
    if len(letters) < len(items):
        raise Problem("An undelivered reply cannot be sent again. Its words are in `pith sessions show`.")
    async with ground.db.transaction() as transaction:
        if not await inbox.finish(transaction, [letter.id for letter in letters]):
            raise Problem(_TAKEN)
        for letter in letters:
            await _check_rights(ground, transaction, letter)
            message = letter.message
            fresh = replace(message, sent_at=datetime.now(UTC)) if message.addressed else message
            await inbox.add(transaction, letter.session.id, f"retry:{letter.id}", fresh, "waiting")
    await ground.queues.wake("hygiene", *{letter.session.id for letter in letters})


async def _check_rights(ground: Ground, connection: Connection, letter: Unanswered) -> None:
    """A message carries the rank that its sender had on arrival, which may have been taken away since."""
    message, settings = replace(letter.message, address=letter.session.address), ground.config.settings
    if message.event == "deleted":
        return
    known = await dossier.look_up(connection, message.address, message.speaker.id)
    lists = allowlists.lists_of(settings, message.address.platform)
    # Only the platform knows who holds a role today.
    rank = access.judge(lists, Arrival(message, "", roles=allowlists.roles_in(lists)), known).rank
    if rank is Rank.STRANGER or rank < message.speaker.rank == Rank.ADMIN:
        raise Problem(f"The sender of {letter.id} has lost their rights since, so nothing has changed. Drop it first.")


async def drop(db: Database, items: Sequence[Item]) -> None:
    async with db.transaction() as transaction:
        if not await inbox.finish(transaction, [item.id for item in items if isinstance(item, Unanswered)]):
            raise Problem(_TAKEN)
        await aside.drop_replies(transaction, [item.id for item in items if isinstance(item, Undelivered)])


def _words(message: Message) -> str:
    typed = str(message.command) if message.command else message.text
    event = "" if message.event == "said" else f"[{message.event}]"
    files = (f"[{attachment.name or attachment.kind}]" for attachment in message.attachments)
    return redact(" ".join(filter(None, [event, *files, typed])))


def as_json(items: Sequence[Item]) -> dict[str, object]:
    def where(item: Item) -> dict[str, object]:
        session = item.session
        return {"id": id_of(item), "session": session.id, "name": name_of(session.address), "at": item.at.isoformat()}

    return {
        "messages": [
            where(item) | {"author": item.message.speaker.name, "text": _words(item.message)}
            for item in items
            if isinstance(item, Unanswered)
        ],
        "replies": [where(item) | {"problem": redact(item.problem)} for item in items if isinstance(item, Undelivered)],
    }


def show(items: Sequence[Item], timezone: str) -> None:
    def row(item: Item) -> Sequence[str]:
        if isinstance(item, Unanswered):
            what = f"{one_line(item.message.speaker.name, 30)}: {one_line(_words(item.message), 80)}"
        else:
            what = f"Reply not delivered: {redact(item.problem)}"
        return id_of(item), name_of(item.session.address), local(item.at, timezone), what

    if items:
        print_table(("Id", "Session", "When", "What"), map(row, items), numbers=("Id",))
    else:
        print("Nothing is set aside.")
