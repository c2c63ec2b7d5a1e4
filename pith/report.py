"""The bill for the last days, as tables with a chart or as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from typing import get_args
from zoneinfo import ZoneInfo

from rich import box
from rich.bar import Bar
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from gateway.store import bills
from gateway.store.bills import Bill, Heading
from gateway.store.database import Database
from pith.printing import one_line
from workers.models.figures import cost_of, dollars, plural, savings_of

_ROWS = 15
"""Of chats and of models, in the terminal."""

Rows = Sequence[tuple[str, Bill]]


@dataclass(frozen=True, slots=True)
class Report:
    since: date
    timezone: str
    total: Bill
    by: dict[Heading, Rows]
    """Days are in order, and the rest dearest first."""


async def gather(db: Database, timezone: str, days: int) -> Report:
    since = datetime.now(ZoneInfo(timezone)).date() - timedelta(days=days - 1)
    by: dict[Heading, Rows] = {}
    async with db.connect() as connection:
        total = await bills.total(connection, since)
        for heading in get_args(Heading):
            rows = sorted((await bills.by(connection, heading, since)).items())
            by[heading] = (
                rows if heading == "day" else sorted(rows, key=lambda row: (-(row[1].cost or 0), -row[1].input))
            )
    return Report(since, timezone, total, by)


def as_json(report: Report) -> str:
    def figures(bill: Bill) -> dict[str, object]:
        return {**asdict(bill), "hit_rate": round(bill.hit_rate, 4)}

    groups = {
        f"by_{heading}": [{heading: name, **figures(bill)} for name, bill in rows]
        for heading, rows in report.by.items()
    }
    whole = {"since": report.since.isoformat(), "timezone": report.timezone, "total": figures(report.total), **groups}
    return json.dumps(whole, indent=2, default=float)


def show(report: Report) -> None:
    console, total = Console(highlight=False, markup=False), report.total
    period = f"since {report.since} ({report.timezone})"
    if not total.calls:
        return console.print(f"No model calls {period}.")
    console.print(f"{plural(total.calls, 'model call')} {period}, {total.failed:,} of them failed.", style="bold")
    console.print(f"Tokens: {total.input:,} in ({total.hit_rate:.0%} from the cache), {total.output:,} out")
    for line in (f"Cost: {cost_of(total)}", *savings_of(total)):
        console.print(line)
    for heading, rows in report.by.items():
        shown = rows if heading == "day" else rows[:_ROWS]
        console.print()
        console.print(_table(heading, shown, by_cost=bool(total.cost)))
        if len(shown) < len(rows):
            console.print(f"And {len(rows) - len(shown):,} more, which --json lists.")
    if total.unpriced and total.cost is not None:
        console.print("\nA + marks a sum that leaves out calls whose price is unknown.")
    return None


def _table(heading: Heading, rows: Rows, *, by_cost: bool) -> Table:
    """Each row ends in a bar for its cost or, where nothing has one, for its tokens."""
    table = Table(
        Column(heading.title(), max_width=28, overflow="fold"),
        *(Column(title, justify="right", no_wrap=True) for title in ("Calls", "In", "Cached", "Out", "Cost")),
        Column(),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    sizes = [float(bill.cost or 0) if by_cost else bill.input + bill.output for _, bill in rows]
    longest = max(sizes) or 1
    for (name, bill), size in zip(rows, sizes, strict=True):
        table.add_row(
            Text(one_line(name)),  # Anyone may name a chat.
            f"{bill.calls:,}",
            _short(bill.input),
            f"{bill.hit_rate:.0%}",
            _short(bill.output),
            dollars(bill.cost) + "+" * bool(bill.unpriced and bill.cost is not None),
            Bar(longest, 0, size, width=14, color="cyan"),
        )
    return table


def _short(tokens: int) -> str:
    return f"{tokens / 1e6:,.1f}M" if tokens >= 1_000_000 else f"{tokens:,}"
