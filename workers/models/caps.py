"""Which daily caps a call falls under, and what to say when it meets one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from gateway.domain.chat import Rank, Speaker
from gateway.domain.session import Session
from gateway.settings.spending import SpendingSettings
from gateway.store.ledger import Amount
from workers.models.figures import dollars
from workers.models.protocol import ModelError

INSTANCE = "instance"


class CapReached(ModelError):
    """The call was not made. The sentence says which cap stopped it, and when that resets."""


@dataclass(frozen=True, slots=True)
class Cap:
    purse: str
    unit: Literal["usd", "tokens"]
    limit: Decimal
    name: str
    setting: str


def member_purse(session: Session, speaker: Speaker) -> str:
    return f"member:{session.address.platform}:{speaker.id}"


def purses_of(session: Session, speaker: Speaker | None) -> list[str]:
    """All are counted even while they have no cap, so that a cap set at noon knows the morning."""
    shared = [INSTANCE, f"chat:{session.chat.id}"]
    return [*shared, member_purse(session, speaker)] if speaker else shared


def caps_of(settings: SpendingSettings, session: Session, speaker: Speaker | None) -> list[Cap]:
    """The narrowest first. Members set off background work, so it too stays out of the admins' share."""
    admin = speaker is not None and speaker.rank >= Rank.ADMIN
    share = Decimal(1) if admin else 1 - Decimal(str(settings.admin_share))
    part = "" if share == 1 else "members' share of the "
    instance, chat, *member = purses_of(session, speaker)
    caps = []

    def add(purse: str, setting: str, limit: float | None, name: str, of: Decimal = Decimal(1)) -> None:
        if limit is not None:
            unit: Literal["usd", "tokens"] = "usd" if setting.endswith("usd") else "tokens"
            caps.append(Cap(purse, unit, Decimal(str(limit)) * of, name, setting))

    if member and not admin:
        add(member[0], "member_daily_usd", settings.member_daily_usd, "your daily spending cap")
        add(member[0], "member_daily_tokens", settings.member_daily_tokens, "your daily cap")
    add(chat, "chat_daily_usd", settings.chat_daily_usd, f"the {part}daily spending cap for this chat", share)
    add(instance, "daily_usd", settings.daily_usd, f"the {part}daily spending cap for the whole bot", share)
    add(instance, "daily_tokens", settings.daily_tokens, f"the {part}daily cap for the whole bot", share)
    return caps


def refusal(caps: Sequence[Cap], totals: Mapping[str, Amount], held: Amount, now: datetime) -> CapReached | None:
    """`totals` include what this call holds, and `now` is in the time zone whose midnight resets the caps."""
    for cap in caps:
        total = totals[cap.purse]
        if cap.unit == "usd" and held.usd and total.usd > cap.limit:
            used = f"{dollars(total.usd - held.usd)} of {dollars(cap.limit)} is used"
            figures = f"{used}, and this needs about {dollars(held.usd)}"
        elif cap.unit == "tokens" and held.tokens and total.tokens > cap.limit:
            figures = f"{total.tokens - held.tokens:,} of {cap.limit:,.0f} tokens are used"
        else:
            continue
        return CapReached(
            f"This would pass {cap.name} ({figures}). It resets at midnight, {now.tzinfo} time, "
            f"and the operator can raise `spending.{cap.setting}` and restart Pith."
        )
    return None
