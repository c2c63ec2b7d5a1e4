"""Every check, in order. One that fails does not keep the others from running."""

import asyncio
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path

from gateway.domain.platform import BOTS
from gateway.domain.problem import Problem
from gateway.settings.files import load
from gateway.settings.schema import Config
from gateway.store.database import Database
from gateway.store.migrate import NewerSchema
from pith.checkups import bots, models, servers, tools
from pith.checkups.finding import Finding
from pith.services import private_services
from pith.wiring import on_database
from workers.models import spec
from workers.preamble import instructions


def examine(home: Path) -> Generator[Finding]:
    try:
        config = load(home)
        instructions(home)
    except Problem as problem:
        yield Finding("settings", "failed", str(problem), "Correct that, and run this again for the other checks.")
        return
    yield Finding("settings", "ok", f"Read from {home}.")
    yield from _bots(config)
    yield from _models(config)
    yield from (asyncio.run(tools.mcp_server(config, name)) for name in config.settings.mcp_servers)
    yield from _servers(config)


def _bots(config: Config) -> Iterator[Finding]:
    used = [bot for bot in BOTS.values() if bot.variable in config.secrets]
    for bot in used:
        yield from asyncio.run(bots.check(bot, config.settings, config.secrets[bot.variable]))
    if not used:
        yield Finding("bots", "warning", "No token is set, so only `pith chat` reaches Pith.", "Run `pith setup`.")


def _models(config: Config) -> Iterator[Finding]:
    main, (summariser, chosen) = spec.main(config), spec.summariser(config)
    yield asyncio.run(models.answers(main))
    if chosen:  # One that Pith picked gives way to the main model if it fails.
        yield asyncio.run(models.answers(summariser, "summariser"))
    settings = config.settings.model
    for other in (*settings.fallbacks, *settings.choices):
        yield asyncio.run(models.answers(spec.named(config, other), "other model"))


def _servers(config: Config) -> Iterator[Finding]:
    async def stored(db: Database) -> list[Finding]:
        return [await models.window(config, db), await servers.cache(config, db)]

    database_url, redis_url = config.secrets.get("DATABASE_URL"), config.secrets.get("REDIS_URL")
    with ExitStack() as stack:
        try:
            urls = stack.enter_context(private_services(config.home, database_url, redis_url))
        except Problem as problem:
            fix = "Mend that, or name servers of your own in DATABASE_URL and REDIS_URL."
            yield Finding("servers", "failed", str(problem), fix)
            return
        yield servers.redis(config, urls.redis)
        try:
            found = on_database(config.home, stored)
        except Problem as problem:
            newer = isinstance(problem, NewerSchema)
            fix = "Run `pith update`." if newer else "Start it, or correct its URL. Unset, Pith runs its own."
            yield Finding("database", "failed", str(problem), fix)
            found = [Finding(check, "skipped", "It needs the database.") for check in ("window", "cache")]
        else:
            yield Finding("database", "ok", f"{servers.whose(config, 'DATABASE_URL')} answers.")
        yield from found
