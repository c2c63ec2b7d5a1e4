"""The tools that each MCP server last listed, so that every process offers the same ones, connected or not."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import aggregate_order_by, insert

from gateway.domain.prompt import ToolSpec
from gateway.store.database import Connection
from gateway.store.schema import Stored, Text, metadata


@dataclass(frozen=True, slots=True)
class Listed:
    spec: ToolSpec
    """Under the name that its server knows it by."""
    read_only: bool
    tokens: int


@dataclass(frozen=True, slots=True)
class Listing:
    tools: tuple[Listed, ...] = ()


mcp_listings = sa.Table(
    "mcp_listings",
    metadata,
    sa.Column("server", Text, primary_key=True),
    sa.Column("digest", Text, nullable=False),
    sa.Column("listing", Stored(Listing), nullable=False),
)

_digests = sa.func.string_agg(mcp_listings.c.digest, aggregate_order_by(sa.literal_column("''"), mcp_listings.c.server))
VERSION = sa.select(sa.func.coalesce(_digests, sa.literal_column("''"))).scalar_subquery()
"""Changes whenever any listing does."""


async def save(connection: Connection, server: str, listing: Listing) -> None:
    values = {"digest": hashlib.blake2b(repr(listing).encode(), digest_size=8).hexdigest(), "listing": listing}
    new = insert(mcp_listings).values(server=server, **values)
    await connection.execute(
        new.on_conflict_do_update(index_elements=["server"], set_={name: new.excluded[name] for name in values})
    )


async def every(connection: Connection) -> tuple[str, Mapping[str, Listing]]:
    """The listings by server, with their `VERSION`."""
    rows = (await connection.execute(sa.select(mcp_listings).order_by(mcp_listings.c.server))).all()
    return "".join(row.digest for row in rows), {row.server: row.listing for row in rows}
