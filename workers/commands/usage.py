"""/usage: what this session has used and cost, and what caching and compaction saved."""

from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.store import bills, ledger
from gateway.store.bills import Bill
from workers.commands.handler import Call, Instant
from workers.models import caps
from workers.models.figures import cost_of, dollars, plural, savings_of

_COUNTERFACTUAL = (
    "Compaction is compared with sending the whole history each time, cached, as far as the window holds it. "
    "Its summaries are subtracted."
)


async def run(call: Call) -> str:
    session, spending = call.session, call.runtime.config.settings.spending
    admin = call.speaker.rank >= Rank.ADMIN
    purse = caps.INSTANCE if admin else caps.member_purse(session, call.speaker)
    async with call.runtime.db.connect() as connection:
        bill = await bills.of_session(connection, session.id, session.started_at)
        today = await ledger.spent(connection, call.runtime.models.accounts.now().date(), purse)
    lines = _session(bill) if bill.calls else ["This session has made no model calls yet."]
    if today.usd:
        cap = spending.daily_usd if admin else spending.member_daily_usd
        limit = "" if cap is None else f" of {dollars(cap)}"
        lines += ["", f"Today {'the whole bot has' if admin else 'you have'} spent {dollars(today.usd)}{limit}."]
    return "\n".join(lines)


def _session(bill: Bill) -> list[str]:
    notes = (
        (bill.summaries, "for summaries"),
        (bill.failed, "failed"),
        (bill.estimated, "with estimated tokens"),
    )
    detail = ", ".join(f"{number:,} {what}" for number, what in notes if number)
    lines = [
        "**Usage in this session**",
        f"- Model calls: {bill.calls:,}" + (f" ({detail})" if detail else ""),
        f"- Tokens: {bill.input:,} in, {bill.output:,} out",
        f"- Cache: {bill.hit_rate:.0%} hit rate, {plural(bill.cache_read, 'token')} read",
        f"- Cost: {cost_of(bill)}",
        *(f"- {line}" for line in savings_of(bill)),
    ]
    return [*lines, "", _COUNTERFACTUAL] if bill.spared_tokens else lines


HANDLER = Instant(Command("usage", "Show this session's tokens and cost, and what caching and compaction saved"), run)
