"""The models that the settings name, each opened when it is first needed."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Self

from gateway.domain.chat import Preferences
from gateway.domain.problem import Problem
from gateway.settings.models import Serving
from gateway.settings.schema import Config
from gateway.store.database import Database
from workers.models import spec as specs
from workers.models import voice
from workers.models.accounts import Accounts, Clock
from workers.models.errand import Errand
from workers.models.gate import Gate
from workers.models.meter import Meter
from workers.models.model import Model
from workers.models.profile import Profile
from workers.models.retry import RetryPolicy
from workers.models.spec import Spec
from workers.models.wires import open_wire


class Models:
    def __init__(
        self, config: Config, db: Database, exits: AsyncExitStack, clock: Clock, retry: RetryPolicy, accounts: Accounts
    ) -> None:
        self._config, self._db, self._exits, self._clock, self._retry = config, db, exits, clock, retry
        self._settings = model = config.settings.model
        self.accounts = accounts
        self._main = specs.main(config)
        self._fallbacks = [specs.named(config, other) for other in model.fallbacks]
        self._choices: dict[str, Spec] = {}
        for spec in (self._main, *(specs.named(config, other) for other in model.choices), *self._fallbacks):
            self._choices.setdefault(spec.name.casefold(), spec)
        self._summariser, self._summariser_is_chosen = specs.summariser(config)
        self._opened: dict[tuple[Spec, bool], Model] = {}
        self._gates: dict[str, Gate] = {}

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        config: Config,
        db: Database,
        *,
        clock: Clock = lambda: datetime.now(UTC),
        retry: RetryPolicy | None = None,
        accounts: type[Accounts] = Accounts,
    ) -> AsyncIterator[Self]:
        async with AsyncExitStack() as exits:
            yield cls(config, db, exits, clock, retry or RetryPolicy(), accounts(config.settings, db, clock))

    @property
    def choices(self) -> list[str]:
        """The default first."""
        return [spec.name for spec in self._choices.values()]

    async def chat(self, preferences: Preferences) -> Model:
        """The chat's own model, or the default if it has none or its own is no longer on offer."""
        own = await self.find(preferences.model) if preferences.model else None
        return own or await self._model(self._main)

    async def find(self, name: str) -> Model | None:
        """One of the choices, or another at the main model's endpoint that the provider or the price table knows."""
        if spec := self._choices.get(name.casefold()):
            return await self._model(spec)
        model = await self._model(specs.other(self._config, name, None, Serving()))
        return model if model.profile.recognised else None

    async def summariser(self) -> Model:
        model = await self._model(self._summariser, summarises=True)
        if model.refused and not self._summariser_is_chosen:
            return await self._model(self._main, summarises=True)
        return model

    async def check(self) -> None:
        """Raise a `Problem` if a model cannot work. Only the main one has to be reachable now."""
        others = [*self._choices.values(), *self._fallbacks, self._summariser]
        if self._settings.transcription:
            others.append(specs.named(self._config, self._settings.transcription))
        for spec in others:
            spec.check()
        if trouble := (await self._model(self._main)).profile.trouble:
            raise trouble

    async def transcribe(self, errand: Errand, name: str, audio: bytes) -> str:
        if self._settings.transcription is None:
            raise Problem("I cannot listen to voice messages until the operator sets `model.transcription`.")
        spec = specs.named(self._config, self._settings.transcription)
        return await voice.transcribe(spec, self.accounts, self._gate(spec), self._retry, errand, name, audio)

    async def _model(self, spec: Spec, *, summarises: bool = False) -> Model:
        model = self._opened.get((spec, summarises)) or self._open(spec, summarises)
        await model.profile.ready()
        return model

    def _open(self, spec: Spec, summarises: bool) -> Model:
        """A model has other fallbacks when it summarises, and all else in common."""
        if twin := self._opened.get((spec, not summarises)):
            profile, meter = twin.profile, twin.meter
        else:
            spec.check()
            wire = open_wire(spec.endpoint)
            self._exits.push_async_callback(wire.close)
            profile = Profile(spec, wire, self._db, self._clock)
            self._exits.push_async_callback(profile.close)
            lifetime = self._settings.cache_lifetime
            meter = Meter(spec, wire, profile, self.accounts, None if lifetime == "auto" else lifetime)
        if not summarises:
            fallbacks = [partial(self._model, other) for other in self._fallbacks if other != spec]
        elif self._summariser_is_chosen:
            fallbacks = []
        else:
            fallbacks = [partial(self._model, other) for other in (self._main, *self._fallbacks) if other != spec]
        model = self._opened[spec, summarises] = Model(
            spec, profile, meter, self._gate(spec), self._db, self._retry, fallbacks
        )
        return model

    def _gate(self, spec: Spec) -> Gate:
        settings = self._settings
        chosen = "summary_concurrency" in settings.model_fields_set
        return self._gates.setdefault(
            spec.place, Gate(settings.concurrency, settings.summary_concurrency, chosen=chosen)
        )
