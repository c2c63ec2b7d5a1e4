"""A chat command, as the gateway needs to know it."""

from dataclasses import dataclass

from gateway.domain.chat import Rank


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    """Lower-case letters, digits and underscores, which is all that Telegram takes."""
    description: str
    """At most 100 characters, which is Discord's limit."""
    argument: str = ""
    """What may follow the name, in at most 100 characters. Empty if nothing may."""
    rank: Rank = Rank.MEMBER
    personal: bool = False
    """Show the answer to the asker alone, where the platform can."""
    in_order: bool = False
    """It changes the session, so it waits its turn and runs under the lease. Others run at once."""
    interrupts: bool = False
    """Its arrival stops the running turn."""
    listed: bool = True
    """False for one that only buttons run."""
