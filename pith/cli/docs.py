"""`pith docs`: the documents that the agent can search. Running workers see a change at once."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App

from gateway.domain.problem import Problem
from pith.cli.options import AsJson

if TYPE_CHECKING:
    from gateway.ground import Ground
    from gateway.store.documents import Document

app = App(name="docs", help="Add, sync, list and remove the documents that the agent can search.")


@app.command
def add(path: Path, /, *more: Path) -> None:
    """Index Markdown, text, HTML, PDF and DOCX files, or folders of them."""
    _update([path, *more])


@app.command
def sync() -> None:
    """Read again what was added: index new and changed files, and drop deleted ones."""
    _update(None)


@app.command(name="list")
def list_all(*, as_json: AsJson = False) -> None:
    """Show each document, its length and its path."""
    from gateway.store import documents
    from pith.printing import print_json, print_table
    from pith.wiring import on_ground

    async def read(ground: "Ground") -> "list[Document]":
        async with ground.db.connect() as connection:
            return await documents.every(connection)

    rows = [(document.name, document.extent, document.path) for document in on_ground(read)]
    if as_json:
        print_json([dict(zip(("name", "length", "path"), row, strict=True)) for row in rows])
    elif rows:
        print_table(("Document", "Length", "Path"), rows)
    else:
        print("There are no documents. Add some with `pith docs add PATH`.")


@app.command
def remove(target: str, /) -> None:
    """Take a document or folder out of the index, by path or by name. The files themselves are not touched."""
    from pith.wiring import on_ground
    from workers.documents import library

    if not target.strip():
        raise Problem("Name the document or folder to remove.")
    print(f"Documents: {on_ground(lambda ground: library.remove(ground.db, target))} removed.")


def _update(paths: list[Path] | None) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from pith.printing import print_problems
    from pith.wiring import on_ground
    from workers.documents import library

    async def update(ground: "Ground") -> Counter[str]:
        plan = await (library.plan(ground.db) if paths is None else library.add(ground.db, paths))
        print_problems(plan.problems)
        changes = Counter(removed=len(plan.gone), failed=len(plan.problems))
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Indexing", total=len(plan.files))
            async for outcome in library.carry_out(ground.db, plan):
                changes[outcome.change] += 1
                print_problems(filter(None, [outcome.problem]))
                progress.advance(bar)
        return changes

    changes = on_ground(update)
    order = ("added", "updated", "removed", "unchanged", "failed")
    summary = ", ".join(f"{changes[change]:,} {change}" for change in order if changes[change])
    print(f"Documents: {summary}." if summary else "Found no Markdown, text, HTML, PDF or DOCX files.")
    if changes["failed"]:
        sys.exit(1)
