"""Settings for when and how a session is compacted."""

from typing import Annotated, Literal

from pydantic import Field

from gateway.settings.section import Section

DEFAULT_TRIGGER = 80_000

Fraction = Annotated[float, Field(gt=0, le=0.95)]


class CompressionSettings(Section):
    enabled: bool = True
    """`false` turns the trigger off. The hard line and overflow recovery remain."""
    engine: Literal["summary", "trim", "claude"] = "summary"
    """Who writes the summary: the auxiliary model, nobody (`trim`), or Claude's server-side compaction."""
    threshold: Fraction = 0.50
    """The trigger, as a share of the window."""
    model_thresholds: dict[str, Fraction] = Field(default_factory=dict)
    """Part of a model's name, and its own `threshold`. The longest match wins."""
    threshold_tokens: Annotated[int, Field(ge=1000)] | None = DEFAULT_TRIGGER
    """The trigger is the lower of this and `threshold`. `null` lifts it."""
    early_cuts: bool = True
    """Compact below the trigger where that pays for itself. Raising the trigger past 80K also turns it off."""
    hygiene_threshold: Fraction = 0.85
    """The hard line, as a share of the window. It is never above three times the trigger."""
    tail_mode: Literal["lean", "legacy"] = "lean"
    """`lean` keeps 2.5% of the window word for word, from 10K to 25K tokens. `legacy` uses `target_ratio`."""
    target_ratio: Fraction = 0.20
    """The legacy tail, as a share of the trigger."""
    protect_last_n: Annotated[int, Field(ge=0, le=10_000)] = 20
    """Messages kept word for word, as long as a compaction still leaves at most 45% of the trigger."""
    min_tail_user_messages: Annotated[int, Field(ge=1, le=100)] = 1
    """Messages to the bot that are always kept word for word."""
    summary_wait: Annotated[float, Field(gt=0, le=600)] = 30
    """Seconds that a turn waits for summaries at the hard line, before a digest takes their place."""
    daily_background_tokens: Annotated[int, Field(ge=0)] = 1_000_000
    """Tokens of unaddressed messages that a session may have summarised ahead of need in a day."""
