"""config.yaml and .env, as people write them and get them wrong."""

import os
from pathlib import Path

import pytest

from gateway.domain.problem import Problem
from gateway.settings import manual
from gateway.settings.files import MAX_BYTES, default_home, load
from gateway.settings.schema import Settings
from workers.tools.mcp.endpoint import Endpoint

CLEAN = "model:\n  provider: openai\n  name: café\ntelegram:\n  admins: [12, -10034]\n"
ALIAS_BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


def loaded(home, content, name="config.yaml"):
    (home / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(home)


def complaint(home, content, name="config.yaml"):
    with pytest.raises(Problem) as refusal:
        loaded(home, content, name)
    assert "\n" not in str(refusal.value)
    assert name in str(refusal.value)
    return str(refusal.value)


def test_a_home_that_does_not_exist_has_the_defaults(tmp_path):
    assert load(tmp_path / "absent").settings == Settings()


@pytest.mark.parametrize("text", ["", "# later\n", "---\n", "model:\ntelegram:\n  admins:\nmcp_servers:\n"])
def test_an_empty_file_or_section_means_the_defaults(tmp_path, text):
    assert loaded(tmp_path, text).settings == Settings()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("model", "Model").replace("openai", "OpenAI"),
    ],
    ids=["byte-order mark", "UTF-16", "CRLF", "blank lines", "capitals"],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, saved):
    settings = loaded(tmp_path, saved).settings
    assert (settings.model.provider, settings.model.name) == ("openai", "café")
    assert settings.telegram.admins == ("12", "-10034")


def test_text_that_looks_like_a_number_or_a_date_is_kept_as_typed(tmp_path):
    text = "model: {name: 4.10}\nmcp_servers: {a: {command: x, args: [true, 2026-01-02], env: {PIN: 0123}}}"
    settings = loaded(tmp_path, text).settings
    assert settings.model.name == "4.10"
    assert settings.mcp_servers["a"].args == ("true", "2026-01-02")
    assert settings.mcp_servers["a"].env == {"PIN": "0123"}


def test_a_list_of_models_takes_bare_names_and_sections(tmp_path):
    fallbacks = loaded(tmp_path, "model: {fallbacks: [a, {name: 4.10, provider: ollama}]}").settings.model.fallbacks
    assert [(model.name, model.provider) for model in fallbacks] == [("a", None), ("4.10", "ollama")]


def test_null_lifts_a_cap(tmp_path):
    assert loaded(tmp_path, "spending: {daily_usd: null}").settings.spending.daily_usd is None


def test_a_section_may_borrow_from_another(tmp_path):
    text = "telegram: &both {admins: [1], allowed_users: [2]}\ndiscord: {admins: [3], <<: *both}"
    discord = loaded(tmp_path, text).settings.discord
    assert (discord.admins, discord.allowed_users) == (("3",), ("2",))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "compression:\n  treshold: 0.4",
            "compression.treshold is not a setting: the nearest is compression.threshold",
        ),
        ("hygiene_threshold: 0.4", "the nearest is compression.hygiene_threshold"),
        ("compression: {threshold: 50}", "compression.threshold should be less than or equal to 0.95"),
        ("compression: {threshold: half}", "compression.threshold should be a number"),
        ("compression: {enabled: maybe}", "compression.enabled should be true or false"),
        ("compression: {model_thresholds: {gpt-4.1: 2}}", "compression.model_thresholds.gpt-4.1 should be less"),
        ("max_turns: true", "max_turns should be a whole number or 'unlimited'"),
        ("timezone: Mars", "timezone should be a time zone"),
        ("telegram: {admins: 1 2}", "telegram.admins should be a list"),
        ("model: {fallbacks: [a, {provider: openai}]}", "model.fallbacks.name is required"),
        ("model: gpt", "model should be lines of `name: value`"),
        ("model:\n  name: a\n  name: b", "model.name is set twice (line 3)"),
        ("model:\n\tname: a", "line 2 is not valid YAML (found a tab"),
        ('model: {name: "\\UFFFFFFFF"}', "YAML does not allow"),
        ("model:\n  provider:\xa0openai\n  name: a", "line 2 has a no-break space"),
        ("- model", "should be lines of `name: value`"),
        ("model: &loop {<<: *loop}", "nested more than"),
        pytest.param("[" * 5000, "nested more than", id="deep"),
        pytest.param(ALIAS_BOMB, "aliases expand", id="alias bomb"),
        pytest.param("#" * (MAX_BYTES + 1), "limit of 256 KB", id="oversized"),
        ("model: {name: café}".encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named_in_one_sentence(tmp_path, text, expected):
    assert expected in complaint(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "model: {api_key: hunter2}",
        "max_turns: hunter2",
        "mcp_servers: {a: {command: x, env: {TOKEN: *hunter2}}}",
        "mcp_servers: {a: {command: x, env: {TOKEN: !hunter2 x}}}",
        "mcp_servers: {a: {command: x, env: {TOKEN: @hunter2}}}",
        "mcp_servers: {a: {command: x, env: {TOKEN:hunter2}}}",
        "mcp_servers: {a: {command: x, env: {TOKEN: hunter2, TOKEN: hunter2}}}",
        "mcp_servers: {a: {command: x, env: [TOKEN=hunter2]}}",
        "OPENAI_API_KEY=hunter2",
    ],
)
def test_no_complaint_quotes_a_secret(tmp_path, text):
    assert "hunter2" not in complaint(tmp_path, text)


def test_a_file_with_nearly_the_right_name_is_not_silently_ignored(tmp_path):
    assert "rename it to config.yaml" in complaint(tmp_path, CLEAN, "config.yml")


def test_the_environment_wins_over_the_secrets_file_and_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "from the environment")
    monkeypatch.setenv("DISCORD_BOT_TOKEN", "")
    text = "OPENAI_API_KEY=a\nDISCORD_BOT_TOKEN=b\nTELEGRAM_BOT_TOKEN=c\nGEMINI_API_KEY=\n"
    secrets = loaded(tmp_path, text, ".env").secrets
    assert (secrets["OPENAI_API_KEY"], secrets["TELEGRAM_BOT_TOKEN"]) == ("from the environment", "c")
    assert not {"DISCORD_BOT_TOKEN", "GEMINI_API_KEY"} & secrets.keys()
    assert "TELEGRAM_BOT_TOKEN" not in os.environ


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_secret_is_taken_as_written(tmp_path, encoding):
    text = "export openai_api_key = a${HOME}$b#c \r\n\r\n# note\r\n"
    assert loaded(tmp_path, text.encode(encoding), ".env").secrets["OPENAI_API_KEY"] == "a${HOME}$b#c"


@pytest.mark.parametrize("line", ["OPENAI_API_KEY: hunter2", "hunter2", 'OPENAI_API_KEY="hunter2'])
def test_a_broken_line_of_secrets_is_named_by_number(tmp_path, line):
    sentence = complaint(tmp_path, f"A=1\n\n{line}\n", ".env")
    assert "line 3 should be NAME=value" in sentence
    assert "hunter2" not in sentence


def test_the_home_may_be_relative_or_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PITH_HOME", "here")
    assert default_home() == tmp_path / "here"
    monkeypatch.setenv("PITH_HOME", "~/there")
    assert default_home() == Path.home() / "there"


def test_the_manual_lists_the_settings_as_they_are():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text("utf-8")
    assert "| `compression.threshold` | number > 0 and ≤ 0.95 | `0.5` |" in page
    assert page == manual.refreshed(page), "run: python -m gateway.settings.manual docs/settings.md"


def test_a_secret_in_small_letters_is_found_by_the_server_that_names_it(tmp_path):
    (tmp_path / ".env").write_text("my_key=madeup\n")
    server = "{url: 'http://wiki.test', headers: {Key: '${my_key}'}}"
    config = loaded(tmp_path, f"mcp_servers: {{wiki: {server}}}")
    assert Endpoint.of("wiki", config.settings.mcp_servers["wiki"], config.secrets).settings.headers == {
        "Key": "madeup"
    }
