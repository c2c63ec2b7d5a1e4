"""`pith up`, `pith gateway`, `pith worker` and `pith health`."""

import sys
from typing import Literal

from gateway.domain.problem import Problem
from pith import heartbeat

NEXT_STEP = """\
Next, give Pith a model and a bot, then run it again:

    {pith} config set model.provider openai      # or anthropic, gemini, openrouter, ollama, ...
    {pith} config set model.name gpt-6.1-sol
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
        process.run(adapters, ROLES, config=config)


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


def health() -> None:
    """Exit with 0 if a Pith process on this machine is live."""
    if not heartbeat.is_fresh():
        raise Problem("No Pith process here has shown a sign of life lately.")


def up_or_demo() -> None:
    from gateway.settings.files import default_home, load
    from pith.cli.demo import demo

    model = load(default_home()).settings.model
    if model.name or model.provider == "offline":
        return up()
    demo()
    print("\n" + NEXT_STEP.format(pith="./run" if ".venv" in sys.prefix else "pith"))
    return None
