"""The operator's documents and where they come from, and the shelves of a session's own files."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, insert

from gateway.store.database import Connection
from gateway.store.files import files
from gateway.store.index import shelves
from gateway.store.schema import Text, metadata

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    sa.Column("path", Text, nullable=False, unique=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("digest", Text, nullable=False),
    sa.Column("extent", Text, nullable=False),
)

# The files and folders that were added, and those inside them that were then removed.
document_sources = sa.Table(
    "document_sources",
    metadata,
    sa.Column("path", Text, primary_key=True),
    sa.Column("included", sa.Boolean, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Document:
    path: str
    name: str
    """What the model is told: the path from the folder that was added."""
    digest: str
    extent: str


@dataclass(frozen=True, slots=True)
class Shelf:
    id: int
    size: int
    file: str = ""
    """The path of its file, unless it holds the operator's documents."""


_is_library = sa.and_(shelves.c.session_id.is_(None), shelves.c.file_id.is_(None))


async def reserve(connection: Connection, count: int) -> Shelf:
    """Set aside so many numbers at the end of the operator's shelf. The result's size is the first of them."""
    await connection.execute(insert(shelves).values(size=0).on_conflict_do_nothing())
    grown = shelves.update().where(_is_library).values(size=shelves.c.size + count)
    return Shelf(*(await connection.execute(grown.returning(shelves.c.id, shelves.c.size - count))).one())


async def lock_library(transaction: Connection) -> int | None:
    locked = sa.select(shelves.c.id).where(_is_library).with_for_update(key_share=True)
    shelf: int | None = await transaction.scalar(locked)
    return shelf


async def next_id(connection: Connection) -> int:
    taken = sa.select(sa.func.nextval(sa.func.pg_get_serial_sequence("documents", "id")))
    document_id: int = (await connection.execute(taken)).scalar_one()
    return document_id


async def save(transaction: Connection, document_id: int, document: Document) -> None:
    await transaction.execute(documents.insert().values(id=document_id, **asdict(document)))


async def delete(transaction: Connection, paths: Collection[str]) -> list[int]:
    listed = documents.c.path == sa.any_(sa.literal(list(paths), ARRAY(sa.Text)))
    return list(await transaction.scalars(documents.delete().where(listed).returning(documents.c.id)))


async def every(connection: Connection) -> list[Document]:
    columns = (documents.c.path, documents.c.name, documents.c.digest, documents.c.extent)
    return [Document(*row) for row in await connection.execute(sa.select(*columns).order_by(documents.c.path))]


async def names(connection: Connection, ids: Collection[int]) -> dict[int, str]:
    rows = await connection.execute(sa.select(documents.c.id, documents.c.name).where(documents.c.id.in_(ids)))
    return {row.id: row.name for row in rows}


async def sources(connection: Connection) -> dict[str, bool]:
    return {row.path: row.included for row in await connection.execute(document_sources.select())}


async def set_sources(transaction: Connection, included: Mapping[str, bool]) -> None:
    await transaction.execute(document_sources.delete())
    if rows := [{"path": path, "included": flag} for path, flag in included.items()]:
        await transaction.execute(insert(document_sources).on_conflict_do_nothing(), rows)


async def shelve_file(transaction: Connection, file_id: int, sha256: bytes, size: int) -> int | None:
    """A new, empty shelf in place of a file's former one, unless the file has been deleted or rewritten."""
    unchanged = sa.select(files.c.saved_at).where(files.c.id == file_id, sa.func.sha256(files.c.content) == sha256)
    if (saved_at := await transaction.scalar(unchanged.with_for_update())) is None:
        return None
    await transaction.execute(shelves.delete().where(shelves.c.file_id == file_id))
    new = shelves.insert().values(file_id=file_id, file_saved_at=saved_at, size=size).returning(shelves.c.id)
    shelf: int = (await transaction.execute(new)).scalar_one()
    return shelf


_unshelved = (
    sa.select(files.c.id)
    .outerjoin_from(files, shelves)
    .where(
        files.c.session_id == sa.bindparam("session"),
        shelves.c.file_saved_at.is_distinct_from(files.c.saved_at),
        ~files.c.media_type.regexp_match("^(image|audio|video)/"),
    )
)


async def unshelved_files(connection: Connection, session_id: int) -> Sequence[int]:
    return (await connection.scalars(_unshelved, {"session": session_id})).all()


_of_files = (
    sa.select(shelves.c.id, shelves.c.size, files.c.path)
    .join_from(shelves, files)
    .where(files.c.session_id == sa.bindparam("session"), shelves.c.size > 0)
)
_with_library = _of_files.union_all(sa.select(shelves.c.id, shelves.c.size, sa.literal("")).where(_is_library))


async def open_to(connection: Connection, session_id: int, library: bool) -> list[Shelf]:
    rows = await connection.execute(_with_library if library else _of_files, {"session": session_id})
    return [Shelf(*row) for row in rows]
