"""Who is heard, and with what rank. Closed by default."""

from dataclasses import dataclass

from gateway.allowlists import roles_in
from gateway.domain.chat import Rank
from gateway.domain.command import Command
from gateway.platforms.port import Arrival
from gateway.settings.platforms import PlatformSettings
from gateway.store.dossier import Dossier

PAIR = Command(
    "pair", "Become the first admin", "The code that Pith printed as it started", Rank.STRANGER, personal=True
)

_HEARD_FROM_ADMINS_ANYWHERE = ("allow", PAIR.name)


@dataclass(frozen=True, slots=True)
class Verdict:
    rank: Rank
    """In a shared chat, a member may yet turn out to be a moderator: only the platform knows."""
    whole_chat: bool = False
    """The chat itself is allowed, so what does not address the bot may be kept."""


def chat_is_allowed(lists: PlatformSettings, chat: str, dossier: Dossier) -> bool:
    if dossier.chat_level is not None:
        return dossier.chat_level != "denied"
    return chat in lists.allowed_chats or dossier.moved_from in lists.allowed_chats


def judge(lists: PlatformSettings, arrival: Arrival, dossier: Dossier) -> Verdict:
    """What an admin granted or denied outweighs the allowlists, but never the admins of the settings."""
    message = arrival.message
    address, user = message.address, message.speaker.id
    admin = user in lists.admins or dossier.user_level == "admin"
    if dossier.user_level == "denied" and not admin:
        return Verdict(Rank.STRANGER)

    has_role = not set(arrival.roles).isdisjoint(roles_in(lists))
    if not address.shared:
        if admin or has_role or dossier.user_level == "allowed" or user in lists.allowed_users:
            return Verdict(Rank.ADMIN if admin else Rank.MODERATOR, whole_chat=True)
        return Verdict(Rank.STRANGER)

    rank = Rank.ADMIN if admin else Rank.MEMBER
    if chat_is_allowed(lists, address.chat, dossier):
        return Verdict(rank, whole_chat=True)
    if has_role and dossier.chat_level != "denied":
        return Verdict(rank)
    if admin and message.command and message.command.name in _HEARD_FROM_ADMINS_ANYWHERE:
        return Verdict(rank)
    return Verdict(Rank.STRANGER)
