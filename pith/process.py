"""A running Pith: any adapters and any worker roles, on one event loop, until it is told to stop."""

import asyncio
import gc
import logging
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress

import structlog

from gateway.access import PAIR
from gateway.domain.command import Command
from gateway.domain.problem import Problem
from gateway.ground import Ground
from gateway.pairing import pairing_code
from gateway.platforms import bots
from gateway.platforms.port import Adapter
from gateway.queues import Role
from gateway.service import serve
from gateway.settings.files import default_home, load
from gateway.settings.schema import Config
from pith import logs
from pith.monitoring.server import Monitor
from pith.stopping import Stop
from pith.wiring import on_ground
from workers.commands import dispatch
from workers.context.tokens import count
from workers.models.protocol import Transient
from workers.preamble import instructions
from workers.runner import Runner
from workers.runtime import Runtime

log = structlog.get_logger()


def commands() -> list[Command]:
    return [*dispatch.table(), PAIR]


def configured_adapters(config: Config) -> Sequence[Adapter]:
    return bots.configured(config, commands())


def run(
    adapters: Sequence[Adapter],
    roles: Sequence[Role],
    *,
    quiet: bool = False,
    page: bool = False,
    durable: bool = True,
    config: Config | None = None,
) -> None:
    """Until SIGTERM or Ctrl-C, or until an adapter has no more to receive.

    `quiet` leaves the terminal to the adapter, and opens no port. `page` serves the operator's page.
    """
    config = config or load(default_home())
    logs.configure(logging.ERROR if quiet else logging.INFO, config)
    stop = Stop()
    try:
        with stop.listening():
            on_ground(
                lambda ground: stop.guard(lambda: _run(ground, adapters, roles, stop, quiet, page)),
                config,
                durable=durable,
            )
    except* Problem as problems:
        raise _first(problems) from None


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


async def _run(
    ground: Ground, adapters: Sequence[Adapter], roles: Sequence[Role], stop: Stop, quiet: bool, page: bool
) -> None:
    parts = ", ".join([*(adapter.platform for adapter in adapters), *roles])
    stop_gateway = asyncio.Event()
    async with AsyncExitStack() as stack:
        runtime = await stack.enter_async_context(Runtime.on(ground)) if roles else None
        monitor = Monitor(ground, runtime if page else None)
        if not quiet:
            await stack.enter_async_context(monitor.serving(parts))
        if runtime:
            await _make_ready(runtime, roles)
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        ready = [asyncio.Event() for _ in adapters]
        for adapter, connected in zip(adapters, ready, strict=True):
            served = tasks.create_task(serve(ground, adapter, commands(), stop_gateway, connected.set))
            served.add_done_callback(lambda _: stop.asked.set())
        announcer = tasks.create_task(_announce(ground, adapters, ready, monitor, parts, stop)) if not quiet else None
        stop.drains = True
        await (Runner(runtime, roles).run(stop.asked) if runtime else stop.asked.wait())
        # Only now, so that the replies of the turns that were drained are still sent.
        stop_gateway.set()
        if announcer:
            announcer.cancel()


async def _make_ready(runtime: Runtime, roles: Sequence[Role]) -> None:
    """Fail now on what would fail every turn, and load what the first turn would wait for."""
    instructions(runtime.config.home)
    try:
        await runtime.models.check()
    except Transient as outage:
        print(f"{outage} Pith is starting anyway, and will try again with each message.", file=sys.stderr, flush=True)
    if "agent" in roles:
        await runtime.toolbox.start()
    count("the vocabulary")
    gc.freeze()  # what has been loaded so far stays, and need not be scanned again and again


async def _announce(
    ground: Ground,
    adapters: Sequence[Adapter],
    ready: Sequence[asyncio.Event],
    monitor: Monitor,
    parts: str,
    stop: Stop,
) -> None:
    for connected in ready:
        await connected.wait()
    platforms = [adapter.platform for adapter in adapters]
    if platforms and (code := await pairing_code(ground, platforms)):
        _say(f"To become the admin, send this to the bot in private: /pair {code}")
    if monitor.page:  # Output that is not a terminal is kept, in a file or a journal that others may read.
        _say(f"The operator's page: {monitor.page if sys.stdout.isatty() else '`pith status` prints its link.'}")
    monitor.phase = "ready"
    _say(f"Pith is ready: {parts}.")
    await stop.asked.wait()
    monitor.phase = "stopping"
    log.info("stopping when the running turns end, or at once on a second signal")


def _say(line: str) -> None:
    with suppress(BrokenPipeError):  # The bot does not depend on whoever was reading.
        print(line, flush=True)
