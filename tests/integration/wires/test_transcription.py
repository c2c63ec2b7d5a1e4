import pytest

from tests.simulators.model import Fail, ModelSimulator
from workers.models.protocol import ModelError, Transient
from workers.models.wires import Endpoint
from workers.models.wires.transcription import LARGEST_AUDIO, transcribe


@pytest.mark.parametrize("name", ["voice.oga", "voice", 'My "song".MP3'])
async def test_a_recording_arrives_whole_under_a_name_that_the_server_takes(name):
    audio = bytes(range(256)) * 100
    async with ModelSimulator(key="key") as sim:
        sim.transcribe = lambda name, heard: " Hello. " if heard == audio else "Noise."
        assert await transcribe(Endpoint("openai", "whisper-1", sim.url, "key"), name, audio) == "Hello."


async def test_failures_are_plain_sentences():
    async with ModelSimulator() as sim:
        endpoint = Endpoint("openai-compatible", "whisper-1", sim.url)
        with pytest.raises(ModelError, match="Invalid file format"):
            await transcribe(endpoint, "voice.amr", b"audio")
        with pytest.raises(ModelError, match="too long to transcribe"):
            await transcribe(endpoint, "voice.ogg", bytes(LARGEST_AUDIO + 1))
        sim.transcribe = lambda name, audio: Fail(413)
        with pytest.raises(ModelError, match="too long to transcribe"):
            await transcribe(endpoint, "voice.ogg", b"audio")
        sim.transcribe = lambda name, audio: Fail(503)
        with pytest.raises(Transient):
            await transcribe(endpoint, "voice.ogg", b"audio")
