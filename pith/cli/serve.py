"""`pith up`, `pith gateway` and `pith worker`."""

from typing import Literal

from gateway.domain.platform import TOKEN_VARIABLES
from gateway.domain.problem import Problem

_A_TOKEN = " or ".join(TOKEN_VARIABLES)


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
            print(f"Without {_A_TOKEN}, only `pith chat` reaches this Pith.")
        process.run(adapters, ROLES, page=True, config=config)


def gateway() -> None:
    """Run the platforms' adapters alone."""
    from gateway.settings.files import default_home, load
    from pith import process

    config = load(default_home())
    if not (adapters := process.configured_adapters(config)):
        raise Problem(f"A gateway needs {_A_TOKEN}.")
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
