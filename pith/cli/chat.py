"""`pith chat`: talk to the bot in the terminal."""

import re

from gateway.domain.problem import Problem


def chat(*, session: str = "main") -> None:
    """Talk to the bot here. With piped input each line is a message, and the replies are printed.

    Parameters
    ----------
    session
        The name of the conversation to open or carry on.
    """
    if not re.fullmatch(r"[\w.-]([\w .-]{0,62}[\w.-])?", session):
        raise Problem("A session's name has up to 64 letters, digits, spaces, dots, dashes and underscores.")

    from gateway.platforms.terminal.adapter import TerminalAdapter
    from gateway.platforms.terminal.screen import open_screen
    from gateway.queues import ROLES
    from gateway.settings.files import default_home
    from pith import process

    screen = open_screen(process.commands(), session)
    process.run(adapters=[TerminalAdapter(session, screen, default_home() / "saved")], roles=ROLES, quiet=True)
