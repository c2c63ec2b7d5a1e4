"""The lines that a session's size is held to, from the settings and the model's window."""

from dataclasses import dataclass, replace

from gateway.domain.chat import Preferences
from gateway.settings.compression import DEFAULT_TRIGGER, CompressionSettings

LEFT_AFTER_COMPACTION = 0.45
"""Of the trigger. Aiming well below it is what keeps one compaction from following another."""

IN_SIGHT = 0.7
"""Of the trigger. From here on summaries are prepared; a session that stays below pays for none."""


@dataclass(frozen=True, slots=True)
class Limits:
    """All in tokens, but for the two counts of messages."""

    window: int
    trigger: int
    hard_line: int
    tail: int
    protect_last_n: int
    min_requests: int
    enabled: bool
    """Without it only the hard line compacts, and the trigger merely sets how far."""
    early_cuts: bool

    @property
    def target(self) -> int:
        return int(self.trigger * LEFT_AFTER_COMPACTION)

    @property
    def due_at(self) -> int:
        return self.trigger if self.enabled else self.hard_line

    @property
    def request_page(self) -> int:
        """The most of one message that is shown at once."""
        return min(20_000, self.window // 4)

    def result_page(self, calls: int = 1) -> int:
        """The most of one tool result that is shown at once, when it is one of several."""
        return max(100, min(20_000, self.window // 8, self.window // 4 // calls))

    @property
    def recall(self) -> int:
        return min(2000, self.window // 16)

    @property
    def pins(self) -> int:
        return min(2000, self.target // 5)

    @property
    def stride(self) -> int:
        """Each time this much more has been said, the compact worker is asked to look."""
        return min(2000, max(1, self.trigger // 40))

    def summary(self, replaced: int) -> int:
        return min(max(replaced // 5, 2000), self.window // 20)

    def scaled(self, factor: float) -> "Limits":
        sizes = (self.window, self.trigger, self.hard_line, self.tail)
        window, trigger, hard_line, tail = (int(size * factor) for size in sizes)
        return replace(self, window=window, trigger=trigger, hard_line=hard_line, tail=tail)


def limits_for(
    settings: CompressionSettings, chosen: Preferences, model: str, window: int, price_step: int | None = None
) -> Limits:
    matches = [part for part in settings.model_thresholds if part.casefold() in model.casefold()]
    fraction = settings.model_thresholds[max(matches, key=len)] if matches else settings.threshold
    trigger = int(window * (chosen.threshold or fraction))
    trigger = min(trigger, chosen.threshold_tokens or settings.threshold_tokens or trigger)
    if price_step and not chosen.threshold_tokens and "threshold_tokens" not in settings.model_fields_set:
        trigger = min(trigger, int(price_step * 0.8))

    room_for_reply = min(1024, window // 8)
    hard_line = min(int(window * settings.hygiene_threshold), window - room_for_reply)
    if settings.enabled:
        hard_line = min(hard_line, 3 * trigger)
    trigger = min(trigger, hard_line)

    if (chosen.tail_mode or settings.tail_mode) == "lean":
        tail = min(max(window // 40, 10_000), 25_000)
    else:
        tail = int(trigger * settings.target_ratio)
    # Whoever raises the trigger wants a large view, not a small bill.
    early_cuts = settings.enabled and settings.early_cuts and trigger <= DEFAULT_TRIGGER
    counts = settings.protect_last_n, settings.min_tail_user_messages
    return Limits(window, trigger, hard_line, tail, *counts, settings.enabled, early_cuts)
