"""How a command line names a session: by its number, its terminal name, or PLATFORM:CHAT[:THREAD]."""

import re
from typing import get_args

from gateway.domain.chat import Address
from gateway.domain.platform import Platform
from gateway.domain.problem import Problem
from gateway.domain.session import Session
from gateway.store import roster, sessions
from gateway.store.database import Database
from gateway.store.roster import Listed

_TERMINAL_NAME = re.compile(r"[\w.-]([\w .-]{0,62}[\w.-])?")

_NUMBER = re.compile(r"[0-9]{1,18}")
_PLATFORMS: dict[str, Platform] = {name: name for name in get_args(Platform)}


def check_terminal_name(name: str) -> None:
    if not _TERMINAL_NAME.fullmatch(name):
        raise Problem("A session's name has up to 64 letters, digits, spaces, dots, dashes and underscores.")


def name_of(address: Address) -> str:
    return ":".join(filter(None, (address.platform, address.chat, address.thread)))


def address_of(name: str) -> Address:
    first, colon, rest = name.partition(":")
    if colon and (platform := _PLATFORMS.get(first.casefold())):
        chat, _, thread = rest.partition(":")
        return Address(platform, chat, thread)
    return Address("terminal", name)


def is_number(name: str) -> bool:
    return bool(_NUMBER.fullmatch(name))


async def look_up(db: Database, name: str) -> Session | None:
    async with db.connect() as connection:
        if is_number(name):
            return await sessions.get(connection, int(name))
        return await sessions.find(connection, address_of(name))


async def find(db: Database, name: str) -> Listed:
    """A session that holds something."""
    if session := await look_up(db, name):
        async with db.connect() as connection:
            if listed := await roster.one(connection, session.id):
                return listed
    raise Problem(f"There is no session {name!r}. `pith sessions list` shows those that there are.")


def terminal_name(text: str) -> str:
    """The nearest name that `pith chat --session` takes."""
    return re.sub(r"[^\w .-]+", "-", text)[:64].strip() or "imported"
