"""The wire formats, and which provider speaks which."""

from workers.models.protocol import Wire
from workers.models.wires.endpoint import PRESETS, Endpoint, key_variable

__all__ = ["PRESETS", "Endpoint", "key_variable", "open_wire"]


def open_wire(endpoint: Endpoint) -> Wire:
    """Raises `ModelError` if a key or an address is missing. The SDK is not imported until the first call."""
    match endpoint.provider:
        case "offline":
            from workers.models.wires.offline import Offline

            return Offline()
        case "anthropic":
            from workers.models.wires.messages import Messages

            return Messages(endpoint)
        case "openai":
            from workers.models.wires.responses import Responses

            return Responses(endpoint)
        case _:
            from workers.models.wires.chat import ChatCompletions

            return ChatCompletions(endpoint)
