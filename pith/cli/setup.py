"""`pith setup`."""

import sys


def setup() -> None:
    """Ask for a model and bot tokens, try each, and save them. Run it again to change any of them."""
    from gateway.settings.files import default_home
    from pith.cli.first_run import command
    from pith.cli.serve import up
    from pith.dialogue import confirm
    from pith.monitoring.processes import running
    from pith.setup.interview import interview

    home = default_home()
    has_bot = interview(home)
    print(f"\nThe settings are in {home}. `{command()} doctor` checks them at any time.")
    if running(home):
        print("Pith is running with the old ones: restart it to use these.")
    elif not has_bot:
        print(f"There is no bot yet, but `{command()} chat` talks to Pith here.")
    elif sys.stdin.isatty() and confirm("Start Pith now?"):
        up()
    else:
        print(f"Start Pith with `{command()} up`.")
