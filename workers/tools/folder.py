"""A session's files as the agent may change them: within limits, and never what somebody sent."""

import mimetypes
import posixpath
from collections.abc import Mapping

from gateway.domain.problem import Problem
from gateway.domain.reply import MAX_FILE_BYTES
from gateway.store import files
from gateway.store.files import File, FileInfo
from workers.tools.tool import Scope

MAX_PATH = 255
MAX_FOLDER_BYTES = 100 * 2**20
MAX_FILES = 1000

_TYPES = mimetypes.MimeTypes()


class Missing(Problem):
    def __init__(self, path: str) -> None:
        super().__init__(f"There is no file {path!r}.")


def clean(path: str) -> str:
    """The one spelling of a path. The folder itself is the empty path, and nothing lies above it."""
    if len(path) > MAX_PATH or any(character < " " for character in path):
        raise Problem(f"A path should be one line of at most {MAX_PATH} characters.")
    return posixpath.normpath(f"/{path.strip()}").lstrip("/")


class Folder:
    """It takes clean paths, and reads the listing once, so it is for one piece of work."""

    def __init__(self, scope: Scope) -> None:
        self._db = scope.runtime.db
        self._session_id = scope.session.id
        self._author_id = scope.requester.id
        self._listing: dict[str, FileInfo] | None = None

    async def listing(self) -> Mapping[str, FileInfo]:
        return await self._known()

    async def read(self, path: str) -> File:
        async with self._db.connect() as connection:
            found = await files.at(connection, self._session_id, [path])
        if not found:
            raise Missing(path)
        return found[0]

    async def check_write(self, path: str, size: int) -> None:
        known = await self._known()
        if not path:
            raise Problem("A file needs a path.")
        _refuse_received(path)
        if size > MAX_FILE_BYTES:
            raise Problem(f"A file may be at most {MAX_FILE_BYTES // 2**20} MB.")
        others = [info.size for other, info in known.items() if other != path and not info.received]
        if len(others) >= MAX_FILES or sum(others) + size > MAX_FOLDER_BYTES:
            raise Problem(f"A chat may keep {MAX_FILES:,} files and {MAX_FOLDER_BYTES // 2**20} MB. Delete some first.")

    async def write(self, path: str, content: bytes) -> None:
        await self.check_write(path, len(content))
        file = File(path, _TYPES.guess_type(f"/{path}")[0] or "text/plain", content)
        async with self._db.connect() as connection:
            file_id = await files.save(connection, self._session_id, file, author_id=self._author_id)
        (await self._known())[path] = FileInfo(file_id, file.media_type, len(content), received=False)

    async def delete(self, path: str) -> None:
        known = await self._known()
        if path not in known:
            raise Missing(path)
        _refuse_received(path)
        async with self._db.connect() as connection:
            await files.delete(connection, self._session_id, path)
        del known[path]

    async def _known(self) -> dict[str, FileInfo]:
        if self._listing is None:
            async with self._db.connect() as connection:
                self._listing = dict(await files.listing(connection, self._session_id))
        return self._listing


def _refuse_received(path: str) -> None:
    """Such files are their sender's. It goes by the path, since one may have arrived after the listing was read."""
    if path.startswith(files.RECEIVED):
        raise Problem(f"What is under {files.RECEIVED} was sent to the chat and stays as it is. Use another path.")
