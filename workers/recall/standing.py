"""The anchors that stand in the prompt, as lines."""

from collections.abc import Sequence

from gateway.domain.passage import Passage
from workers.context import anchors, tokens
from workers.recall.corrections import forms
from workers.recall.excerpts import speaker

_SHORT = 24
"""A passage of no more tokens is shown whole."""
_MOST_ANCHORS = 3
_BARE = 7
_SOON = 8
"""In entries: how soon a like value must follow to stand on the same line."""


def lines(passages: Sequence[Passage], budget: int) -> str:
    """Takes passages best first, and gives lines oldest first. A correction shares a line with what it corrects."""
    chosen: dict[int, str] = {}
    values: set[str] = set()
    beside: set[int] = set()
    corrections = _corrections(passages)
    for passage in passages:
        useful = anchors.most_useful(passage.text)
        fresh = [anchor for anchor in useful if anchor.worth > 1 and anchor.value not in values][:_MOST_ANCHORS]
        later = corrections.get(passage.number, [])
        if passage.number in beside or not fresh:
            continue
        line = " → later ".join([_item(passage, fresh), *(_item(c, anchors.most_useful(c.text)) for c in later)])
        absorbed = [correction.number for correction in later if correction.number in chosen]
        cost = tokens.count(line) + 1 - sum(tokens.count(chosen[number]) + 1 for number in absorbed)
        if cost <= budget:
            budget -= cost
            chosen = {number: kept for number, kept in chosen.items() if number not in absorbed}
            chosen[passage.number] = line
            values.update(anchor.value for anchor in fresh)
            beside.update(correction.number for correction in later)
    return "\n".join(chosen[number] for number in sorted(chosen))


def _corrections(passages: Sequence[Passage]) -> dict[int, list[Passage]]:
    """For each passage, the chain of users' messages that quote a value of the last, or soon give a like one."""
    chains: dict[int, list[Passage]] = {}
    quoting: dict[str, Passage] = {}
    alike: dict[str, Passage] = {}
    for passage in sorted(passages, key=lambda passage: passage.number, reverse=True):
        values = {anchor.value for anchor in anchors.find(passage.text) if anchor.worth > 2}
        own = forms(passage.text)
        later = [quoting[value] for value in values if value in quoting]
        later += [alike[form] for form in own if form in alike and alike[form].origin - passage.origin <= _SOON]
        if later:
            first = min(later, key=lambda correction: correction.number)
            chains[passage.number] = [first, *chains.get(first.number, [])[-2:]]
        if passage.role == "user" and len(values) > 1:
            quoting |= dict.fromkeys(values, passage)
        if passage.role == "user" and _is_bare(passage):
            alike |= dict.fromkeys(own, passage)
    return chains


def _is_bare(passage: Passage) -> bool:
    """Whether it says little besides its values."""
    rest = passage.text
    for anchor in anchors.find(passage.text):
        rest = rest.replace(anchor.value, "")
    return tokens.count(rest) <= _BARE


def _item(passage: Passage, found: Sequence[anchors.Anchor]) -> str:
    if passage.tokens <= _SHORT or not found:
        text = tokens.clip(passage.text, _SHORT + 2)
    else:
        runs: list[list[anchors.Anchor]] = []
        for anchor in sorted(found[:_MOST_ANCHORS], key=lambda anchor: anchor.start):
            if runs and anchor.start - runs[-1][-1].end < 60:
                runs[-1].append(anchor)
            else:
                runs.append([anchor])
        text = " … ".join(anchors.in_context(passage.text, run, before=48, after=24) for run in runs)
    return f"#{passage.origin} {speaker(passage)}: {text}"
