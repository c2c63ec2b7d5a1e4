"""The anchors that stand in the prompt, as lines."""

from collections.abc import Mapping, Sequence

from gateway.domain.passage import Passage
from workers.context import anchors, tokens
from workers.recall.corrections import following
from workers.recall.excerpts import speaker

_SHORT = 24
"""A passage of no more tokens is shown whole."""
_MOST_ANCHORS = 3


def lines(passages: Sequence[Passage], corrections: Mapping[int, Passage], budget: int) -> str:
    """Takes passages best first, and gives lines oldest first. A correction shares a line with what it corrects."""
    chosen: dict[int, str] = {}
    values: set[str] = set()
    beside: set[int] = set()
    for passage in passages:
        useful = anchors.most_useful(passage.text)
        fresh = [anchor for anchor in useful if anchor.worth > 1 and anchor.value not in values][:_MOST_ANCHORS]
        later = sorted(following(passage, corrections), key=lambda correction: correction.number)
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
