"""The first page: the last days' bill, and the sessions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from gateway.ground import Ground
from gateway.store import bills, roster
from gateway.store.bills import Bill
from pith.charts import Bar, bar_chart
from pith.page.paging import Paging, Query
from workers.models.figures import cost_of, dollars, plural

DAYS = 30
_SESSIONS_A_PAGE = 25
_HALF = (540, 240)


@dataclass(frozen=True, slots=True)
class Overview:
    days: int
    bill: Bill
    today: Decimal | None
    cap: float | None
    charts: Sequence[str]
    query: Query
    paging: Paging
    sessions: Sequence[roster.Listed]


async def overview_of(ground: Ground, query: Query) -> Overview:
    settings, search = ground.config.settings, roster.Search(words=query.q.strip(), order=query.order)
    today = datetime.now(ZoneInfo(settings.timezone)).date()
    days = [today - timedelta(days=back) for back in reversed(range(DAYS))]
    async with ground.db.connect() as connection:
        total, by_day = await bills.total(connection, days[0]), await bills.by(connection, "day", days[0])
        paging = Paging.of(await roster.count(connection, search), _SESSIONS_A_PAGE, query.page)
        sessions = await roster.page(connection, search, paging.skipped, paging.size)
    charts = _charts([(f"{day:%-d %b}", by_day.get(day.isoformat())) for day in days], priced=bool(total.cost))
    spent = bill.cost if (bill := by_day.get(today.isoformat())) else Decimal(0)
    return Overview(DAYS, total, spent, settings.spending.daily_usd, charts, query, paging, sessions)


def _charts(days: Sequence[tuple[str, Bill | None]], *, priced: bool) -> Sequence[str]:
    """Where nothing has a price, tokens stand for the spend."""
    spend, hits = [], []
    for label, bill in days:
        size = (float(bill.cost or 0) if priced else bill.input + bill.output) if bill else 0
        spend.append(Bar(label, size, f"{label}, {plural(bill.calls, 'call')}: {cost_of(bill)}" if bill else ""))
        hits.append(Bar(label, bill.hit_rate if bill else 0))
    return (
        bar_chart("Spend by day", spend, y_text=dollars, size=_HALF)
        if priced
        else bar_chart("Tokens by day", spend, y_max=1000, size=_HALF),
        bar_chart("Cache hit rate by day", hits, y_text="{:.0%}".format, y_max=1, colour=1, size=_HALF),
    )
