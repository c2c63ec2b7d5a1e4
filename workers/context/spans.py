"""Which stretches of a transcript lack a summary, and how summaries roll up as a tree."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from gateway.domain.entry import Entry
from gateway.domain.summary import Summary

FAN_IN = 8
"""Summaries of one level that make one of the next. A million tokens are three levels deep."""


def gaps(cover: Sequence[Summary], first: int, last: int) -> list[tuple[int, int]]:
    """The stretches from `first` to `last` that `cover` leaves out."""
    found = []
    for part in cover:
        if first < part.first and first <= last:
            found.append((first, min(part.first - 1, last)))
        first = max(first, part.last + 1)
    return [*found, (first, last)] if first <= last else found


def written(cover: Sequence[Summary], before: int | None = None) -> list[Summary]:
    return [part for part in cover if part.status == "written" and (before is None or part.first < before)]


def reach(cover: Sequence[Summary], first: int) -> int:
    """The last seq up to which the summaries are written without a gap from `first`."""
    for part in written(cover):
        if part.first <= first:
            first = max(first, part.last + 1)
    return first - 1


def runs(cover: Sequence[Summary]) -> list[list[Summary]]:
    """The written summaries, in groups that have no gap inside."""
    found: list[list[Summary]] = []
    for part in written(cover):
        if found and found[-1][-1].last + 1 == part.first:
            found[-1].append(part)
        else:
            found.append([part])
    return found


def roll_ups(roots: Sequence[Summary]) -> Iterator[list[Summary]]:
    for run in runs(roots):
        for _, group in groupby(run, key=lambda part: part.level):
            peers = list(group)
            yield from (peers[at : at + FAN_IN] for at in range(0, len(peers) - FAN_IN + 1, FAN_IN))


def pieces(entries: Sequence[Entry], tokens: int) -> list[list[Entry]]:
    """Consecutive entries in even groups of about this size or less. A result stays with its call."""
    total = sum(entry.tokens for entry in entries)
    even = total / max(1, -(-total // tokens))
    found: list[list[Entry]] = []
    so_far = 0
    for entry in entries:
        if not found or (so_far >= even * len(found) and entry.role != "tool"):
            found.append([])
        found[-1].append(entry)
        so_far += entry.tokens
    return found
