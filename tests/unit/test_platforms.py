"""What every platform has in common."""

from typing import get_args

import pytest

from gateway.domain.message import Invocation
from gateway.domain.platform import BOTS, BotPlatform
from gateway.platforms import bots
from gateway.settings.schema import Config, Settings


def test_every_platform_has_a_row_settings_and_an_adapter_that_its_token_turns_on(tmp_path):
    assert tuple(BOTS) == get_args(BotPlatform)
    for platform, bot in BOTS.items():
        adapters = bots.configured(Config(tmp_path, Settings(), {bot.variable: "token"}), [])
        assert [adapter.platform for adapter in adapters] == [platform]


@pytest.mark.parametrize(
    ("text", "command"),
    [
        (" /Pin  Two\nlines ", Invocation("pin", "Two\nlines")),
        ("/new", Invocation("new")),
        ("/no-such_1", Invocation("no-such_1")),
        ("/etc/hosts", None),
        ("/2 of them", None),
        ("/", None),
        ("try /new", None),
    ],
)
def test_a_command_is_read_from_text_and_written_back(text, command):
    assert Invocation.parse(text) == command
    assert command is None or Invocation.parse(str(command)) == command
