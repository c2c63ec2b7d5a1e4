"""`pith inbox`: the messages that failed every time, and the replies that could not be delivered."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from gateway.domain.problem import Problem
from pith.cli.options import AsJson, Flag

if TYPE_CHECKING:
    from gateway.ground import Ground

app = App(name="inbox", help="See, retry and drop messages that were set aside.")

Id = Annotated[str, Parameter(help="As `pith inbox list` shows them.")]
Every = Annotated[Flag, Parameter(name="--all", help="All of them.")]


@app.command(name="list")
def list_all(*, json: AsJson = False) -> None:
    """List the messages that were set aside, and the replies that could not be delivered."""
    from pith import aside
    from pith.printing import print_json
    from pith.wiring import on_ground

    async def run(ground: "Ground") -> None:
        items = await aside.everything(ground.db)
        if json:
            print_json(aside.as_json(items))
        else:
            aside.show(items, ground.config.settings.timezone)

    on_ground(run)


@app.command
def retry(*ids: Id, every: Every = False) -> None:
    """Put messages back in the inbox, to be answered in their chats as if they had just been sent."""
    _check(ids, every)

    from gateway.store.aside import Unanswered
    from pith import aside
    from pith.printing import log_warnings
    from pith.wiring import on_ground
    from workers.models.figures import plural

    async def run(ground: "Ground") -> None:
        log_warnings(ground.config)
        items = await aside.everything(ground.db)
        items = [item for item in items if isinstance(item, Unanswered)] if every else aside.chosen(items, ids)
        await aside.retry(ground, items)
        print(f"Put {plural(len(items), 'message')} back in the inbox.")

    on_ground(run)


@app.command
def drop(*ids: Id, every: Every = False) -> None:
    """Give up on messages and undelivered replies. Nothing is sent to their chats."""
    _check(ids, every)

    from pith import aside
    from pith.wiring import on_ground

    async def run(ground: "Ground") -> None:
        items = await aside.everything(ground.db)
        items = items if every else aside.chosen(items, ids)
        await aside.drop(ground.db, items)
        print(f"Dropped {len(items):,}.")

    on_ground(run)


def _check(ids: tuple[str, ...], every: bool) -> None:
    if bool(ids) == every:
        raise Problem("Give either ids from `pith inbox list` or --all.")
