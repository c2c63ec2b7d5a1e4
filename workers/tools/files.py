"""The agent's hands on the session's files."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Literal

from gateway.domain.entry import FILES
from gateway.domain.problem import Problem
from gateway.domain.reply import Reply
from gateway.domain.text import decoded
from gateway.store import files, outbox
from gateway.store.files import File, FileInfo
from workers.context.tokens import fitting
from workers.documents.extraction import extract, format_of
from workers.tools.folder import Folder, Missing, clean
from workers.tools.tool import Arguments, Result, Scope, Tool

MAX_HITS = 100
HIT_WIDTH = 200
BATCH_BYTES = 8 * 2**20
FOOTER_TOKENS = 40


class Request(Arguments):
    action: Literal["list", "read", "search", "write", "edit", "delete", "send"]
    path: str = ""
    text: str | None = None
    """To write, to search for, or to replace `old` with."""
    old: str = ""
    line: int | None = None
    """Where to start reading."""


async def _run(scope: Scope, request: Request) -> Result:
    folder, path, text = Folder(scope), clean(request.path), request.text
    match request.action:
        case "list":
            found = _under(await folder.listing(), path)
            return Result("\n".join(f"{name} ({info.size:,} bytes)" for name, info in found.items()) or "No files.")
        case "read":
            whole = await _text_of(await folder.read(path))
            return Result(
                await asyncio.to_thread(_page, whole, max(request.line or 1, 1), scope.page_tokens), sources=(FILES,)
            )
        case "search" if text:
            return Result(await _search(scope, _under(await folder.listing(), path), text), sources=(FILES,))
        case "write" if text is not None:
            await folder.write(path, text.encode())
            return Result(f"Wrote {path}.")
        case "edit" if text is not None:
            await folder.write(path, await asyncio.to_thread(_edited, await folder.read(path), request.old, text))
            return Result(f"Edited {path}.")
        case "delete":
            await folder.delete(path)
            return Result(f"Deleted {path}.")
        case "send":
            await _send(scope, path, await folder.listing())
            return Result(f"Sent {path} to the chat.")
    raise Problem(f"To {request.action}, give `text`.")


def _under(listing: Mapping[str, FileInfo], path: str) -> Mapping[str, FileInfo]:
    return {name: info for name, info in listing.items() if not path or f"{name}/".startswith(f"{path}/")}


async def _text_of(file: File) -> str:
    """HTML is given as its source, so that it can be edited."""
    if _is_packed(file):
        return (await extract(file.content, file.path, file.media_type)).text
    return decoded(file.content, file.path)


def _is_packed(file: File) -> bool:
    return format_of(file.content, file.path, file.media_type) in ("PDF", "DOCX")


def _page(text: str, line: int, tokens: int) -> str:
    """Whole lines from this one on, as many as fit, and at least one."""
    start = 0
    for _ in range(line - 1):
        if not 0 < (start := text.find("\n", start) + 1) < len(text):
            raise Problem(f"The file has fewer than {line:,} lines.")
    end = len(text) if len(text) - start <= tokens // 4 else fitting(text, tokens - FOOTER_TOKENS, start)
    if end < len(text):
        end = text.rfind("\n", start, end) + 1 or text.find("\n", end) + 1 or len(text)
    if end == len(text):
        return text[start:]
    following, last = line + text.count("\n", start, end), text.count("\n", 0, -1) + 1
    return f"{text[start:end]}[Read on with line={following}. The file has {last} lines.]"


def _edited(file: File, old: str, new: str) -> bytes:
    content = file.content
    if old.encode() not in content and b"\r\n" in content:  # The model reads and writes bare newlines.
        old, new = (text.replace("\r\n", "\n").replace("\n", "\r\n") for text in (old, new))
    if (times := content.count(old.encode()) if old else 0) != 1:
        raise Problem(f"`old` must occur in {file.path} exactly once, but occurs {times} times. Nothing was changed.")
    return content.replace(old.encode(), new.encode())


async def _search(scope: Scope, listing: Mapping[str, FileInfo], text: str) -> str:
    hits: list[str] = []
    for paths in _batches(listing):
        async with scope.runtime.db.connect() as connection:
            batch = await files.at(connection, scope.session.id, paths)
        hits += await asyncio.to_thread(list, islice(_hits(batch, text), MAX_HITS + 1))
        if len(hits) > MAX_HITS:
            return "\n".join((*hits[:MAX_HITS], "[There are more. Narrow the search.]"))
    return "\n".join(hits) or "No line matches."


def _batches(listing: Mapping[str, FileInfo]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for path, info in listing.items():
        if not info.media_type.startswith(("image/", "audio/", "video/")) or "+xml" in info.media_type:
            batch.append(path)
            if (size := size + info.size) > BATCH_BYTES:
                yield batch
                batch, size = [], 0
    yield batch


def _hits(batch: Sequence[File], text: str) -> Iterator[str]:
    """Plain text, in any letter case. A model's regular expression could run for ever."""
    wanted = text.lower()
    for file in batch:
        if _is_packed(file):
            yield f"{file.path}: not plain text, so use search_docs or read it"
            continue
        try:
            content = decoded(file.content, file.path)
        except Problem as problem:
            yield str(problem)
            continue
        if wanted in content.lower():
            for number, line in enumerate(content.split("\n"), 1):
                if (place := line.lower().find(wanted)) >= 0:
                    start = max(0, min(place - HIT_WIDTH // 2, len(line) - HIT_WIDTH))
                    yield f"{file.path}:{number}: {line[start : start + HIT_WIDTH].strip()}"


async def _send(scope: Scope, path: str, listing: Mapping[str, FileInfo]) -> None:
    if path not in listing:
        raise Missing(path)
    if not listing[path].size:
        raise Problem(f"{path} is empty, and chats take no empty files.")
    name = path.replace("`", "'")
    async with scope.runtime.db.connect() as connection:
        await outbox.add(connection, scope.session.id, Reply(f"`{name}`", file_id=listing[path].id))
    await scope.runtime.signals.reply_waits(scope.session.address.platform)


TOOL = Tool(
    "files",
    "This chat's own files: those sent here and those you write. `send` delivers one to the chat.",
    Request,
    _run,
    read_only=lambda request: request.action in ("list", "read", "search"),
    priority=5,
)
