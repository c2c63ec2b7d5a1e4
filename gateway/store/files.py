"""A session's own files: what was sent to the chat, and what the agent wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from gateway.store.database import Connection
from gateway.store.schema import Text, metadata, moment, owner, serial_id

RECEIVED = "received/"
"""Where attachments stand among a session's files."""

files = sa.Table(
    "files",
    metadata,
    serial_id(),
    owner("session"),
    sa.Column("path", Text, nullable=False),
    sa.Column("media_type", Text, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
    # Who sent it and in which message, so that erasing either reaches the file.
    sa.Column("author_id", Text, nullable=False),
    sa.Column("message_id", Text, nullable=False),
    moment("saved_at"),
    sa.UniqueConstraint("session_id", "path"),
)


@dataclass(frozen=True, slots=True)
class File:
    path: str
    media_type: str
    content: bytes


@dataclass(frozen=True, slots=True)
class FileInfo:
    id: int
    media_type: str
    size: int
    received: bool
    """Somebody sent it to the chat."""


async def save(
    connection: Connection, session_id: int, file: File, *, author_id: str = "", message_id: str = ""
) -> int:
    """Store a file, in place of any other at its path, and return its id."""
    values = {
        "media_type": file.media_type,
        "content": file.content,
        "author_id": author_id,
        "message_id": message_id,
        "saved_at": sa.func.now(),
    }
    new = insert(files).values(session_id=session_id, path=file.path, **values)
    upsert = new.on_conflict_do_update(
        index_elements=["session_id", "path"], set_={name: new.excluded[name] for name in values}
    )
    file_id: int = (await connection.execute(upsert.returning(files.c.id))).scalar_one()
    return file_id


async def get(connection: Connection, session_id: int, file_id: int) -> File | None:
    query = sa.select(files.c.path, files.c.media_type, files.c.content)
    found = await connection.execute(query.where(files.c.session_id == session_id, files.c.id == file_id))
    return next((File(*row) for row in found), None)


async def listing(connection: Connection, session_id: int) -> Mapping[str, FileInfo]:
    """A session's files by path, in order, without reading their content."""
    query = sa.select(
        files.c.path, files.c.id, files.c.media_type, sa.func.length(files.c.content), files.c.message_id != ""
    )
    found = await connection.execute(query.where(files.c.session_id == session_id).order_by(files.c.path))
    return {row.path: FileInfo(*row[1:]) for row in found}


async def at(connection: Connection, session_id: int, paths: Sequence[str]) -> Sequence[File]:
    query = sa.select(files.c.path, files.c.media_type, files.c.content).order_by(files.c.path)
    found = await connection.execute(query.where(files.c.session_id == session_id, files.c.path.in_(paths)))
    return [File(*row) for row in found]


async def delete(connection: Connection, session_id: int, path: str) -> None:
    await connection.execute(files.delete().where(files.c.session_id == session_id, files.c.path == path))
