"""`pith sessions`: list, show, export, import, compress and delete. Each works whether or not Pith is running."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter, validators

from gateway.domain.problem import Problem
from pith.cli.options import AsJson, Flag

if TYPE_CHECKING:
    from gateway.ground import Ground
from gateway.domain.platform import Platform

app = App(name="sessions", help="List, show, export, import, compress and delete sessions.")

_QUICK_TO_INDEX = 5000  # messages

Name = Annotated[str, Parameter(help="Its number, its name in `pith chat`, or PLATFORM:CHAT[:THREAD].")]


@app.command(name="list")
def list_page(
    *,
    platform: Platform | None = None,
    search: str = "",
    sort: Literal["active", "newest", "largest", "fullest"] = "active",
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=10_000))] = 50,
    page: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=10**9))] = 1,
    json: AsJson = False,
) -> None:
    """List the sessions, a page at a time, with the tokens in view and the tokens said.

    Parameters
    ----------
    platform
        Only this platform's.
    search
        Only those whose chat has this in its title or id.
    sort
        Which come first.
    limit
        Sessions on a page.
    page
        Which page.
    """
    from gateway.store import roster
    from pith.printing import print_json
    from pith.sessions import showing
    from pith.wiring import on_ground

    async def run(ground: "Ground") -> None:
        async with ground.db.connect() as connection:
            found = await roster.page(connection, roster.Search(platform, search, sort), (page - 1) * limit, limit + 1)
        shown, next_page = found[:limit], page + 1 if len(found) > limit else None
        if json:
            print_json({"sessions": list(map(showing.listed_as_json, shown)), "next_page": next_page})
        elif shown:
            showing.print_list(shown, ground.config.settings.timezone)
            if next_page:
                print(f"There are more: add --page {next_page}.", file=sys.stderr)
        else:
            print("No session matches." if platform or search or page > 1 else "There are no sessions yet.")

    on_ground(run)


@app.command
def show(
    session: Name,
    /,
    *,
    last: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=1000))] = 6,
    json: AsJson = False,
) -> None:
    """Show a session's size, cost, summary and last messages.

    Parameters
    ----------
    last
        How many messages to show.
    """
    from pith.printing import print_json
    from pith.sessions import names, showing
    from pith.wiring import on_ground

    async def run(ground: "Ground") -> None:
        details = await showing.details_of(ground.db, await names.find(ground.db, session), last)
        if json:
            print_json(showing.details_as_json(details))
        else:
            showing.print_details(details, ground.config.settings.timezone)

    on_ground(run)


@app.command
def export(
    session: Name,
    /,
    *,
    form: Annotated[Literal["markdown", "jsonl"], Parameter(name="--format")] = "markdown",
    whole: Annotated[Flag, Parameter(name="--all")] = False,
) -> None:
    """Print a session's conversation, with credentials taken out.

    Parameters
    ----------
    form
        `pith sessions import` reads jsonl back.
    whole
        Include what came before /new.
    """
    from pith.printing import print_utf8
    from pith.sessions import exporting, names
    from pith.wiring import on_ground

    async def run(ground: "Ground") -> None:
        found, written = await names.find(ground.db, session), 0
        async for text in exporting.export(ground.db, found.session, form, whole=whole):
            written += print_utf8(text)
        if not written:
            raise Problem("Nothing has been said yet." if whole else "Nothing has been said since /new. Try --all.")

    on_ground(run)


@app.command(name="import")
def import_file(file: Path, /, *, to: str | None = None, json: AsJson = False) -> None:
    """Bring in a conversation, all of it or none: an export in JSONL, or OpenAI's chat messages.

    Parameters
    ----------
    file
        One message a line, a list of messages, or an object with `messages`.
    to
        A session with no conversation yet. By default, a terminal session named after the file.
    """
    from pith.printing import log_warnings, print_json
    from pith.sessions import importing, names, reading, showing
    from pith.wiring import on_ground
    from workers.recall.index import catch_up

    conversation = reading.read(file)
    target = f"terminal:{names.terminal_name(file.stem)}" if to is None else to

    async def run(ground: "Ground") -> None:
        log_warnings(ground.config)
        session = await importing.bring_in(ground, conversation, target)
        if json:
            print_json(showing.import_as_json(session, conversation))
        else:
            showing.print_import(session, conversation)
        sys.stdout.flush()
        if len(conversation.lines) > _QUICK_TO_INDEX:
            print("Indexing it for recall. If you stop this, Pith finishes it when it is needed.", file=sys.stderr)
        await catch_up(ground.db, session.id)

    on_ground(run)


@app.command
def compress(session: Name, /, *, focus: str = "", preview: Flag = False, undo: Flag = False) -> None:
    """Summarise a session's older messages now, as /compress does. Nothing is sent to the chat.

    Parameters
    ----------
    focus
        What the summary should keep.
    preview
        Only say what it would do.
    undo
        Take the last compaction back.
    """
    if bool(focus) + preview + undo > 1:
        raise Problem("Give only one of --focus, --preview and --undo.")

    from pith.printing import log_warnings
    from pith.sessions import changes, names
    from pith.wiring import on_ground

    async def run(ground: "Ground") -> str:
        log_warnings(ground.config)
        found = await names.find(ground.db, session)
        return await changes.compress(ground, found.session.id, focus, preview=preview, undo=undo)

    print(on_ground(run))


@app.command
def delete(session: Name, /, *, yes: Flag = False) -> None:
    """Erase a session for good, with its summaries, pins, files and memory. Nothing is sent to the chat.

    Parameters
    ----------
    yes
        Do not ask first.
    """
    from pith.dialogue import require_yes
    from pith.printing import log_warnings, one_line
    from pith.sessions import changes, names
    from pith.wiring import on_ground

    async def run(ground: "Ground") -> None:
        log_warnings(ground.config)
        found = (await names.find(ground.db, session)).session
        which = one_line(f"session {found.id}, {names.name_of(found.address)}")
        if not yes:
            require_yes(f'Erase {which} ("{one_line(found.chat.title, 60)}")? It cannot be undone.')
        await changes.delete(ground, found.id)
        print(f"Erased {which}.")

    on_ground(run)
