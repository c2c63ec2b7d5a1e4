from typing import get_args

import pytest

from gateway.settings.models import Provider
from workers.models.protocol import ModelError
from workers.models.wires import PRESETS, Endpoint, key_variable, open_wire


def test_every_provider_has_a_preset():
    assert set(PRESETS) == set(get_args(Provider))


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "openrouter", "deepseek"])
def test_a_missing_key_is_named(provider):
    with pytest.raises(ModelError, match=f"needs a key: set {key_variable(provider)}"):
        open_wire(Endpoint(provider, "some-model", api_key=" "))


def test_a_key_is_trimmed_checked_and_never_printed():
    assert Endpoint("openai", "m", api_key=" secret\r\n").key() == "secret"
    assert "secret" not in repr(Endpoint("openai", "m", api_key="secret"))
    with pytest.raises(ModelError, match=r"^OUR_KEY has a character"):
        Endpoint("openai", "m", api_key="“secret”", key_source="OUR_KEY").key()


def test_a_key_that_openai_issued_is_kept_from_another_companys_server():
    def sent(key, address):
        return Endpoint("openai-compatible", "m", address, key).key()

    assert sent("sk-proj-abc", "https://models.example/v1") is None
    assert sent("sk-proj-abc", "https://api.openai.com.example/v1") is None
    assert sent("sk-proj-abc", "https://api.openai.com/v1") == "sk-proj-abc"
    assert sent("their-own-key", "https://models.example/v1") == "their-own-key"


@pytest.mark.parametrize("address", [None, "localhost:8080/v1", "http://", "http://host:port", "ftp://host"])
def test_a_compatible_server_needs_a_proper_address(address):
    with pytest.raises(ModelError, match="base_url"):
        open_wire(Endpoint("openai-compatible", "some-model", address))


@pytest.mark.parametrize(
    ("provider", "given"),
    [
        ("ollama", "http://box:1"),
        ("anthropic", "http://box:1/v1/"),
        ("openai-compatible", "http://box:1/v1/chat/completions"),
    ],
)
def test_an_address_is_taken_as_manuals_write_it(provider, given):
    assert Endpoint(provider, "some-model", given).address() == "http://box:1/v1"
