"""The rules for pins, whichever way they come: /pin, the model's tool, or the summariser."""

from collections.abc import Sequence

from gateway.domain.chat import Rank, Speaker
from gateway.domain.cut import Section
from gateway.domain.problem import Problem
from gateway.domain.session import Session
from gateway.domain.summary import Pin
from gateway.store import pins
from gateway.store.database import Connection, Database
from workers.context import summary
from workers.context.markers import plain_name
from workers.context.redact import redact
from workers.context.tokens import count

MAX_CHARACTERS = 500
MAX_OF_A_MEMBER = 3


def line(pin: Pin) -> str:
    return f"{pin.author}{', for replies to them only' if pin.personal else ''}: {pin.text}"


async def in_force(db: Database, session: Session) -> Sequence[Pin]:
    async with db.connect() as connection:
        return await pins.in_force(connection, session.id)


def section(found: Sequence[Pin]) -> Section | None:
    return summary.section("pins", "\n".join(map(line, found))) if found else None


async def add(
    transaction: Connection, session: Session, speaker: Speaker, words: str, budget: int, source: int = 0
) -> None:
    """Raises `Problem` with the limit that the pin would pass. No pin ever pushes out another."""
    words = " ".join(words.split())
    if len(words) > MAX_CHARACTERS:
        raise Problem(f"A pin holds at most {MAX_CHARACTERS} characters, and that has {len(words)}.")
    if redact(words) != words:
        raise Problem("That looks like it holds a credential, and a pin is sent to the model with every message.")
    personal = session.address.shared and speaker.rank < Rank.MODERATOR
    pin = Pin(words, speaker.id, plain_name(speaker.name), personal, source)
    await pins.lock(transaction, session.id)
    others = await pins.in_force(transaction, session.id)
    if any((other.text, other.author_id) == (words, speaker.id) for other in others):
        return
    members = [other for other in others if other.personal]
    if personal and sum(other.author_id == speaker.id for other in members) >= MAX_OF_A_MEMBER:
        raise Problem(f"A member may have {MAX_OF_A_MEMBER} pins here. /unpin one first.")
    # Members together may fill half, so that they cannot crowd out the chat's own pins.
    if _size([*others, pin]) > budget or (personal and _size([*members, pin]) > budget // 2):
        raise Problem("There is no room for another pin. See /pins, and /unpin one first.")
    await pins.add(transaction, session.id, pin)


def _size(some: Sequence[Pin]) -> int:
    return count("\n".join(map(line, some)))


async def withdraw(db: Database, session: Session, speaker: Speaker, which: str) -> Pin:
    """`which` is a number from /pins, or words that only one pin has."""
    found = await in_force(db, session)
    numbered = {str(number): pin for number, pin in enumerate(found, start=1)}
    which = " ".join(which.split()).casefold()
    matches = [numbered[which]] if which in numbered else [pin for pin in found if which in pin.text.casefold()]
    if len(matches) != 1 or not which:
        raise Problem("Say which pin: its number in /pins, or words that only it has.")
    if matches[0].author_id != speaker.id and speaker.rank < Rank.MODERATOR:
        raise Problem("Only its author or a moderator can withdraw that pin.")
    async with db.connect() as connection:
        await pins.withdraw(connection, session.id, matches[0].id)
    return matches[0]
