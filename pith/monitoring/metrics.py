"""Prometheus metrics. They are read when they are scraped, so a turn pays nothing for them."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, PROCESS_COLLECTOR, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from gateway.ground import Ground
from gateway.queues import ROLES
from gateway.store import backlog, bills, overview, roster
from gateway.store.database import Connection
from pith.monitoring.readings import Workforce, ask_postgres, ask_redis, workforce

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


@dataclass(frozen=True)
class _Scrape:
    metrics: Sequence[Metric]

    def collect(self) -> Sequence[Metric]:
        return self.metrics


async def scrape(ground: Ground, *, ready: bool) -> bytes:
    stored, workers = await asyncio.gather(
        ask_postgres(ground, lambda connection: _stored(connection, ground.config.settings.timezone)),
        ask_redis(ground, workforce),
    )
    metrics = [
        _gauge("ready", "Whether this process has started, and is not stopping", ready),
        _gauge("postgres_up", "Whether Postgres answered this scrape", stored is not None),
        _gauge("redis_up", "Whether Redis answered this scrape", workers is not None),
        *(stored or ()),
        *(_queued(workers) if workers else ()),
        *PROCESS_COLLECTOR.collect(),
    ]
    return generate_latest(_Scrape(metrics))


def _queued(found: Workforce) -> Iterator[Metric]:
    yield _gauges("workers", "Worker processes", "role", {role: found.serving(role) for role in ROLES})
    yield _gauges("queue_jobs", "Jobs that no worker has taken", "role", {role: found.queues[role] for role in ROLES})


async def _stored(connection: Connection, timezone: str) -> Sequence[Metric]:
    open_ = await backlog.count(connection)
    today = await bills.by(connection, "purpose", datetime.now(ZoneInfo(timezone)).date())
    return [
        _gauge("messages_waiting", "Messages that no worker has taken in", open_.messages_waiting),
        _gauge("oldest_waiting_seconds", "The age of the oldest of those", open_.oldest_waiting_seconds or 0),
        _gauge("messages_set_aside", "Messages that failed every time", open_.messages_set_aside),
        _gauge("turns_running", "Turns that have no reply yet", open_.turns_running),
        _gauge("replies_waiting", "Replies that are not yet delivered", open_.replies_waiting),
        _gauge("replies_set_aside", "Replies that could not be delivered", open_.replies_set_aside),
        _gauge("sessions", "Stored sessions", await roster.count(connection, roster.Search())),
        _gauges("compactions", "Stored compactions", "reason", await overview.compactions_by_reason(connection)),
        *(
            _gauges(
                f"today_{name}", meaning, "purpose", {key: getattr(bill, field) or 0 for key, bill in today.items()}
            )
            for name, field, meaning in (
                ("spent_usd", "cost", "Dollars spent today, where the price is known"),
                ("calls", "calls", "Model calls today"),
                ("failed_calls", "failed", "Those that failed"),
                ("unpriced_calls", "unpriced", "Those whose price is unknown"),
                ("input_tokens", "input", "Prompt tokens today, cached ones included"),
                ("cached_tokens", "cache_read", "Prompt tokens read from the cache today"),
                ("output_tokens", "output", "Tokens written today"),
            )
        ),
    ]


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"pith_{name}", meaning, value=value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"pith_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
