"""What is known of one model: its window, its longest reply and its price, each from the best source."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from enum import StrEnum

import structlog

from gateway.store import limits
from gateway.store.database import DATABASE_DOWN, Database
from gateway.store.limits import KnownWindow
from workers.models import prices
from workers.models.accounts import Clock
from workers.models.prices import Listing, Tariff
from workers.models.protocol import ModelError, Transient, Wire
from workers.models.spec import Spec

log = structlog.get_logger()

DEFAULT_WINDOW = 32_768
OLLAMA_WINDOW = 4096
"""Ollama's smallest default. Past its window it drops messages and says nothing, so a guess must be low."""

REFUSAL_LASTS = timedelta(days=1)
"""An operator may have raised a window in a way that we cannot see. One refused call a day finds that out."""

_SMALLEST_WINDOW = 512
"""A lower number in an error is about something else."""

_FRESH = timedelta(minutes=5)
_FRESH_WHEN_DOWN = timedelta(seconds=15)
_SECONDS_TO_DESCRIBE = 15
_SECONDS_TO_LOAD = 120
"""Ollama knows a model's window only once it has loaded the model."""


class WindowSource(StrEnum):
    REFUSAL = "stated by the provider when it refused a prompt"
    SETTINGS = "from the settings"
    PROVIDER = "from the provider"
    PRICE_TABLE = "from the price table"
    GUESS = "a cautious default, as nothing states it; set context_length"


class Profile:
    def __init__(self, spec: Spec, wire: Wire, db: Database, clock: Clock) -> None:
        self._spec, self._wire, self._db, self._clock = spec, wire, db, clock
        self._id = f"{spec.place} {spec.name}"
        self._limits = KnownWindow()
        self._listing: Listing | None = None
        self._stale_at: datetime | None = None
        self._refreshing: asyncio.Task[None] | None = None
        self.serial = False
        self.trouble: ModelError | None = None
        """Why the provider did not describe the model, the last time that it was asked."""

    async def ready(self) -> None:
        """Waits only the first time. After that, what has grown stale is renewed in the background."""
        stale = self._stale_at is None or self._clock() >= self._stale_at
        if self._refreshing is None or (stale and self._refreshing.done()):
            self._refreshing = asyncio.create_task(self._refresh())
        if self._stale_at is None:
            await asyncio.shield(self._refreshing)

    async def close(self) -> None:
        if self._refreshing:
            self._refreshing.cancel()
            await asyncio.wait([self._refreshing])

    @property
    def window(self) -> tuple[int, WindowSource]:
        """In tokens, and where that figure comes from."""
        believed, known = self._believed(), self._limits
        recent = known.enforced_at is not None and self._clock() - known.enforced_at < REFUSAL_LASTS
        if known.enforced and recent and known.despite == self._beliefs() and known.enforced < believed[0]:
            return known.enforced, WindowSource.REFUSAL
        return believed

    @property
    def recognised(self) -> bool:
        """The provider or the price table knows it, and the provider has not denied it."""
        known = self._limits.described or (self._listing and self._listing.window) or self.tariff
        return bool(known) and not self.denied

    @property
    def denied(self) -> bool:
        return self.trouble is not None and not isinstance(self.trouble, Transient)

    @property
    def max_output(self) -> int | None:
        return self._spec.serving.max_output or self._limits.max_output

    @property
    def tariff(self) -> Tariff | None:
        if price := self._spec.serving.price:
            return prices.stated(price, self._spec.cache_terms)
        return self._listing.tariff(self._clock()) if self._listing else None

    async def learn(self, window: int) -> None:
        """Keep a window that the provider named in refusing a prompt."""
        if _SMALLEST_WINDOW <= window < self.window[0]:
            now, despite = self._clock(), self._beliefs()
            self._limits = replace(self._limits, enforced=window, enforced_at=now, despite=despite)
            log.warning("window_learnt", model=self._spec.name, window=window)
            async with self._db.connect() as connection:
                self._limits = await limits.note_refusal(connection, self._id, window, now, despite)

    def _believed(self) -> tuple[int, WindowSource]:
        if window := self._spec.serving.context_length:
            return window, WindowSource.SETTINGS
        listed = self._listing.window if self._listing else None
        if window := self._limits.described:
            # A router gives the total window even for a model whose prompt is capped below it.
            capped = listed if listed and window - listed == prices.OPENAI_OUTPUT else window
            return capped, WindowSource.PROVIDER
        if listed:
            return listed, WindowSource.PRICE_TABLE
        guess = OLLAMA_WINDOW if self._spec.provider == "ollama" else DEFAULT_WINDOW
        return guess, WindowSource.GUESS

    def _beliefs(self) -> str:
        return f"set {self._spec.serving.context_length}, described {self._limits.described}"

    async def _refresh(self) -> None:
        spec = self._spec
        if self._listing is None and not (spec.serving.price and spec.serving.context_length):
            self._listing = await asyncio.to_thread(prices.look_up, spec.provider, spec.name, spec.base_url)
        described, self.trouble = None, None
        try:
            async with asyncio.timeout(_SECONDS_TO_LOAD if spec.provider == "ollama" else _SECONDS_TO_DESCRIBE):
                described = await self._wire.describe()
        except TimeoutError:
            self.trouble = Transient(
                f"The server of {spec.name} does not answer: check that it runs, and its base_url."
            )
        except ModelError as error:
            self.trouble = error
        fresh = _FRESH_WHEN_DOWN
        self.serial = described.serial if described else self.serial
        if described and described.window:
            self._limits = replace(self._limits, described=described.window, max_output=described.max_output)
        # While the endpoint is down its last description holds: a smaller guess would set off needless compactions.
        with suppress(*DATABASE_DOWN):
            async with self._db.connect() as connection:
                if described is None:
                    self._limits = await limits.get(connection, self._id)
                else:
                    facts = described.window, described.max_output
                    self._limits, fresh = await limits.note_description(connection, self._id, *facts), _FRESH
        self._stale_at = self._clock() + fresh
