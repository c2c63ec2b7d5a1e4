"""A private Postgres and Redis under PITH_HOME, shared by every command that runs there."""

import os
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from gateway.domain.problem import Problem
from pith.services import locks
from pith.services.postgres import Postgres
from pith.services.redis import Redis
from pith.services.sharing import Server, share

# A socket's whole path must fit in 104 bytes, and this one is also written into URLs.
_FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9_./-]{1,75}")


@dataclass(frozen=True, repr=False)  # A URL that the operator gave may hold a password.
class Urls:
    database: str
    redis: str


@contextmanager
def private_services(
    home: Path, database_url: str | None, redis_url: str | None, *, durable: bool = True
) -> Iterator[Urls]:
    """Run each server that has no URL yet. The private URLs are good until the block ends.

    `durable=False` spares Postgres the wait for the disk, for data that is about to be thrown away.
    """
    if database_url and redis_url:
        yield Urls(database_url, redis_url)
        return
    with ExitStack() as stack:
        folder = _services_folder(home)
        alias = stack.enter_context(_short_name(folder))
        postgres, redis = Postgres(alias, durable), Redis(alias)
        given: list[tuple[Server, str | None]] = [(postgres, database_url), (redis, redis_url)]
        with ThreadPoolExecutor() as pool:
            starts = [pool.submit(stack.enter_context, share(server, folder)) for server, url in given if not url]
        for start in starts:
            start.result()
        yield Urls(database_url or postgres.url, redis_url or redis.url)


@contextmanager
def only_one_up(home: Path) -> Iterator[None]:
    """Refuse to run beside another `pith up` in the same home."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locks.held(_services_folder(home) / "up.lock", wait=False))
        except BlockingIOError:
            raise Problem(
                f"Pith is already running in {home}: stop it first. A second Pith needs a PITH_HOME of its own."
            ) from None
        yield


def _services_folder(home: Path) -> Path:
    """Neither server asks for a password: that only its owner can enter this folder is what guards them."""
    folder = home.absolute() / "services"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.stat().st_uid != os.geteuid():
            raise Problem(f"{folder} belongs to another user: run Pith as that user, or set PITH_HOME.")
        folder.chmod(0o700)
    except OSError as error:
        raise Problem(f"Pith cannot keep its data in {home}: {error.strerror}.") from None
    return folder


@contextmanager
def _short_name(folder: Path) -> Iterator[Path]:
    if _FIT_FOR_SOCKETS.fullmatch(str(folder)):
        yield folder
        return
    # Not $TMPDIR, which may be long too. systemd's clean-up of /tmp spares a folder that is locked.
    with tempfile.TemporaryDirectory(prefix="pith-", dir="/tmp") as scratch, locks.held(Path(scratch)):
        link = Path(scratch, "services")
        link.symlink_to(folder)
        yield link
