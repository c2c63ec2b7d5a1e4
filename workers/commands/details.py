"""/details: the tool calls of the last turn, which /focus hides while they run."""

from gateway.domain.command import Command
from gateway.store import transcript
from workers.commands.handler import Call, Instant
from workers.context.redact import redact
from workers.context.steps import steps_of

MOST_CALLS = 40


def _short(text: str, characters: int) -> str:
    line = " ".join(redact(text[:5000]).replace("`", "'").split())
    return line if len(line) <= characters else line[: characters - 1] + "…"


async def describe(call: Call) -> str:
    async with call.runtime.db.connect() as connection:
        entries = await transcript.last_turn(connection, call.session.id, call.session.start_seq)
    calls = [pair for step in steps_of(entries) for pair in step]
    if not calls:
        return "The last turn used no tools."
    lines = [
        f"- `{_short(made.name, 64)} {_short(made.arguments, 100)}` "
        + (f"failed: `{_short(result.text, 100)}`" if result.failed else f"gave {len(result.text):,} characters")
        for made, result in calls[-MOST_CALLS:]
    ]
    return "\n".join([f"The last turn's tool calls ({len(lines)} of {len(calls)}):", *lines])


HANDLER = Instant(Command("details", "Show the tool calls of the last turn"), describe)
