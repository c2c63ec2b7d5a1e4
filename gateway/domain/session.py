"""The state of one conversation."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from gateway.domain.chat import Address, Chat, Rank, Speaker
from gateway.domain.message import Message


@dataclass(frozen=True, slots=True)
class Turn:
    """A request that has entered the transcript and has no reply yet."""

    seq: int
    request: Message
    """The requester's newest message, which the reply will answer."""
    checked: bool = False
    """Hygiene has passed it on to the agent."""
    late: bool = False
    """The request is hours old, so nothing is done on it without asking again."""
    steps: int = 0
    spent_tokens: int = 0
    """What its calls read uncached, and wrote."""
    seconds: float = 0
    notes: tuple[str, ...] = ()
    """Lines to add under the reply."""

    def yields_to(self, speaker: Speaker) -> bool:
        """Whether they may stop it."""
        return speaker.id == self.request.speaker.id or speaker.rank >= Rank.MODERATOR


@dataclass(frozen=True, slots=True)
class Measure:
    """What the provider counted in the last request, beside what we had estimated."""

    model: str
    cut_id: int
    estimated: int
    reported: int
    cached: int
    at: datetime
    seq: int = 0
    """The last entry of that request."""
    lapses: int = 0
    """How often the session has come back from a pause to find the cache gone."""
    at_cut: int = 0
    """The estimate of the first request under this cut."""
    rent: float = 0
    """What has been paid since then for carrying what the view has grown by."""


@dataclass(frozen=True, slots=True)
class Session:
    id: int
    address: Address
    chat: Chat
    start_seq: int
    """The first entry since /new. Nothing before it is shown, summarised or recalled."""
    started_at: datetime
    last_seq: int
    cut_id: int
    """Counts up from 0, which stands for the empty cut."""
    revision: int
    """Counts erasures, the one change to stored entries."""
    tokens: int
    """The size of the view, from stored counts."""
    said_tokens: int
    """All that was said since /new: the size that the view would have with no compaction."""
    turn: Turn | None
    measure: Measure | None
    pending: int
    """Inbox rows that wait for the lease holder."""
    stop_requested: bool
    fence: int
    strikes: int
    """Leases taken in a row that ended in a crash or an error, with nothing committed."""

    def zone(self, default: str) -> ZoneInfo:
        return ZoneInfo(self.chat.preferences.timezone or default)
