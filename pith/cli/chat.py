"""`pith chat`: talk to the bot in the terminal."""


def chat(*, session: str = "main") -> None:
    """Talk to the bot here. With piped input each line is a message, and the replies are printed.

    Parameters
    ----------
    session
        The name of the conversation to open or carry on.
    """
    from gateway.platforms.terminal.adapter import TerminalAdapter
    from gateway.platforms.terminal.screen import open_screen
    from gateway.queues import ROLES
    from gateway.settings.files import default_home
    from pith import process
    from pith.sessions.names import check_terminal_name

    check_terminal_name(session)
    screen = open_screen(process.commands(), session)
    process.run(adapters=[TerminalAdapter(session, screen, default_home() / "saved")], roles=ROLES, quiet=True)
