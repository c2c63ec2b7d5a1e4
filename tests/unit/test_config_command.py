"""`pith config get`, `set` and `list`."""

import io
import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.domain.problem import Problem
from gateway.settings.files import load
from pith.cli.config import app, change

COMMENTED = """\
# My bot
model:
  name: "4.10"  # the good one
  # base_url: http://localhost
telegram:
  admins:
    - 12  # me
compression:
  threshold: 0.50  # half
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PITH_HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def config(home, capsys):
    def run(*words):
        app(list(words), result_action="return_value", exit_on_error=False)
        return capsys.readouterr().out.strip()

    return run


def test_get_shows_the_default_of_a_setting_that_is_not_in_the_file(config):
    assert config("get", "compression.threshold") == "0.5"
    assert config("get", "model.base_url") == "null"
    assert "spending.daily_usd = 20" in config("get", "spending")


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("compression.threshold", "0.6", 0.6),
        ("compression.enabled", "false", False),
        ("compression.threshold_tokens", "null", None),
        ("compression.model_thresholds.gpt-4.1", "0.3", 0.3),
        ("compression.model_thresholds", "{llama3.2: 0.4}", {"llama3.2": 0.4}),
        ("max_turns", "unlimited", "unlimited"),
        ("model.name", "4.10", "4.10"),
        ("model.name", "@cf/llama: 8b #2", "@cf/llama: 8b #2"),
        ("auxiliary.compression.model", "small", "small"),
        ("telegram.allowed_chats", "-1001234", ["-1001234"]),
        ("telegram.allowed_chats", "-1,-2", ["-1", "-2"]),
        ("telegram.admins", "[1, 2]", ["1", "2"]),
        ("telegram.admins", "", []),
        ("mcp_servers.example.org.command", "serve", "serve"),
    ],
)
def test_what_is_set_is_what_is_got(config, key, typed, meant):
    config("set", key, typed)
    assert json.loads(config("get", key, "--json")) == meant


def test_set_changes_one_line_and_keeps_every_comment(config, home):
    (home / "config.yaml").write_text(COMMENTED)
    config("set", "compression.threshold", "0.65")
    assert (home / "config.yaml").read_text() == COMMENTED.replace("0.50", "0.65")


@pytest.mark.parametrize(
    "text", ["# first\n# second", "# first\nmodel:\n  # second\n", "Model:  # first\n# second\ntimezone: UTC\n"]
)
def test_comments_with_no_setting_beside_them_are_kept_too(config, home, text):
    (home / "config.yaml").write_text(text)
    config("set", "model.name", "big")
    after = (home / "config.yaml").read_text()
    assert (after.count("# first"), after.count("# second")) == (1, 1)
    assert load(home).settings.model.name == "big"


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("compression.threshold", "5", "compression.threshold should be less than"),
        ("compression.treshold", "0.5", "the nearest is compression.threshold"),
        ("telegram.admins", "[1", "not valid YAML"),
        ("timezone.city", "Rome", "timezone has no settings inside it"),
        ("model.api_key", "abc", "go in .env"),
    ],
)
def test_a_wrong_change_leaves_the_file_as_it_was(config, home, key, value, expected):
    (home / "config.yaml").write_text(COMMENTED)
    with pytest.raises(Problem, match=expected):
        config("set", key, value)
    assert (home / "config.yaml").read_text() == COMMENTED


def test_set_can_mend_a_value_that_stops_pith_from_starting(config, home):
    (home / "config.yaml").write_text("compression: {threshold: 50}")
    config("set", "compression.threshold", "0.5")
    assert load(home).settings.compression.threshold == 0.5


def test_an_admin_of_one_platform_does_not_reach_another_through_an_alias(config, home):
    (home / "config.yaml").write_text("telegram: &both {admins: [1]}\ndiscord: *both\n")
    with pytest.raises(Problem, match="alias"):
        config("set", "discord.admins", "2")
    assert load(home).settings.telegram.admins == ("1",)


def test_changes_made_at_the_same_time_are_all_kept(home):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: change(f"compression.model_thresholds.m{n}", "0.3"), range(8)))
    assert len(load(home).settings.compression.model_thresholds) == 8


def test_a_secret_goes_to_its_own_file_and_both_files_are_private(config, home):
    (home / ".env").write_text("# keys\n\nOPENAI_API_KEY=old\nOTHER=1\nOPENAI_API_KEY=older")
    secret = "it's a \\ $HOME #key\\"
    assert secret not in config("set", "OPENAI_API_KEY", secret)
    config("set", "model.name", "big")

    assert load(home).secrets["OPENAI_API_KEY"] == secret
    assert (home / ".env").read_text().startswith("# keys\n\nOPENAI_API_KEY=")
    assert "old" not in (home / ".env").read_text()
    assert load(home).secrets["OTHER"] == "1"
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in home.iterdir()} == {
        ".env": 0o600,
        "config.yaml": 0o600,
    }


def test_a_secret_under_a_name_that_pith_would_not_look_for_is_pointed_out(home, capsys):
    change("TELEGRAM_TOKEN", "12:abc")
    assert "nearest usual name is TELEGRAM_BOT_TOKEN" in capsys.readouterr().err


def test_a_secret_can_be_given_on_standard_input(config, home, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("12:abc\n"))
    config("set", "TELEGRAM_BOT_TOKEN")
    assert load(home).secrets["TELEGRAM_BOT_TOKEN"] == "12:abc"


@pytest.mark.parametrize(
    "words",
    [["list"], ["list", "--json"], ["get", "mcp_servers"], ["get", "mcp_servers.a.env.X"], ["get", "OPENAI_API_KEY"]],
)
def test_no_secret_is_ever_shown(config, home, words):
    (home / ".env").write_text("OPENAI_API_KEY=hunter2\nDATABASE_URL=postgresql://me:hunter2@db/pith")
    (home / "config.yaml").write_text("""
model: {base_url: "https://me:hunter2@models.example/v1?key=hunter2"}
mcp_servers:
  a: {command: x, args: [--token, hunter2, --api-key=hunter2, "postgres://me:hunter2@db"], env: {X: hunter2}}
  b: {url: "https://tools.example/hunter2/mcp", headers: {Authorization: Bearer hunter2}}
""")
    shown = config(*words)
    assert "hunter2" not in shown
    assert "********" in shown


def test_unset_brings_back_the_default_and_keeps_the_rest(config, home):
    (home / "config.yaml").write_text(COMMENTED + "mcp_servers:\n  broken: {command: nothing}\n")
    config("set", "compression.threshold", "0.3")
    config("unset", "compression.threshold")
    config("unset", "mcp_servers.broken")
    assert (config("get", "compression.threshold"), load(home).settings.mcp_servers) == ("0.5", {})
    assert "# the good one" in (home / "config.yaml").read_text()
    with pytest.raises(Problem, match="is not in it"):
        config("unset", "timezone")
