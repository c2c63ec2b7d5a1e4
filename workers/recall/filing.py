"""From entries of the transcript to passages and their terms."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from gateway.domain.entry import Entry
from gateway.domain.passage import Filing, Passage
from gateway.domain.prompt import ToolCall
from workers.context import anchors, tokens
from workers.context.anchors import Anchor
from workers.context.redact import redact
from workers.recall import corrections
from workers.recall.cutting import cut
from workers.recall.lexicon import fold, phrases
from workers.recall.terms import first_terms, kind_term, speaker_term, strengths, terms, whole

PASSAGE_SIZE = 420
LONGEST_ENTRY = 4_000_000
"""In characters. The rest of an entry is stored, but not found."""
TOP_WORTH = 6

_QUOTING_TOOLS = ("recall", "expand")
"""Their results only repeat what the index has."""
_BULK = 4
"""An entry of more passages than this is a paste or a listing, not something that one was told."""
_QUOTED_SPEAKER = re.compile(r"(?:\[[^\]]{1,40}\] )?(?:<([^\s<>]{2,24})>|([^\W\d_]{2,24}):) ")
_ESCAPED = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\[nrt](?![a-z]+\\)")
_TABLE_HEAD = re.compile(r"^(?:[^\n\d|,\t]{0,40}+[|,\t]){2,30}+[^\n\d]{0,40}+$", re.MULTILINE)


def is_indexed(entry: Entry) -> bool:
    return not entry.skill and not (entry.role == "tool" and entry.author in _QUOTING_TOOLS)


def file_entries(batch: Sequence[Entry], earlier: Sequence[Entry], number: int) -> list[Filing]:
    """Passages numbered from `number`. `earlier` has the requests and calls that the batch's tool results answer."""
    known = {entry.seq: entry for entry in earlier}
    callers = {call.id: (entry.seq, call) for entry in earlier for call in entry.calls}
    filings: list[Filing] = []
    for entry in batch:
        known[entry.seq] = entry
        callers |= {call.id: (entry.seq, call) for call in entry.calls}
        if not is_indexed(entry):
            continue
        loans = _loans(entry, known, callers) if entry.role == "tool" else {}
        filings += _file(entry, number + len(filings), loans)
    return filings


def _loans(result: Entry, known: Mapping[int, Entry], callers: Mapping[str, tuple[int, ToolCall]]) -> dict[int, str]:
    """What a tool result is about is often said only in the request and the call that led to it."""
    loans = {}
    if request := known.get(result.turn):
        loans[request.seq] = request.text
    if result.call_id in callers:
        seq, call = callers[result.call_id]
        loans[seq] = _unescaped(call.arguments[:2000])
    return loans


def _file(entry: Entry, number: int, loans: Mapping[int, str]) -> Iterator[Filing]:
    text = entry.text[:LONGEST_ENTRY]
    text = redact(_unescaped(text) if entry.role == "tool" and text.lstrip()[:1] in "{[" else text)
    texts = list(cut(text, PASSAGE_SIZE))
    borrowed = {term for loan in loans.values() for term in first_terms(redact(loan[:2000]))}
    if len(texts) > 1 and (head := _TABLE_HEAD.search(text, 0, 1000)):
        borrowed.update(first_terms(head[0]))
    if entry.role == "tool":
        borrowed.update(terms(entry.author))
    for part, passage_text in enumerate(texts):
        found = list(anchors.find(passage_text))
        marks = [mark for anchor in found for mark in (whole(anchor), kind_term(anchor.kind))]
        marks += [speaker_term(entry.author), kind_term(entry.role)]
        if quoted := _QUOTED_SPEAKER.match(passage_text):
            marks.append(speaker_term(quoted[1] or quoted[2]))
        if entry.role == "user" and phrases("decides").occur_in(fold(passage_text)):
            marks.append(kind_term("decision"))
        worth = _worth(entry, found, bulk=len(texts) > _BULK) if part < 2 * _BULK else 0
        size = tokens.count(f" {passage_text}")
        passage = Passage(number + part, entry.seq, part, passage_text, size, entry.role, entry.author, entry.at, worth)
        marks += corrections.marks(passage)
        yield Filing(passage, strengths(terms(passage_text), marks), frozenset(borrowed), tuple(loans))


def _unescaped(text: str) -> str:
    """JSON with its escaped letters and line ends written out, so that they are found."""
    return _ESCAPED.sub(lambda escape: str(json.loads(f'"{escape[0]}"')), text)


def _worth(entry: Entry, found: Sequence[Anchor], bulk: bool) -> int:
    """What users told the bot comes first, then what it told them, then tool output and chatter."""
    best = max((anchor.worth for anchor in found), default=0)
    if best < 2 or entry.failed:
        return 0
    if entry.is_request and not bulk:
        return TOP_WORTH if best >= 4 else TOP_WORTH - 1
    if best < 4:
        return 0
    if bulk:
        return 2 if entry.is_request else 1
    return {"assistant": 4, "tool": 3, "user": 2}[entry.role]
