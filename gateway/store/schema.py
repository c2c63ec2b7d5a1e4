"""The metadata that every table joins, and the column types that they share."""

import importlib
import json
import pkgutil
from datetime import datetime
from typing import Generic, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from gateway.domain.text import storable

T = TypeVar("T")

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
    }
)

Instant = sa.DateTime(timezone=True)


class Text(sa.TypeDecorator[str]):
    """Text from anywhere: what Postgres would refuse is replaced on the way in."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else storable(value)


def _as_json(value: object) -> object:
    """Pydantic's own JSON mode would refuse a lone surrogate, so the sets and times that `json` lacks are done here."""
    return sorted(value) if isinstance(value, frozenset) else str(value)


class Stored(sa.TypeDecorator[T], Generic[T]):
    """A domain value, as JSON text that queries never look into."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, kind: type[T]) -> None:
        super().__init__()
        self.kind = kind
        self._adapter = TypeAdapter(kind)

    def dump(self, value: T) -> str:
        plain = self._adapter.dump_python(value, exclude_defaults=True)
        return storable(json.dumps(plain, ensure_ascii=False, separators=(",", ":"), default=_as_json))

    def process_bind_param(self, value: T | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else self.dump(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> T | None:
        return None if value is None else self._adapter.validate_json(value)


def serial_id() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True)


def owner(table: str, *, primary_key: bool = False) -> sa.Column[int]:
    """The column that ties a row to its chat or session, with which the row is deleted."""
    key = sa.ForeignKey(f"{table}s.id", ondelete="CASCADE")
    return sa.Column(f"{table}_id", sa.BigInteger, key, nullable=False, primary_key=primary_key)


def moment(name: str) -> sa.Column[datetime]:
    return sa.Column(name, Instant, nullable=False, server_default=sa.func.now())


def counter(name: str, start: int = 0) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, nullable=False, server_default=str(start))


def flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def every_table() -> sa.MetaData:
    """The metadata once every module of the store has added its tables."""
    store = importlib.import_module("gateway.store")
    for module in pkgutil.iter_modules(store.__path__, "gateway.store."):
        importlib.import_module(module.name)
    return metadata
