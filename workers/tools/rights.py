"""Who may use what starts out closed: MCP servers and documents."""

from gateway.domain.chat import Address, Rank
from workers.tools.tool import Scope


def names(chats: tuple[str, ...], address: Address) -> bool:
    """Whether a setting names this chat, as `ID` or `PLATFORM:ID`. Its threads are named with it."""
    return address.chat in chats or f"{address.platform}:{address.chat}" in chats


def is_open(scope: Scope, chats: tuple[str, ...]) -> bool:
    """Open to admins in private, and to everyone in the chats that its setting names."""
    address = scope.session.address
    return names(chats, address) or (scope.requester.rank >= Rank.ADMIN and not address.shared)
