"""Postgres and Redis, and what the ledger says of the cache."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from redis import Redis, RedisError

from gateway.settings.schema import Config
from gateway.store import overview
from gateway.store.database import Database
from pith.checkups.finding import Finding

_DAYS = 7
_CACHEABLE = 4096
"""Some providers cache no prompt that is shorter."""
_ENOUGH_REPLIES = 20
_POOR = 0.5


def whose(config: Config, variable: str) -> str:
    return f"The one at {variable}" if variable in config.secrets else "The private one"


def redis(config: Config, url: str) -> Finding:
    try:
        with Redis.from_url(url, socket_connect_timeout=5) as client:
            client.ping()
    except ValueError:
        return Finding("redis", "failed", "REDIS_URL is no address of a Redis.", "Write it as redis://host:6379/0.")
    except RedisError as error:
        return Finding("redis", "failed", str(error), "Start it, or correct REDIS_URL. Unset, Pith runs its own.")
    return Finding("redis", "ok", f"{whose(config, 'REDIS_URL')} answers.")


async def cache(config: Config, db: Database) -> Finding:
    since = datetime.now(ZoneInfo(config.settings.timezone)).date() - timedelta(days=_DAYS - 1)
    async with db.connect() as connection:
        replies, rate = await overview.cache_hits(connection, since, _CACHEABLE)
    if replies < _ENOUGH_REPLIES:
        return Finding("cache", "skipped", f"Too few long prompts in the last {_DAYS} days to judge by.")
    detail = f"{rate:.0%} of the tokens of {replies:,} long prompts in the last {_DAYS} days came from the cache."
    if rate >= _POOR:
        return Finding("cache", "ok", detail)
    fix = (
        "Check that the provider, and any proxy before it, caches prompts and reports it. "
        "If chats often pause for some minutes, try `pith config set model.cache_lifetime 1h`."
    )
    return Finding("cache", "warning", detail, fix)
