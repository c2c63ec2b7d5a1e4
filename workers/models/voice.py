"""Transcribing a recording, under the same retries, caps and ledger as any other call."""

import asyncio
from dataclasses import replace
from decimal import Decimal

from gateway.store.ledger import Amount, Settlement
from workers.models import prices, savings
from workers.models.accounts import Accounts
from workers.models.errand import Errand
from workers.models.gate import Gate
from workers.models.protocol import ModelError, Transient, Usage
from workers.models.retry import Patience, RetryPolicy
from workers.models.spec import Spec

# Servers do not report what a recording cost, so it is worked out from its size.
_BYTES_A_SECOND = 4000
"""A voice message at 32 kbit/s."""
_HEARD_A_SECOND, _WRITTEN_A_SECOND = 25, 3
"""In tokens."""


async def transcribe(
    spec: Spec, accounts: Accounts, gate: Gate, retry: RetryPolicy, errand: Errand, name: str, audio: bytes
) -> str:
    from workers.models.wires import transcription

    bill = await _estimate(spec, accounts, seconds=len(audio) // _BYTES_A_SECOND + 1)
    held = Amount(tokens=bill.input + bill.output) if bill.cost is None else Amount(bill.cost)
    patience = Patience(retry)
    while True:
        try:
            async with (
                gate.enter(summary=False, background=errand.background),
                accounts.open(errand, spec.name, held) as tab,
            ):
                tab.settlement = replace(bill, outcome="stopped")
                try:
                    text = await transcription.transcribe(spec.endpoint, name, audio)
                except ModelError:
                    tab.settlement = Settlement("failed", cost=Decimal(0))
                    raise
                tab.settlement = bill
                return text
        except Transient as error:
            await patience.wait_out(error)


async def _estimate(spec: Spec, accounts: Accounts, seconds: int) -> Settlement:
    usage = Usage(input=seconds * _HEARD_A_SECOND, output=seconds * _WRITTEN_A_SECOND)
    if spec.serving.price:
        return savings.settlement("done", usage, prices.stated(spec.serving.price), estimated=True)
    listing = await asyncio.to_thread(prices.look_up, spec.provider, spec.name, spec.base_url)
    if listing.audio_hour is not None:
        usage = replace(usage, cost=round(listing.audio_hour * seconds / 3600, 8))
    return savings.settlement("done", usage, listing.tariff(accounts.now()), estimated=True)
