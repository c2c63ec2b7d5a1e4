"""/help, and /start, which Telegram sends when somebody first opens the bot."""

from gateway.domain.command import Command
from workers.commands import dispatch
from workers.commands.handler import Call, Instant


async def show_help(call: Call) -> str:
    usable = [command for command in dispatch.table() if command.listed and command.rank <= call.speaker.rank]
    how = "Mention me or reply to me" if call.session.address.shared else "Write to me"
    lines = [f"- /{command.name}: {command.description}" for command in usable]
    return "\n".join([f"{how}, and I answer. However long we talk, what was said stays within my reach.", "", *lines])


HANDLERS = (
    Instant(Command("help", "List the commands that you can use", personal=True), show_help),
    Instant(Command("start", "Say hello", "Ignored", personal=True, listed=False), show_help),
)
