"""The operator's documents: keeping the index in step with the files and folders that were added."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gateway.domain.problem import Problem
from gateway.domain.text import storable
from gateway.store import documents as document_store
from gateway.store.database import Database
from gateway.store.documents import Document
from workers.documents.extraction import AT_ONCE, OPERATORS, SUFFIXES, extract
from workers.documents.shelving import shelve, unshelve


@dataclass(frozen=True, slots=True)
class Survey:
    files: Mapping[Path, str]
    """Each file to look at, with the name that it will go by."""
    gone: Sequence[str]
    problems: Sequence[str]


@dataclass(frozen=True, slots=True)
class Outcome:
    change: Literal["added", "updated", "unchanged", "failed"]
    problem: str = ""


async def add(db: Database, paths: Sequence[Path]) -> Survey:
    """Follow these files and folders from now on."""
    roots = [_absolute(path) for path in paths]
    async with db.transaction() as transaction:
        sources = await document_store.sources(transaction)
        for root in filter(Path.exists, roots):
            sources = {path: flag for path, flag in sources.items() if not Path(path).is_relative_to(root)}
            sources[str(root)] = True
        await document_store.set_sources(transaction, sources)
    return await plan(db, roots)


async def plan(db: Database, roots: Sequence[Path] | None = None) -> Survey:
    """What it takes to bring these sources, or all, up to date."""
    async with db.connect() as connection:
        sources = {Path(path): flag for path, flag in (await document_store.sources(connection)).items()}
        known = await document_store.every(connection)
    files: dict[Path, str] = {}
    problems: list[str] = []
    unseen: list[Path] = []  # A folder that cannot be read, such as a disk that is not mounted, keeps its documents.
    roots = sorted(filter(sources.__getitem__, sources)) if roots is None else roots
    for root in roots:
        errors: list[OSError] = []
        for file in _files_in(root, errors):
            if next(sources[place] for place in (file, *file.parents) if place in sources):
                files.setdefault(file, storable(str(file.relative_to(root.parent))))
        problems += [f"{error.filename} cannot be read: {error.strerror}." for error in errors]
        unseen += [Path(error.filename) for error in errors]
    present = {storable(str(file)) for file in files}
    absent = (document.path for document in known if document.path not in present)
    return Survey(files, [path for path in absent if _within(path, roots) and not _within(path, unseen)], problems)


async def carry_out(db: Database, plan: Survey) -> AsyncIterator[Outcome]:
    """One outcome for each file. A file that fails keeps its former version, and the rest go on."""
    async with db.transaction() as transaction:
        await unshelve(transaction, plan.gone)
        digests = {document.path: document.digest for document in await document_store.every(transaction)}
    slots = asyncio.Semaphore(AT_ONCE)

    async def update(path: Path, name: str) -> Outcome:
        async with slots:
            try:
                return await _update(db, path, name, digests.get(storable(str(path))))
            except Problem as problem:
                return Outcome("failed", str(problem))

    for outcome in asyncio.as_completed([asyncio.create_task(update(*file)) for file in plan.files.items()]):
        yield await outcome


async def remove(db: Database, target: str) -> int:
    """Take a file or folder out of the index, by its path or its name, and say how many documents went."""
    async with db.transaction() as transaction:
        sources = await document_store.sources(transaction)
        known = await document_store.every(transaction)
        root = _absolute(Path(target))
        if not any(Path(path).is_relative_to(root) for path in [*sources, *(document.path for document in known)]):
            root = _named(target, known)
        paths = [document.path for document in known if _within(document.path, [root])]
        await unshelve(transaction, paths)
        sources = {path: flag for path, flag in sources.items() if not _within(path, [root])}
        if _within(str(root), [Path(path) for path in sources]):
            sources[str(root)] = False
        await document_store.set_sources(transaction, sources)
    return len(paths)


def _named(name: str, known: Sequence[Document]) -> Path:
    paths = [document.path for document in known if document.name == name]
    if not paths:
        raise Problem(f"No document is called {name}; `pith docs list` shows them all.")
    if len(paths) > 1:
        raise Problem(f"Several documents are called {name}; give one of these paths: {', '.join(paths)}.")
    return Path(paths[0])


def _absolute(path: Path) -> Path:
    return path.expanduser().resolve()


def _within(path: str, roots: Sequence[Path]) -> bool:
    return any(map(Path(path).is_relative_to, roots))


def _files_in(root: Path, errors: list[OSError]) -> Iterator[Path]:
    """Hidden files, Word's lock files and links that lead out of the folder are passed over."""
    if root.is_file():
        yield root
        return
    for folder, folders, names in os.walk(root, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
            if file.suffix.lower() in SUFFIXES and file.is_file() and file.resolve().is_relative_to(root):
                yield file


async def _update(db: Database, path: Path, name: str, former_digest: str | None) -> Outcome:
    try:
        OPERATORS.check_size(name, path.stat().st_size)
        content = await asyncio.to_thread(path.read_bytes)
    except OSError as error:
        raise Problem(f"{name} cannot be read: {error.strerror}.") from None
    if (digest := hashlib.sha256(content).hexdigest()) == former_digest:
        return Outcome("unchanged")
    extracted = await extract(content, name, limits=OPERATORS)
    await shelve(db, Document(storable(str(path)), name, digest, extracted.extent), extracted)
    return Outcome("updated" if former_digest else "added")
