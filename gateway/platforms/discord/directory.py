"""What Pith knows of the bot's servers: channels, active threads and roles. It keeps no members and no messages."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from discord import Permissions

from gateway.domain.chat import Address
from gateway.platforms.discord import wire

_MODERATING = Permissions(manage_guild=True, manage_channels=True, manage_messages=True).value
_ADMINISTRATOR = Permissions(administrator=True).value


@dataclass(frozen=True, slots=True)
class Place:
    """Where a message is posted: a private chat, a channel or a thread."""

    id: int
    shared: bool
    parent: int | None = None
    guild: int | None = None

    @classmethod
    def at(cls, address: Address) -> "Place":
        parent = int(address.chat) if address.thread else None
        return cls(int(address.thread or address.chat), address.shared, parent)

    @classmethod
    def of(cls, channel: wire.Channel, guild: int | None) -> "Place":
        return cls(channel.id, guild is not None, channel.thread_of, guild)

    @property
    def chat(self) -> int:
        return self.parent or self.id

    @property
    def address(self) -> Address:
        return Address("discord", str(self.chat), str(self.id) if self.parent else "", self.shared)


@dataclass(slots=True)
class Server:
    name: str = ""
    owner: int | None = None
    joined_at: datetime | None = None
    roles: dict[int, wire.Role] = field(default_factory=dict)


class Directory:
    def __init__(self) -> None:
        self.servers: dict[int, Server] = {}
        self.channels: dict[int, wire.Channel] = {}

    def expect(self, guilds: Iterable[int]) -> None:
        """READY names the servers, and each is described later."""
        for guild in guilds:
            self.servers.setdefault(guild, Server())

    def note_guild(self, guild: wire.Guild) -> None:
        if guild.unavailable:
            return
        server = self.servers.setdefault(guild.id, Server())
        server.name, server.owner = guild.name, guild.owner_id
        server.joined_at = guild.joined_at or server.joined_at
        server.roles = {role.id: role for role in guild.roles}
        self.note_channels((*guild.channels, *guild.threads), guild.id)

    def forget_guild(self, guild: wire.Guild) -> None:
        if not guild.unavailable:
            self.servers.pop(guild.id, None)
            self.channels = {key: channel for key, channel in self.channels.items() if channel.guild_id != guild.id}

    def note_channels(self, channels: Iterable[wire.Channel], guild: int | None) -> None:
        for channel in channels:
            if channel.thread_metadata and channel.thread_metadata.archived:
                self.forget_channel(channel)
            else:
                self.channels[channel.id] = channel.model_copy(update={"guild_id": guild})

    def forget_channel(self, channel: wire.Channel) -> None:
        self.channels.pop(channel.id, None)

    def note_role(self, change: wire.RoleChange) -> None:
        roles = self.server(change.guild_id).roles
        if change.role:
            roles[change.role.id] = change.role
        elif change.role_id:
            roles.pop(change.role_id, None)

    def server(self, guild: int | None) -> Server:
        return self.servers.get(guild or 0) or Server()

    def guild_of(self, place: Place) -> int | None:
        channel = self.channels.get(place.chat)
        return place.guild or (channel.guild_id if channel else None)

    def title(self, place: Place) -> str:
        channel = self.channels.get(place.chat)
        name = f"#{channel.name}" if channel and channel.name else ""
        return f"{self.server(place.guild).name} {name}".strip()

    def moderates(self, place: Place, user: int, member: wire.Member) -> bool:
        """Whether they own the server, or may manage it, this channel or its messages."""
        held = self._permissions(place, user, member) if member.permissions is None else member.permissions
        return bool(held & (_MODERATING | _ADMINISTRATOR))

    def _permissions(self, place: Place, user: int, member: wire.Member) -> int:
        server, channel = self.server(place.guild), self.channels.get(place.chat)
        held = 0
        for role in (place.guild, *member.roles):  # The role of everyone has the guild's id.
            if role in server.roles:
                held |= server.roles[role].permissions
        if user == server.owner or held & _ADMINISTRATOR:
            return _ADMINISTRATOR
        for subjects in ((place.guild,), member.roles, (user,)):
            allowed = denied = 0
            for overwrite in channel.permission_overwrites if channel else ():
                if overwrite.id in subjects:
                    allowed, denied = allowed | overwrite.allow, denied | overwrite.deny
            held = held & ~denied | allowed
        return held
