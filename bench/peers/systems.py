"""How each system is set up and started.

All keep their defaults, except that:

- Pith and Hermes are given the cheaper model for summaries. nanobot has no setting for one.
- Pith is told the prices, which it would look up for a real model.
- Hermes is kept from downloading and probing, and in the group is told to listen.
- Where there are pauses, nanobot looks for idle sessions every second (see `clock`).
- For the latency at 70K tokens Pith's early cuts are off, since with them a chat does not stay that large.
"""

import json
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from bench.peers.model import CHAT_MODEL, PRICES, SUMMARY_MODEL, WINDOW

OWNER, GROUP = 1, -1001
CHECKOUT = Path(__file__).parents[2]
_CL100K = "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"
"""The name under which tiktoken caches that encoding."""


@dataclass(frozen=True)
class Setup:
    home: Path
    telegram_url: str
    token: str
    model_url: str
    users: Sequence[int]
    mcp_servers: dict[str, dict[str, object]]
    pauses: bool
    in_group: bool
    stay_large: bool


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    environment: dict[str, str]


@dataclass(frozen=True)
class System:
    title: str
    prepare: Callable[[Setup], Launch]
    hears_groups: bool = True
    acts_when_idle: tuple[int, float] | None = None
    """After how many idle seconds it does, and how many real ones it may take to notice."""


def _pith(setup: Setup) -> Launch:
    def price(model: str) -> dict[str, float]:
        return {name: float(getattr(PRICES[model], name)) for name in ("input", "output", "cache_read")}

    settings = {
        "model": {"name": CHAT_MODEL, "base_url": setup.model_url, "price": price(CHAT_MODEL)},
        "auxiliary": {"compression": {"model": SUMMARY_MODEL, "price": price(SUMMARY_MODEL)}},
        "telegram": {
            "api_url": setup.telegram_url,
            "admins": [OWNER],
            "allowed_users": list(setup.users),
            "allowed_chats": [GROUP] if setup.in_group else [],
        },
        "mcp_servers": setup.mcp_servers,
    } | ({"compression": {"early_cuts": False}} if setup.stay_large else {})
    home = _write(setup.home / "pith/config.yaml", settings)
    environment = {"PITH_HOME": str(home), "TELEGRAM_BOT_TOKEN": setup.token, "PYTHONPATH": str(CHECKOUT)}
    return Launch([sys.executable, "-m", "pith", "up"], environment)


def _hermes(setup: Setup) -> Launch:
    endpoint = {"provider": "custom", "base_url": setup.model_url, "api_key": "x"}
    listening = {
        "require_mention": True,
        "observe_unmentioned_group_messages": True,
        "allowed_chats": [str(GROUP)],
        "group_allowed_chats": [str(GROUP)],
    }
    # A fallback address spares it a DNS-over-HTTPS lookup. It is never dialled.
    extra = {"base_url": f"{setup.telegram_url}/bot", "fallback_ips": ["149.154.167.220"]}
    settings = {
        "model": endpoint | {"default": CHAT_MODEL, "context_length": WINDOW, "ollama_num_ctx": WINDOW},
        "auxiliary": {"compression": endpoint | {"model": SUMMARY_MODEL}},
        "telegram": {"extra": extra} | (listening if setup.in_group else {}),
        "mcp_servers": setup.mcp_servers,
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
    }
    environment = {
        "HERMES_HOME": str(_write(setup.home / "hermes/config.yaml", settings)),
        "OPENAI_API_KEY": "x",
        "TELEGRAM_BOT_TOKEN": setup.token,
        "TELEGRAM_ALLOWED_USERS": ",".join(map(str, setup.users)),
        "TELEGRAM_HOME_CHANNEL": str(OWNER),
        "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1",
    }
    return Launch(["hermes", "gateway", "run"], environment)


def _nanobot(setup: Setup) -> Launch:
    model = {"provider": "custom", "model": CHAT_MODEL, "contextWindowTokens": WINDOW}
    settings = {
        "agents": {"defaults": model | ({"idleCompactCheckIntervalSeconds": 0} if setup.pauses else {})},
        "providers": {"custom": {"apiKey": "x", "apiBase": setup.model_url}},
        "channels": {"telegram": {"enabled": True, "token": setup.token, "allowFrom": list(map(str, setup.users))}},
        "tools": {"mcpServers": setup.mcp_servers},
    }
    _write(setup.home / ".nanobot/config.json", settings)
    shutil.copy(str(files("tiktoken_ext") / "data/cl100k_base.tiktoken"), setup.home / _CL100K)
    environment = {"TIKTOKEN_CACHE_DIR": str(setup.home), "BENCH_TELEGRAM_URL": f"{setup.telegram_url}/bot"}
    return Launch(["nanobot", "gateway", "--foreground"], environment)


def _write(file: Path, settings: object) -> Path:
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(settings))
    return file.parent


SYSTEMS = {
    "pith": System("Pith", _pith),
    "hermes": System("Hermes", _hermes),
    "nanobot": System("nanobot", _nanobot, hears_groups=False, acts_when_idle=(15 * 60, 1.2)),
}
