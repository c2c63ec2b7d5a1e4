"""Money and counts, as people read them."""

from decimal import Decimal

from gateway.store.bills import Bill


def dollars(amount: Decimal | float | None) -> str:
    """An unknown amount never looks like zero, and neither does a small one."""
    if amount is None:
        return "unknown"
    sign, size = "-" * (amount < 0), abs(float(amount))
    if 0 < size < 0.0001:
        return f"{sign}${size:.6f}" if size >= 0.000001 else f"{sign}$0.000001"
    return f"{sign}${size:,.2f}" if size >= 1 or size == round(size, 2) else f"{sign}${size:.4f}"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def cost_of(bill: Bill) -> str:
    if bill.cost is None or not bill.unpriced:
        return dollars(bill.cost)
    return f"{dollars(bill.cost)} + {plural(bill.unpriced, 'call')} at an unknown price"


def savings_of(bill: Bill) -> list[str]:
    """A line each for caching and compaction, if they have made a difference. Either may be a loss."""

    def saved(amount: Decimal) -> str:
        return f"saved {dollars(amount)}" if amount >= 0 else f"has so far cost {dollars(-amount)} more than it saved"

    lines = [f"Caching {saved(bill.saved_by_cache)}"] if bill.saved_by_cache else []
    spared, tokens = bill.spared_tokens, plural(abs(bill.spared_tokens), "token")
    if bill.saved_by_compaction:
        lines.append(f"Compaction {saved(bill.saved_by_compaction)} ({tokens} {'fewer' if spared >= 0 else 'more'})")
    elif spared:
        lines.append(f"Compaction {'saved' if spared > 0 else 'has so far used an extra'} {tokens}")
    return lines
