"""Searching a session's past: before a turn, at the model's call, and for the anchors that stand in the prompt."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from itertools import chain
from typing import get_args
from zoneinfo import ZoneInfo

from gateway.domain.entry import Role
from gateway.domain.passage import Passage, TermRange
from gateway.domain.session import Session
from gateway.store import index as index_store
from gateway.store import recall as recall_store
from gateway.store.database import Connection, Database
from gateway.store.recall import Extent
from workers.recall import standing
from workers.recall.corrections import following, last_mentions, named_in
from workers.recall.excerpts import Excerpts, gather
from workers.recall.filing import TOP_WORTH
from workers.recall.index import catch_up
from workers.recall.need import Need, need
from workers.recall.query import Query, parse
from workers.recall.ranking import MOST_POSTINGS, Matches, rank, shortlist
from workers.recall.terms import kind_term, speaker_term

__all__ = ["Excerpts", "Filter", "Sight", "ride_along", "search", "standing_anchors"]

_FOLLOWED = 6
"""So many of the best hits bring their corrections."""
_NEXT_WORD = 4
"""In passages: how soon after a hit its speaker's next message must come to be shown with it."""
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
        wanted = need(query, matches, list(scores)[:8])
        if not wanted.tokens:
            return Excerpts()
        groups = await _groups(connection, extent, scores, wanted)
    unseen = ([passage for passage in group if is_new(passage)] for group in groups)
    return gather(unseen, min(budget, wanted.tokens), zone_of(session, timezone))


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
        groups = await _groups(connection, extent, scores, Need(budget, 0.1))
    return gather(groups, budget, zone_of(session, timezone))


async def standing_anchors(db: Database, session: Session, before: int, budget: int) -> str:
    """The most useful anchors of the entries before a seq, one a line, within the budget."""
    seqs = range(session.start_seq, before)
    if not seqs or budget <= 0 or (extent := await _extent(db, session, seqs, ())) is None:
        return ""
    async with db.connect() as connection:
        passages = await recall_store.worthiest(connection, extent.shelf, seqs, TOP_WORTH, 8 + budget // 8)
        corrections = await recall_store.corrections(connection, extent.shelf, passages)
    return standing.lines(passages, corrections, budget)


def zone_of(session: Session, timezone: str) -> tzinfo:
    return ZoneInfo(session.chat.preferences.timezone or timezone)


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
        allowed = {number for postings in found for number in postings.strengths if number in allowed}
    return allowed


async def _matches(connection: Connection, extent: Extent, query: Query) -> Matches:
    numbers = range(extent.run.start, extent.size)
    ranges = [word.range for word in query.words]
    found = await index_store.look_up(connection, [extent.shelf], ranges, numbers, MOST_POSTINGS)
    return Matches.of(query, found, len(numbers))


async def _groups(
    connection: Connection, extent: Extent, scores: dict[int, float], wanted: Need
) -> list[list[Passage]]:
    """The hits that are good enough, best first, each with what corrects it."""
    numbers = list(scores)[: _candidates(wanted.tokens)]
    after = {number + step for number in numbers[: 2 * _FOLLOWED] for step in range(1, _NEXT_WORD + 1)}
    read = await index_store.fetch(connection, extent.shelf, after.union(numbers))
    ranked = rank({number: scores[number] for number in numbers}, read)
    hits = [passage for score, passage in ranked if score >= wanted.floor * ranked[0][0]]
    later = await recall_store.corrections(connection, extent.shelf, hits[:_FOLLOWED])
    groups = [[hit, *following(hit, later)] if place < _FOLLOWED else [hit] for place, hit in enumerate(hits)]
    # Second thoughts come in more words than any list has, but mostly in the speaker's next message.
    for hit in hits[:2]:
        then = (read.get(hit.number + step) for step in range(1, _NEXT_WORD + 1))
        said = [p for p in then if p and hit.role == p.role == "user" and p.author == hit.author and p.tokens <= 40]
        groups.insert(3, said[:1])
    groups[1:1] = ([passage] for passage in await _mentions(connection, extent, hits[:2]))
    return groups


async def _mentions(connection: Connection, extent: Extent, hits: list[Passage]) -> list[Passage]:
    if not (named := named_in(hits)):
        return []
    ranges = [TermRange.only(term) for term in named]
    later = range(min(named.values()), extent.size)
    found = await index_store.look_up(connection, [extent.shelf], ranges, later, 100)
    numbers = sorted(last_mentions(named, chain.from_iterable(found)))[-3:]
    return list((await index_store.fetch(connection, extent.shelf, numbers)).values()) if numbers else []
