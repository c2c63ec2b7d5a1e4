"""Readying the prompt for a request: a prefix that is still true, and what rides along with the request."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.domain.cut import Reason
from gateway.domain.entry import UNTRACED, Entry
from workers.context.forms import counted
from workers.context.markers import defuse
from workers.context.prompts import prompt
from workers.context.tokens import count
from workers.context.view import History
from workers.lease import Lease
from workers.preamble import Preamble
from workers.recall.search import Sight, ride_along
from workers.sizing import Sizing


async def refresh_prefix(lease: Lease, sizing: Sizing, preamble: Preamble) -> None:
    """Make a cut if the old one says what is no longer true, or if bringing it up to date costs no cache."""
    history = await lease.history()
    cut = history.cut
    gone = {entry.skill for entry in history.entries if entry.skill and history.form(entry) != "pruned"}
    gone -= preamble.skills
    additions = preamble.additions(cut)
    if (
        gone
        or additions is None
        or _withdrawn(history, additions)
        or (additions and not sizing.model.cache_warm(lease.session))
    ):
        dropped = tuple(sorted((set(cut.dropped_skills) - preamble.skills) | gone))
        reason: Reason = "undo" if cut.reason == "undo" else "prefix"
        lease.show(history.recut(replace(preamble.applied_to(cut), reason=reason, dropped_skills=dropped)))


def _told(history: History) -> set[str]:
    """Each line of the news in view, without the tags around it."""
    return {line for entry in history.entries if entry.news for line in history.news(entry).split("\n")[1:-1]}


def _withdrawn(history: History, additions: Sequence[tuple[str, str]]) -> bool:
    """Whether something that was told since the cut has been removed again."""
    return not _told(history) <= {defuse(line) for pair in additions for line in pair}


async def add_riders(lease: Lease, sizing: Sizing, preamble: Preamble) -> None:
    """Give the newest request the excerpts that it may need, and word of what was added since the last cut."""
    history = await lease.history()
    request = history.entries[-1]
    if not request.is_request:
        return
    briefed, told = request, _told(history)
    if untold := [pair for pair in preamble.additions(history.cut) or () if defuse(pair[1]) not in told]:
        news = prompt("added", lines=defuse("\n".join(dict.fromkeys(line for pair in untold for line in pair))))
        briefed = replace(briefed, news=news, news_tokens=count(news) + 1, sources=(*briefed.sources, UNTRACED))

    runtime, asked = lease.runtime, _asked(history)
    budget, timezone = sizing.page_limits.recall, runtime.config.settings.timezone
    excerpts = await ride_along(runtime.db, lease.session, asked, _sight_of(history), budget, timezone=timezone)
    if excerpts.text:
        rider = "\n".join(filter(None, [prompt("recalled", excerpts=defuse(excerpts.text)), request.rider]))
        briefed = counted(replace(briefed, rider=rider, sources=(*briefed.sources, *excerpts.sources)))
    if briefed is not request:
        await lease.amend(briefed)


def _asked(history: History) -> str:
    """The requests since the model last spoke."""
    unseen: list[Entry] = []
    for entry in reversed(history.entries):
        if entry.role != "user":
            break
        if entry.is_request:
            unseen.append(entry)
    return "\n".join(f"{entry.quote} {entry.text}".strip() for entry in reversed(unseen))


def _sight_of(history: History) -> Sight:
    def is_shortened(entry: Entry) -> bool:
        form = history.form(entry)
        return (form != "whole" and entry.brief is not None) or (form == "pruned" and entry.role == "tool")

    shortened = frozenset(entry.seq for entry in history.entries if is_shortened(entry))
    recalled = "\n".join(history.rider(entry) for entry in history.entries if entry.rider)
    return Sight(history.cut.tail_from, frozenset(history.cut.kept) - shortened, shortened, recalled)
