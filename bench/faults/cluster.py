"""The processes of a run: Postgres, Redis, and each gateway and worker on a host of its own."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
from psycopg.rows import namedtuple_row

from bench.faults.network import STORES, Host
from gateway.store.migrate import migrate
from pith.services import account, programs

DATABASE_URL = f"postgresql://pith@{STORES}/postgres"
REDIS_URL = f"redis://{STORES}"
MAX_CONNECTIONS = 80
STOP_SECONDS = 30

_ROOT = Path(__file__).parents[2]


class Process:
    def __init__(self, name, command, folder, ready, environment=None, host=None):
        self.name, self.host, self.log = name, host, folder / f"{name}.log"
        self.mishaps = []
        self._command = [*(host.enter if host else ()), *map(str, command)]
        self._ready, self._environment = ready.encode(), environment

    async def start(self):
        """Return once it says that it is ready. As under any supervisor, a start that fails is tried again."""
        while True:
            with self.log.open("ab") as output:
                offset = output.tell()
                self.child = subprocess.Popen(
                    self._command,
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            with self.log.open("rb") as output:
                while self.child.poll() is None:
                    output.seek(offset)
                    if self._ready in output.read():
                        return
                    await asyncio.sleep(0.05)
            await asyncio.sleep(0.5)

    async def stop(self, how=signal.SIGKILL):
        if self.child.poll() is not None:
            self.mishaps.append(f"{self.name} had exited unasked")
            return
        family = psutil.Process(self.child.pid).children(recursive=True)
        self.child.send_signal(how)
        for member in family if how == signal.SIGKILL else ():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        deadline = time.monotonic() + STOP_SECONDS
        while self.child.poll() is None:
            if time.monotonic() > deadline:
                self.mishaps.append(f"{self.name} did not stop within {STOP_SECONDS} s")
                await self.stop()
            await asyncio.sleep(0.02)

    @property
    def megabytes(self):
        return psutil.Process(self.child.pid).memory_info().rss / 2**20


class Cluster:
    def __init__(self, folder, without=None):
        self.folder, self.home = folder, folder / "home"
        settings = {"listen_addresses": STORES, "unix_socket_directories": "", "max_connections": MAX_CONNECTIONS}
        # The machine never loses power here, so what a killed Postgres has written stays written.
        options = [f"--{name}={value}" for name, value in (settings | {"fsync": "off"}).items()]
        postgres = [*account.unprivileged(), programs.postgres(), "-D", folder / "postgres", *options]
        redis = [programs.redis(), "--bind", STORES, "--protected-mode", "no", "--save", "", "--dir", folder]
        self.postgres = Process("postgres", postgres, folder, "ready to accept connections")
        self.redis = Process("redis", redis, folder, "Ready to accept connections")

        pith = [sys.executable, "-m", *(("bench.faults.safeguards", without) if without else ("pith",))]
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(_ROOT), "PITH_HOME": str(self.home)}
        environment |= {"DATABASE_URL": DATABASE_URL, "REDIS_URL": REDIS_URL}
        roles = ["gateway"] * 2 + ["worker"] * 3
        self.pith = [
            Process(f"{role}-{number}", [*pith, role], folder, "Pith is ready", environment, Host(number))
            for number, role in enumerate(roles, 2)
        ]
        self.gateways, self.workers = self.pith[:2], self.pith[2:]

    async def start(self):
        data = self.folder / "postgres"
        data.mkdir(mode=0o700)
        account.hand_over(data)
        initdb = [programs.postgres().with_name("initdb"), data, "-U", "pith", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run([*account.unprivileged(), *initdb], check=True, capture_output=True)
        (data / "pg_hba.conf").write_text(f"host all all {STORES}/24 trust\n")
        await asyncio.gather(self.postgres.start(), self.redis.start())
        await migrate(DATABASE_URL)
        async with await connect() as connection:
            await connection.execute(Path(__file__).with_name("audit.sql").read_text())
        await asyncio.gather(*(process.start() for process in self.pith))


async def connect():
    return await psycopg.AsyncConnection.connect(DATABASE_URL, autocommit=True, row_factory=namedtuple_row)


async def query(statement):
    async with await connect() as connection:
        return await (await connection.execute(statement)).fetchall()
