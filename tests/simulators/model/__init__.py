"""A strict model server on loopback, which speaks Chat Completions, Responses and Messages.

async with ModelSimulator(window=32_000) as sim:
    sim.respond = lambda request: Say("Hello.")
    ...  # Point a model's base_url at sim.url.
    assert not sim.refused
"""

from tests.simulators.model.billing import Price
from tests.simulators.model.request import Call, Message, ModelRequest, Refusal
from tests.simulators.model.script import Fail, Say, in_order
from tests.simulators.model.server import ModelSimulator

__all__ = ["Call", "Fail", "Message", "ModelRequest", "ModelSimulator", "Price", "Refusal", "Say", "in_order"]
