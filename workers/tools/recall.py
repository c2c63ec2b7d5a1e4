"""The `recall` tool: searching this conversation's past."""

from datetime import date, datetime, timedelta, tzinfo

from gateway.domain.problem import Problem
from workers.recall.search import Filter, search
from workers.tools.tool import Arguments, Result, Scope, Tool

MOST_TOKENS = 4000


class Recall(Arguments):
    query: str = ""
    speaker: str = ""
    since: str = ""
    """YYYY-MM-DD"""
    until: str = ""


async def recall(scope: Scope, arguments: Recall) -> Result:
    timezone = scope.runtime.config.settings.timezone
    zone = scope.session.zone(timezone)
    always = Filter()
    only = Filter(
        arguments.speaker,
        _moment(arguments.since, zone, end=False) if arguments.since else always.since,
        _moment(arguments.until, zone, end=True) if arguments.until else always.until,
    )
    budget = min(MOST_TOKENS, scope.page_tokens)
    found = await search(scope.runtime.db, scope.session, arguments.query, only, budget, timezone)
    return Result(found.text or "Nothing found. Try other words, or fewer filters.", sources=found.sources)


def _moment(text: str, zone: tzinfo, end: bool) -> datetime:
    """A day given as the end of a period is part of it."""
    text = text.strip()
    try:
        moment = datetime.fromisoformat(text)
        if end and len(text) <= len(str(date.max)):
            moment += timedelta(days=1)
    except (ValueError, OverflowError):
        raise Problem("Give a time as 2025-03-31 or 2025-03-31T14:00.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


TOOL = Tool("recall", "Search all of this chat's past by keywords.", Recall, recall, priority=1)
