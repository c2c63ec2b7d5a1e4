"""Receiving by webhook. A request is answered only once its update has been handled."""

import asyncio
import hmac
from http import HTTPStatus

from aiohttp import web
from telegram.error import BadRequest

from gateway.domain.problem import Problem
from gateway.platforms.telegram.lanes import Lanes
from gateway.platforms.telegram.polling import persist
from gateway.platforms.telegram.transport import Client
from gateway.platforms.telegram.wire import UPDATE_KINDS
from gateway.settings.platforms import TelegramSettings


def secret_of(token: str) -> str:
    """Derived, so that every gateway has the same one and nobody has to choose or keep it."""
    return hmac.new(token.encode(), b"pith webhook", "sha256").hexdigest()


async def listen(bot: Client, lanes: Lanes, settings: TelegramSettings, secret: str) -> None:
    async def take(request: web.BaseRequest) -> web.Response:
        offered = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        if not (offered.isascii() and hmac.compare_digest(offered, secret)):
            return web.Response(status=HTTPStatus.FORBIDDEN)
        try:
            raw = await request.json()
        except (ValueError, RecursionError):
            return web.Response(status=HTTPStatus.BAD_REQUEST)
        await asyncio.shield(lanes.submit(raw))
        return web.Response()

    async def register() -> None:
        try:
            await bot.set_webhook(str(settings.webhook_url), allowed_updates=UPDATE_KINDS, secret_token=secret)
        except BadRequest as error:
            raise Problem(f"Telegram refused telegram.webhook_url ({error.message}).") from None

    runner = web.ServerRunner(web.Server(take, access_log=None), shutdown_timeout=0.5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.webhook_host, settings.webhook_port).start()
        except OSError as error:
            place = f"{settings.webhook_host}:{settings.webhook_port}"
            raise Problem(f"Telegram's webhook cannot listen on {place} ({error.strerror}).") from None
        await persist(register)
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()
