"""Settings that cap what may be spent."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from gateway.settings.section import Section


class SpendingSettings(Section):
    daily_usd: NonNegativeFloat | None = 20
    """Dollars a day for the whole instance. `null` lifts the cap."""
    chat_daily_usd: NonNegativeFloat | None = None
    """Dollars a day for each chat. `null` lifts the cap."""
    member_daily_usd: NonNegativeFloat | None = 1
    """Dollars a day for each user who is not an admin. `null` lifts the cap."""
    admin_share: Annotated[float, Field(ge=0, le=1)] = 0.2
    """The last part of the instance's and each chat's cap, which only admins can spend."""
    daily_tokens: NonNegativeInt | None = 2_000_000_000
    """Uncached tokens a day for the whole instance, on models whose price is unknown. `null` lifts the cap."""
    member_daily_tokens: NonNegativeInt | None = 200_000_000
    """The same, for each user who is not an admin."""
