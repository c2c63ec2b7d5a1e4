"""What a link may ask for, and which part of a long list that is."""

from dataclasses import dataclass
from typing import Annotated, Self
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from gateway.store.roster import Order


class Query(BaseModel, frozen=True):
    page: Annotated[int, Field(ge=1)] = 1
    order: Order = "largest"
    q: Annotated[str, Field(max_length=200)] = ""

    def link(self, **changes: object) -> str:
        return "?" + urlencode(self.model_copy(update=changes).model_dump(exclude_defaults=True))


@dataclass(frozen=True, slots=True)
class Paging:
    page: int
    pages: int
    size: int
    total: int

    @classmethod
    def of(cls, total: int, size: int, wanted: int) -> Self:
        pages = max(1, -(-total // size))
        return cls(min(wanted, pages), pages, size, total)

    @property
    def skipped(self) -> int:
        return (self.page - 1) * self.size
