"""A model as the rest of Pith calls it: one `complete` that retries, falls back and keeps the accounts."""

import re
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import structlog

from gateway.domain.prompt import Prompt
from gateway.domain.session import Session
from gateway.store.database import Database
from workers.models import images
from workers.models.caps import CapReached
from workers.models.errand import Errand
from workers.models.gate import Gate
from workers.models.meter import Meter
from workers.models.prices import Rates
from workers.models.profile import Profile, WindowSource
from workers.models.protocol import Completion, ModelError, OutputTooLarge, Overflow, Request, Transient
from workers.models.retry import Patience, RetryPolicy
from workers.models.spec import Spec
from workers.models.wires.errors import Refused

__all__ = ["CapReached", "Errand", "Model", "Rates"]

log = structlog.get_logger()

OnText = Callable[[str], None] | None

USUAL_MAX_TOKENS = 16_000
_LEAST_MAX_TOKENS = 256
_MOST_SHORTENINGS = 6
_LEAST_MODEL_LIMIT = 4096
"""A lower limit than this is more likely what was left of the window than all that the model can write."""

_REST_SECONDS = 60
_GIVE_UP_SECONDS = 3600

_BLIND = re.compile(
    r"(?s)(?=.*(image|vision|multi-?modal))(?!.*(format|media.type|unsupported image))"
    r".*(support|not a multi|unknown variant|not enabled)"
)
"""Tells a model that sees no images from one that could not read these."""


@dataclass(eq=False)
class Model:
    spec: Spec
    profile: Profile
    meter: Meter
    gate: Gate
    db: Database
    retry: RetryPolicy
    fallbacks: Sequence[Callable[[], Awaitable["Model"]]]
    """Each is opened only when it is needed."""

    _blind: bool = field(default=False, init=False)
    _refused_images: set[int] = field(default_factory=set, init=False)
    _longest_reply: int | None = field(default=None, init=False)
    _resting_until: float = field(default=0, init=False)
    _refused_until: float = field(default=0, init=False)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def window(self) -> int:
        return self.profile.window[0]

    @property
    def window_source(self) -> WindowSource:
        return self.profile.window[1]

    @property
    def rates(self) -> Rates | None:
        """Below the price step. `None` if the price is unknown."""
        return tariff.base if (tariff := self.profile.tariff) else None

    @property
    def price_step(self) -> int | None:
        """The prompt size above which the price jumps."""
        return tariff.steps[0][0] if (tariff := self.profile.tariff) and tariff.steps else None

    @property
    def sees_images(self) -> bool:
        return self.spec.serving.vision and not self._blind

    @property
    def concurrency(self) -> int:
        """Summaries that may run at once at its endpoint."""
        return self.gate.serial_summaries if self.profile.serial else self.gate.summaries

    @property
    def refused(self) -> bool:
        """The provider has lately turned it down in a way that no retry mends, such as not having it."""
        return self.profile.denied or time.monotonic() < self._refused_until

    def cache_warm(self, session: Session) -> bool:
        return self.meter.warm(session)

    async def complete(self, prompt: Prompt, errand: Errand, on_text: OnText = None) -> Completion:
        """A reply with text or calls. `on_text` is given the whole text of the current attempt so far.

        Raises `Overflow` if the prompt must shrink, by when `window` is up to date, and otherwise a
        `ModelError` whose sentence is fit for the chat.
        """
        fallbacks = () if errand.compact else self.fallbacks
        try:
            return await self._with_images(prompt, errand, on_text, patient=not fallbacks)
        except (Overflow, CapReached):
            raise
        except ModelError as error:
            failure = error
        if isinstance(failure, Transient):
            self._resting_until = time.monotonic() + _REST_SECONDS
        for opening in fallbacks:
            other = await opening()
            if prompt.tokens + _LEAST_MAX_TOKENS > other.window:
                continue
            log.warning("model_fallback", model=self.name, fallback=other.name, error=str(failure))
            try:
                completion = await other._with_images(prompt, errand, on_text, patient=True)
            except CapReached:
                raise
            except ModelError as error:
                log.warning("model_fallback_failed", fallback=other.name, error=str(error))
                continue
            if isinstance(failure, Refused):
                self._refused_until = time.monotonic() + _GIVE_UP_SECONDS
            return completion
        raise failure

    async def _with_images(self, prompt: Prompt, errand: Errand, on_text: OnText, *, patient: bool) -> Completion:
        """A model that has just failed for long, and has fallbacks, is given one attempt and no retries."""
        retry = self.retry if patient or time.monotonic() > self._resting_until else replace(self.retry, attempts=1)
        if prompt.checkpoint:
            prompt = prompt.readable_by(self.spec.endpoint.origin)
        request = Request(prompt, self._max_tokens(prompt, errand.max_tokens), errand.key, compact=errand.compact)
        if not (wanted := images.wanted(prompt)):
            return await self._persist(request, errand, on_text, retry)
        loaded = await images.load(
            self.db, errand.session.id, wanted - self._refused_images if self.sees_images else set()
        )

        async def showing(kept: Iterable[int], on_text: OnText) -> Completion:
            shown = {each: loaded[each] for each in kept}
            trial = replace(request, prompt=images.keeping(prompt, shown), images=shown)
            return await self._persist(trial, errand, on_text, retry)

        try:
            return await showing(loaded, on_text)
        except Refused as error:
            if not loaded:
                raise
            refusal = error
        # Servers word this refusal in many ways. Whether the call goes through without an image settles it.
        unseeing = await showing((), on_text if len(loaded) == 1 else None)
        log.warning("image_refused", model=self.name, error=str(refusal))
        for kept, blamed in images.trials(loaded):
            try:
                completion = await showing(kept, on_text)
            except Refused as error:
                refusal = error
            else:
                self._refused_images.update(blamed)
                return completion
        self._refused_images.update(loaded)
        self._blind = bool(_BLIND.match(refusal.said[:1000]))
        return unseeing

    def _max_tokens(self, prompt: Prompt, asked: int | None) -> int:
        """The prompt's size is an estimate, so a twentieth of it, and more for a small one, is kept in hand."""
        room = max(self.window - prompt.tokens - max(prompt.tokens // 20, 150), _LEAST_MAX_TOKENS)
        wanted = asked or self.spec.serving.max_output or USUAL_MAX_TOKENS
        return min(wanted, room, self.profile.max_output or room, self._longest_reply or room)

    async def _persist(self, request: Request, errand: Errand, on_text: OnText, retry: RetryPolicy) -> Completion:
        patience, empties, shortenings = Patience(retry), 0, 0
        while True:
            try:
                async with self.gate.enter(
                    summary=errand.purpose == "summary", background=errand.background, serial=self.profile.serial
                ):
                    completion = await self.meter.attempt(request, errand, on_text)
            except Overflow as overflow:
                if overflow.window:
                    await self.profile.learn(overflow.window)
                if not self._reply_is_the_excess(request, overflow):
                    raise
                request = replace(request, max_tokens=self._max_tokens(request.prompt, request.max_tokens // 2))
                continue
            except OutputTooLarge as error:
                if error.window:
                    await self.profile.learn(error.window)
                shortenings += 1
                request = replace(request, max_tokens=self._shorter(request.max_tokens, error.most, shortenings))
                continue
            except Transient as error:
                await patience.wait_out(error)
                continue
            if completion.text.strip() or completion.calls or (request.compact and completion.native):
                return completion
            empties += 1
            if completion.stop == "refusal":
                raise EmptyReply("The model declined to answer that.")
            if empties >= retry.empty_attempts:
                raise EmptyReply("The model answered with nothing, several times over. Please try again.")
            if completion.stop == "length":  # It spent them all on thinking.
                request = replace(request, max_tokens=self._max_tokens(request.prompt, request.max_tokens * 4))

    def _reply_is_the_excess(self, request: Request, overflow: Overflow) -> bool:
        """vLLM counts the reply against the window, and names the window but not the prompt's size."""
        if not overflow.window or overflow.prompt_tokens:
            return False
        prompt, reply = request.prompt.tokens, request.max_tokens
        return prompt < overflow.window * 0.75 < prompt + reply and reply // 2 > max(
            overflow.window // 16, _LEAST_MAX_TOKENS
        )

    def _shorter(self, refused: int, most: int | None, times: int) -> int:
        """If there is no room for even a short reply, it is the prompt that must shrink."""
        if most is not None and most < refused:
            self._longest_reply, shorter = max(most, _LEAST_MODEL_LIMIT), most
        else:
            shorter = 1 << max(0, (refused - 1).bit_length() - 1)  # Limits tend to be powers of two.
        if shorter < _LEAST_MAX_TOKENS or times > _MOST_SHORTENINGS:
            raise Overflow from None
        return shorter


class EmptyReply(ModelError):
    """The model is there, but gave neither text nor a call."""
