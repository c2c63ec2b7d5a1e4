"""Searching a session's past: before a turn, at the model's call, and for the anchors that stand in the prompt."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import get_args

from gateway.domain.entry import Role
from gateway.domain.passage import Passage, TermRange
from gateway.domain.session import Session
from gateway.store import index as index_store
from gateway.store import recall as recall_store
from gateway.store.database import Connection, Database
from gateway.store.recall import Extent
from workers.recall import standing
from workers.recall.corrections import suspects
from workers.recall.excerpts import Excerpts, cost, gather
from workers.recall.filing import TOP_WORTH
from workers.recall.index import catch_up
from workers.recall.matches import Matches
from workers.recall.need import TOLD_AMONG, Need, need
from workers.recall.query import Query, parse
from workers.recall.ranking import MOST_POSTINGS, rank, shortlist
from workers.recall.terms import kind_term, speaker_term

__all__ = ["Excerpts", "Filter", "Sight", "ride_along", "search", "standing_anchors"]

_LEADING = 3
"""So many of the best hits come before what may correct them."""
_TOKENS_A_CANDIDATE = 16


@dataclass(frozen=True, slots=True)
class Sight:
    """What the model can see already."""

    tail_from: int
    """Entries before this seq have left the view."""
    shown: frozenset[int] = frozenset()
    """Those among them that are in view whole all the same."""
    shortened: frozenset[int] = frozenset()
    """Entries in the tail of which only an excerpt is in view."""
    recalled: str = ""
    """The text of the riders that are still in view."""


@dataclass(frozen=True, slots=True)
class Filter:
    speaker: str = ""
    """A name, or a role."""
    since: datetime = datetime(1, 1, 2, tzinfo=UTC)
    until: datetime = datetime(9999, 1, 1, tzinfo=UTC)


async def ride_along(
    db: Database, session: Session, request: str, sight: Sight, budget: int, timezone: str = "UTC"
) -> Excerpts:
    """What a request needs from outside the view, if anything. `timezone` serves if the chat has set none."""
    gone = range(session.start_seq, sight.tail_from)
    if not (gone or sight.shortened) or budget <= 0 or not (query := parse(request)).words:
        return Excerpts()
    if (extent := await _extent(db, session, gone, sight.shortened)) is None:
        return Excerpts()

    def admits(number: int) -> bool:
        return number in extent.run or number in extent.picked

    def is_new(passage: Passage) -> bool:
        return admits(passage.number) and passage.origin not in sight.shown and passage.text not in sight.recalled

    async with db.connect() as connection:
        matches = await _matches(connection, extent, query)
        scores = shortlist(matches, admits, _candidates(budget))
        best = await index_store.fetch(connection, extent.shelf, list(scores)[:TOLD_AMONG]) if scores else {}
        wanted = need(query, matches, [best[number] for number in scores if number in best])
        if not wanted.tokens:
            return Excerpts()
        passages, added = await _hits(connection, extent, scores, wanted, admits)
    return gather(filter(is_new, passages), min(budget, wanted.tokens + added), session.zone(timezone))


async def search(
    db: Database, session: Session, request: str, only: Filter, budget: int, timezone: str = "UTC"
) -> Excerpts:
    """The best hits in all that was said since /new. With a filter and no words, the newest that pass it."""
    asking = [session.turn.seq] if session.turn else []
    if (extent := await _extent(db, session, range(session.start_seq, session.last_seq + 1), asking)) is None:
        return Excerpts()
    query = parse(request)
    async with db.connect() as connection:
        allowed = await _passing(connection, extent, only)

        def admits(number: int) -> bool:
            return number in extent.run and number in allowed and number not in extent.picked

        if query.words or only == Filter():
            scores = shortlist(await _matches(connection, extent, query), admits, _candidates(budget))
        else:
            scores = dict.fromkeys(filter(admits, sorted(allowed, reverse=True)[: _candidates(budget)]), 1.0)
        passages, _ = await _hits(connection, extent, scores, Need(budget, 0.1, budget // 12), admits)
    return gather(passages, budget, session.zone(timezone))


async def standing_anchors(db: Database, session: Session, before: int, budget: int) -> str:
    """The most useful anchors of the entries before a seq, one a line, within the budget."""
    seqs = range(session.start_seq, before)
    if not seqs or budget <= 0 or (extent := await _extent(db, session, seqs, ())) is None:
        return ""
    async with db.connect() as connection:
        passages = await recall_store.worthiest(connection, extent.shelf, seqs, TOP_WORTH, 8 + budget // 8)
    return standing.lines(passages, budget)


def _candidates(budget: int) -> int:
    return 20 + budget // _TOKENS_A_CANDIDATE


async def _extent(db: Database, session: Session, run: range, picked: Collection[int]) -> Extent | None:
    """Where these entries are in the index, once they are all in it."""
    async with db.connect() as connection:
        extent = await recall_store.extent(connection, session.id, run, picked)
    if extent and extent.indexed_through >= max([run.stop - 1, *picked]):
        return extent
    await catch_up(db, session.id)
    async with db.connect() as connection:
        return await recall_store.extent(connection, session.id, run, picked)


async def _passing(connection: Connection, extent: Extent, only: Filter) -> Collection[int]:
    allowed: Collection[int] = extent.run
    if replace(only, speaker="") != Filter():
        allowed = await recall_store.during(connection, extent.shelf, only.since, only.until)
    if who := only.speaker.strip():
        term = kind_term(who.lower()) if who.lower() in get_args(Role) else speaker_term(who)
        [found] = await index_store.look_up(connection, [extent.shelf], [TermRange.only(term)], extent.run, extent.size)
        allowed = {number for postings in found for number in postings.numbers.tolist() if number in allowed}
    return allowed


async def _matches(connection: Connection, extent: Extent, query: Query) -> Matches:
    numbers = range(extent.run.start, extent.size)
    ranges = [word.range for word in query.words]
    found = await index_store.look_up(connection, [extent.shelf], ranges, numbers, MOST_POSTINGS)
    return Matches.of(query, found, len(numbers))


async def _hits(
    connection: Connection, extent: Extent, scores: dict[int, float], wanted: Need, admits: Callable[[int], bool]
) -> tuple[list[Passage], int]:
    """The hits that are good enough and what may correct them, best first, and the tokens that the latter add."""
    numbers = list(scores)[: _candidates(wanted.tokens)]
    ranked = rank({n: scores[n] for n in numbers}, await index_store.fetch(connection, extent.shelf, numbers))
    top = max((score for score, _ in ranked), default=0)
    good = [(top, passage) for _, passage in ranked if passage.number in wanted.told]
    good += [(score, p) for score, p in ranked if score >= wanted.floor * top and p.number not in wanted.told]
    hits = [passage for _, passage in good]
    later, added = [], 0
    for suspect in await suspects(connection, extent, good, admits) if wanted.for_corrections else ():
        if added + cost(suspect.passage) <= wanted.for_corrections:
            later.append(suspect.passage)
            added += cost(suspect.passage)
    return [*hits[:1], *later[:1], *hits[1:_LEADING], *later[1:], *hits[_LEADING:]], added
