"""`pith up`, `pith gateway`, `pith worker` and `pith health`."""

import sys
from typing import Literal

from gateway.domain.problem import Problem
from pith.cli.options import Flag

NEXT_STEP = """\
Next, run `{pith} setup` in a terminal. Or give Pith a model and a bot yourself, then run it again:

    {pith} config set model.provider openai      # or anthropic, gemini, openrouter, ollama, ...
    {pith} config set model.name {model}
    {pith} config set OPENAI_API_KEY             # asks for the key
    {pith} config set TELEGRAM_BOT_TOKEN         # or DISCORD_BOT_TOKEN; with neither, try `{pith} chat`
"""


def up() -> None:
    """Run everything: the gateway and every worker, and Postgres and Redis unless you name your own."""
    from gateway.queues import ROLES
    from gateway.settings.files import default_home, load
    from pith import process
    from pith.services import only_one_up

    config = load(default_home())
    with only_one_up(config.home):
        adapters = process.configured_adapters(config)
        if not adapters:
            print("Neither TELEGRAM_BOT_TOKEN nor DISCORD_BOT_TOKEN is set, so only `pith chat` reaches this Pith.")
        process.run(adapters, ROLES, page=True, config=config)


def gateway() -> None:
    """Run the Telegram and Discord adapters alone."""
    from gateway.settings.files import default_home, load
    from pith import process

    config = load(default_home())
    if not (adapters := process.configured_adapters(config)):
        raise Problem("A gateway needs TELEGRAM_BOT_TOKEN or DISCORD_BOT_TOKEN.")
    process.run(adapters, (), config=config)


def worker(*roles: Literal["hygiene", "agent", "compact"]) -> None:
    """Run worker roles alone.

    Parameters
    ----------
    roles
        With none given, all three.
    """
    from gateway.queues import ROLES
    from pith import process

    process.run((), tuple(dict.fromkeys(roles)) or ROLES)


def health(*, ready: Flag = False) -> None:
    """Exit with 0 if a Pith process runs here in this PITH_HOME, and every one is live.

    Parameters
    ----------
    ready
        Also require that each has started, is not stopping, and reaches Postgres and Redis.
    """
    import socket
    from contextlib import closing
    from http.client import HTTPConnection, HTTPException

    from gateway.settings.files import default_home
    from pith.monitoring.processes import running

    home = default_home()
    if not (here := [process for process in running(home) if process.host == socket.gethostname()]):
        raise Problem(f"No Pith process on this machine runs in {home}.")
    for process in here:
        try:
            with closing(HTTPConnection("127.0.0.1", process.port, timeout=6)) as connection:
                connection.request("GET", "/health/ready" if ready else "/health/live")
                answer = connection.getresponse()
                if answer.status != 200:
                    raise Problem(f"Process {process.pid} is {answer.read().decode().strip()}.")
        except (OSError, HTTPException):
            raise Problem(f"Process {process.pid} ({process.parts}) does not answer.") from None


def up_or_demo() -> None:
    from gateway.settings.files import default_home, load
    from pith.cli.demo import demo
    from pith.cli.setup import setup
    from pith.dialogue import confirm
    from pith.setup.providers import USUAL_MODELS

    model = load(default_home()).settings.model
    if model.name or model.provider == "offline":
        return up()
    if (
        sys.stdin.isatty()
        and sys.stdout.isatty()
        and confirm("Pith has no model yet. Set it up now? (No shows a demo.)")
    ):
        return setup()
    demo()
    print("\n" + NEXT_STEP.format(pith=command(), model=USUAL_MODELS["openai"]))
    return None


def command() -> str:
    """How this operator starts Pith."""
    return "./run" if ".venv" in sys.prefix else "pith"
