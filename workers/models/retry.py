"""The retry policy of model calls."""

import asyncio
import random
import time
from dataclasses import dataclass

import structlog

from workers.models.protocol import Transient

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    attempts: int = 5
    """At one model, when it fails in a way that may pass."""
    empty_attempts: int = 3
    """At one model, when it answers with nothing."""
    first_pause: float = 0.5
    seconds: float = 120
    """No retry at a model starts later than this after the call began."""

    def pause(self, failures: int, elapsed: float, retry_after: float | None) -> float | None:
        """Seconds until the next attempt, or `None` to give up. Never less than the provider asked for."""
        backoff = self.first_pause * 2.0 ** (failures - 1)
        # The jitter keeps calls that failed together from returning together.
        pause = max(retry_after or 0, backoff / 2) + random.uniform(0, backoff / 2)
        return pause if failures < self.attempts and elapsed + pause <= self.seconds else None


class Patience:
    """What one call has left under the policy."""

    def __init__(self, policy: RetryPolicy) -> None:
        self._policy = policy
        self._failures = 0
        self._began = time.monotonic()

    async def wait_out(self, error: Transient) -> None:
        """Return when it is time to try again, or raise the error with advice for the chat."""
        self._failures += 1
        pause = self._policy.pause(self._failures, time.monotonic() - self._began, error.retry_after)
        if pause is None:
            minutes = round((error.retry_after or 0) / 60)
            when = f"about {minutes:,} minutes" if minutes > 1 else "a little while"
            raise Transient(f"{error} Please try again in {when}.", error.retry_after) from error
        log.warning("model_retry", error=str(error), seconds=round(pause, 1))
        await asyncio.sleep(pause)
