"""The operator's port: health, metrics and, behind its token, the page."""

import asyncio
import hmac
import logging
import os
import re
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from http import HTTPStatus
from typing import Literal

import structlog
from aiohttp import web

from gateway.ground import Ground
from gateway.store.database import DATABASE_DOWN
from pith.monitoring import processes
from pith.monitoring.readings import servers_away
from workers.runtime import Runtime

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
"""With any port, since an SSH tunnel may have another. A site that points its own name here does not match."""

_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}

log = structlog.get_logger()


class Monitor:
    def __init__(self, ground: Ground, shown: Runtime | None) -> None:
        """There is a page only if there is a runtime to be `shown`."""
        self.phase: Literal["starting", "ready", "stopping"] = "starting"
        self.page: str | None = None
        """Its link, once it is served."""
        self._shown = shown
        self._ground = ground
        self._token = secrets.token_urlsafe(24) if shown else None
        self._settings = ground.config.settings.operator
        self._reading = asyncio.Lock()
        """However many look, they take one of the pool's connections from the chats."""

    @asynccontextmanager
    async def serving(self, parts: str) -> AsyncIterator[None]:
        """Pith runs on without its port, if it can have none."""
        # aiohttp's complaint about a malformed request quotes it, and so could quote the token.
        silent = logging.Logger("silent", logging.CRITICAL)
        runner = web.ServerRunner(web.Server(self._handle, access_log=None, logger=silent), shutdown_timeout=0.1)
        await runner.setup()
        with ExitStack() as stack:
            try:
                listener = self._listen()
                await web.SockSite(runner, listener).start()
                me = processes.Process(socket.gethostname(), os.getpid(), parts, listener.getsockname()[1], self._token)
                stack.enter_context(processes.enrolled(self._ground.config.home, me))
                self.page = me.page
                log.debug("listening", url=me.url)
            except OSError as error:
                log.warning("`pith health` and `pith status` will not find this process", reason=str(error))
            try:
                yield
            finally:
                await runner.cleanup()

    def _listen(self) -> socket.socket:
        try:
            return socket.create_server((self._settings.host, self._settings.port))
        except OSError as error:
            log.info("taking another port than operator.port", reason=os.strerror(error.errno or 0))
            return socket.create_server((self._settings.host, 0))

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        try:
            response = await self._answer(request)
        except DATABASE_DOWN:
            response = _plain(HTTPStatus.SERVICE_UNAVAILABLE, "Postgres is away. Try again in a moment.")
        except Exception:
            log.exception("the operator's request failed")
            response = _plain(HTTPStatus.INTERNAL_SERVER_ERROR, "That failed. Pith's log has the cause.")
        response.headers.update(_HEADERS)
        return response

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        local = request.remote == "127.0.0.1" and bool(_LOOPBACK.fullmatch(request.headers.get("Host", "")))
        if not local and self._settings.host == "127.0.0.1":
            return _plain(HTTPStatus.MISDIRECTED_REQUEST, "Pith answers only as 127.0.0.1 or localhost.")
        if request.method not in ("GET", "HEAD"):
            return web.Response(status=HTTPStatus.METHOD_NOT_ALLOWED, headers={"Allow": "GET, HEAD"})
        match request.path.split("/")[1:]:
            case ["health", "live"]:
                return _plain(HTTPStatus.OK, "live")
            case ["health", "ready"]:
                return await self._readiness()
            case ["metrics"]:
                return await self._metrics()
            # In the path and not in a cookie, which a browser would send to every other port of this machine.
            case [token, *path] if local and self._shown and self._opens(token):
                return await self._page(self._shown, request, path)
        return _plain(HTTPStatus.FORBIDDEN, "`pith status` prints the link to the page. It changes at every start.")

    def _opens(self, token: str) -> bool:
        return self._token is not None and token.isascii() and hmac.compare_digest(token, self._token)

    async def _readiness(self) -> web.Response:
        if self.phase != "ready":
            return _plain(HTTPStatus.SERVICE_UNAVAILABLE, self.phase)
        if away := await servers_away(self._ground):
            return _plain(HTTPStatus.SERVICE_UNAVAILABLE, f"waiting for {' and '.join(away)}")
        return _plain(HTTPStatus.OK, "ready")

    async def _metrics(self) -> web.Response:
        from pith.monitoring import metrics  # Like the page, it takes no memory until somebody looks.

        async with self._reading:
            body = await metrics.scrape(self._ground, ready=self.phase == "ready")
        return web.Response(body=body, headers={"Content-Type": metrics.CONTENT_TYPE})

    async def _page(self, runtime: Runtime, request: web.BaseRequest, path: list[str]) -> web.Response:
        from pith import page

        if not path:  # The page's links are relative.
            return web.Response(status=HTTPStatus.FOUND, headers={"Location": f"{self._token}/"})
        async with self._reading:
            status, html = await page.render(runtime, path, request.query)
        headers = {"Content-Security-Policy": page.POLICY}
        return web.Response(status=status, text=html, content_type="text/html", headers=headers)


def _plain(status: HTTPStatus, text: str) -> web.Response:
    return web.Response(status=status, text=f"{text}\n")
