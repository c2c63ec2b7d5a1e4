"""What a script sees as its disk: the session's files. Folders exist only as the start of paths."""

from contextlib import suppress
from pathlib import PurePosixPath

from pydantic_monty import MontyFileHandle, ScanEntry, StatResult

from gateway.domain.text import decoded
from workers.tools.folder import Folder, Missing, clean
from workers.tools.tool import Scope

MAX_UNSAVED_FILES = 8


class Disk:
    """Writes gather in memory, so that a file written line by line is stored once. `save` stores them."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._folder = Folder(scope)
        self._unsaved: dict[str, bytearray] = {}

    async def save(self) -> None:
        while self._unsaved:
            path, content = self._unsaved.popitem()
            await self._folder.write(path, bytes(content))

    async def hand_over(self) -> None:
        """Another tool is about to run, and may read or change any file."""
        await self.save()
        self._folder = Folder(self._scope)

    async def answer(self, function: str, arguments: tuple[object, ...], options: dict[str, object]) -> object:
        """Do one of the sandbox's OS calls. Raises `OSError`, `Problem` or `NotImplementedError`."""
        match arguments:
            case (PurePosixPath() as location, *rest):
                path = clean(str(location))
            case _:
                raise NotImplementedError
        try:
            return await self._on_content(function, path, rest, options)
        except Missing as missing:
            raise FileNotFoundError(str(missing)) from None

    async def _on_content(self, function: str, path: str, rest: list[object], options: dict[str, object]) -> object:
        match function, rest:
            case "open", [str(mode)]:
                exists = path in self._unsaved or path in await self._folder.listing()
                if "r" in mode and not exists:
                    raise Missing(path)
                if "w" in mode or not exists:
                    await self._write(path, b"")
                return MontyFileHandle(f"/{path}", mode)
            case "Path.read_bytes", []:
                return await self._read(path)
            case "Path.read_text", []:
                return decoded(await self._read(path), path)
            case "Path.write_text" | "Path.write_bytes" | "Path.append_text" | "Path.append_bytes", [
                str() | bytes() as data
            ]:
                await self._write(path, data.encode() if isinstance(data, str) else data, append="append" in function)
                return len(data)
            case "Path.write_bytes_at", [int(offset), bytes(data)]:
                content = await self._editable(path)
                if not 0 <= offset <= len(content):
                    raise OSError("A write cannot start past the end of the file.")
                await self._folder.check_write(path, max(len(content), offset + len(data)))
                content[offset : offset + len(data)] = data
                return len(data)
        await self.save()
        return await self._on_tree(function, path, rest, options)

    async def _on_tree(self, function: str, path: str, rest: list[object], options: dict[str, object]) -> object:
        listing = await self._folder.listing()
        prefix = f"{path}/" if path else ""
        below = [PurePosixPath(other.removeprefix(prefix)) for other in listing if other.startswith(prefix)]
        is_file, is_dir = path in listing, bool(below) or not path
        match function, rest:
            case "Path.exists", []:
                return is_file or is_dir
            case "Path.is_file", []:
                return is_file
            case "Path.is_dir", []:
                return is_dir
            case "Path.is_symlink", []:
                return False
            case "Path.resolve" | "Path.absolute", []:
                return f"/{path}"
            case "Path.mkdir" | "Path.rmdir", []:
                return None
            case _ if not (is_file or is_dir):
                raise Missing(path)
            case "Path.stat", []:
                return StatResult.file_stat(listing[path].size) if is_file else StatResult.dir_stat()
            case "Path.iterdir", []:
                return [PurePosixPath("/", path, name) for name in sorted({file.parts[0] for file in below})]
            case "Path.scan", []:
                entries = {folder: True for file in below for folder in file.parents[:-1]} | dict.fromkeys(below, False)
                depth = options.get("max_depth")
                return [ScanEntry("", is_dir, is_file, False)] + [
                    ScanEntry(str(entry), folder, not folder, False)
                    for entry, folder in sorted(entries.items())
                    if not isinstance(depth, int) or len(entry.parts) <= depth
                ]
            case "Path.unlink", []:
                await self._folder.delete(path)
                return None
            case "Path.rename", [PurePosixPath() as target]:
                if clean(str(target)) != path:
                    await self._folder.write(clean(str(target)), await self._read(path))
                    await self._folder.delete(path)
                return None
        raise NotImplementedError

    async def _read(self, path: str) -> bytes:
        return bytes(self._unsaved[path]) if path in self._unsaved else (await self._folder.read(path)).content

    async def _write(self, path: str, data: bytes, *, append: bool = False) -> None:
        kept = len(await self._editable(path)) if append else 0
        await self._folder.check_write(path, kept + len(data))
        (await self._editable(path, empty=not append))[kept:] = data

    async def _editable(self, path: str, *, empty: bool = False) -> bytearray:
        if path not in self._unsaved:
            await self._folder.check_write(path, 0)
            if len(self._unsaved) >= MAX_UNSAVED_FILES:
                await self.save()
            content = bytearray()
            if not empty:
                with suppress(Missing):
                    content += await self._read(path)
            self._unsaved[path] = content
        return self._unsaved[path]
