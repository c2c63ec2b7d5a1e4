"""Settings that cap what may be spent."""

from pydantic import NonNegativeFloat

from gateway.settings.section import Section


class SpendingSettings(Section):
    daily_usd: NonNegativeFloat | None = 20
    """Dollars a day for the whole instance. `null` lifts the cap."""
    member_daily_usd: NonNegativeFloat | None = 1
    """Dollars a day for each user who is not an admin. `null` lifts the cap."""
