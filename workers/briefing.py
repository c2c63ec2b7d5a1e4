"""Readying the prompt for a request: a prefix that is still true, and what rides along with the request."""

from dataclasses import replace

from gateway.domain.cut import Reason
from gateway.domain.entry import Entry
from workers.context.forms import counted
from workers.context.markers import defuse
from workers.context.prompts import prompt
from workers.context.view import History
from workers.lease import Lease
from workers.recall.search import Sight, ride_along
from workers.sizing import Sizing
from workers.standing import Standing


async def refresh_prefix(lease: Lease, sizing: Sizing, standing: Standing) -> None:
    """Make a cut if the old one says what is no longer true, or if bringing it up to date costs no cache."""
    history = await lease.history()
    cut = history.cut
    gone = {entry.skill for entry in history.entries if entry.skill and history.form(entry) != "pruned"}
    gone -= standing.skills
    additions = standing.additions(cut)
    if gone or additions is None or (additions and not sizing.model.cache_warm(lease.session)):
        dropped = tuple(sorted((set(cut.dropped_skills) - standing.skills) | gone))
        reason: Reason = "undo" if cut.reason == "undo" else "prefix"
        lease.show(history.recut(replace(standing.applied_to(cut), reason=reason, dropped_skills=dropped)))


async def add_riders(lease: Lease, sizing: Sizing, standing: Standing) -> None:
    """Give the newest request the excerpts that it may need, and word of what was added since the last cut."""
    history = await lease.history()
    request = history.entries[-1]
    if not request.is_request:
        return
    riders = [entry.rider for entry in history.entries if entry.rider and history.form(entry) != "pruned"]
    told = "\n".join(riders)
    blocks = []
    if untold := [pair for pair in standing.additions(history.cut) or () if defuse(pair[1]) not in told]:
        lines = dict.fromkeys(line for pair in untold for line in pair)
        blocks.append(prompt("added", lines=defuse("\n".join(lines))))
    excerpts = await ride_along(
        lease.runtime.db, lease.session, _asked(history), sight_of(history, told), sizing.page_limits.recall
    )
    if excerpts.text:
        blocks.append(prompt("recalled", excerpts=defuse(excerpts.text)))
    if blocks:
        rider = "\n".join(filter(None, [*blocks, request.rider]))
        await lease.amend(counted(replace(request, rider=rider, sources=(*request.sources, *excerpts.sources))))


def _asked(history: History) -> str:
    """The requests since the model last spoke."""
    unseen: list[Entry] = []
    for entry in reversed(history.entries):
        if entry.role != "user":
            break
        if entry.is_request:
            unseen.append(entry)
    return "\n".join(f"{entry.quote} {entry.text}".strip() for entry in reversed(unseen))


def sight_of(history: History, recalled: str) -> Sight:
    def is_shortened(entry: Entry) -> bool:
        form = history.form(entry)
        return (form != "whole" and entry.brief is not None) or (form == "pruned" and entry.role == "tool")

    shortened = frozenset(entry.seq for entry in history.entries if is_shortened(entry))
    return Sight(history.cut.tail_from, frozenset(history.cut.kept) - shortened, shortened, recalled)
