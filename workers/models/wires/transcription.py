"""Speech to text, on an OpenAI-compatible /audio/transcriptions."""

from pydantic import BaseModel

from workers.models.protocol import ModelError, Overflow
from workers.models.wires.connection import Connection
from workers.models.wires.endpoint import Endpoint
from workers.models.wires.sdk import Form

LARGEST_AUDIO = 25 * 2**20


class _Transcript(BaseModel):
    text: str


async def transcribe(endpoint: Endpoint, name: str, audio: bytes) -> str:
    """`name` is the file's name, whose ending tells the server the format. Raises only `ModelError`."""
    if endpoint.provider in ("anthropic", "offline"):
        raise ModelError(f"The provider {endpoint.provider} cannot transcribe speech.")
    too_long = ModelError("The recording is too long to transcribe.")
    if len(audio) > LARGEST_AUDIO:
        raise too_long
    ending = name.rpartition(".")[2].lower() if "." in name else "ogg"
    if ending in ("oga", "opus"):  # Telegram's names for Ogg, which not every server knows.
        ending = "ogg"
    connection = Connection(endpoint)
    form: Form = {"model": (None, endpoint.model.encode()), "file": (f"audio.{ending}", audio)}
    try:
        heard = await connection.fetch(f"{connection.address}/audio/transcriptions", _Transcript, form)
    except Overflow:
        raise too_long from None
    finally:
        await connection.close()
    return heard.text.strip()
