"""`pith access`: see and change who may use the bot."""

from typing import Annotated

from cyclopts import App, Parameter

from gateway.domain.platform import BotPlatform
from pith.cli.options import Flag

app = App(name="access", help="See and change who may use the bot.")

# A Telegram group's id is negative.
Subject = Annotated[str, Parameter(name="ID", allow_leading_hyphen=True, help="The id of a user or a chat.")]


@app.command(name="list")
def show() -> None:
    """List who is allowed or denied, and where that is written."""
    from gateway import allowlists
    from pith.wiring import on_ground

    entries = on_ground(allowlists.entries)
    for entry in entries:
        print(f"{entry.platform:<10}{entry.subject:<22}{entry.level:<14}{entry.source}")
    if not entries:
        print("Nobody is allowed yet. `pith up` prints a code with which the first admin pairs.")


@app.command
def allow(platform: BotPlatform, subject: Subject, /, *, admin: Flag = False) -> None:
    """Let a user talk to the bot in private, or everyone in a chat. It takes effect at once.

    Parameters
    ----------
    platform
        Where the id is from.
    admin
        Make the user an admin.
    """
    from gateway import allowlists
    from pith.wiring import on_ground

    print(on_ground(lambda ground: allowlists.allow(ground, platform, subject, admin=admin)))


@app.command
def deny(platform: BotPlatform, subject: Subject, /) -> None:
    """Shut a user out of every chat, or a whole chat. It takes effect at once.

    Parameters
    ----------
    platform
        Where the id is from.
    """
    from gateway import allowlists
    from pith.wiring import on_ground

    print(on_ground(lambda ground: allowlists.deny(ground, platform, subject)))
