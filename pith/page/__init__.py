"""The operator's page: read-only HTML, with no script and nothing from elsewhere."""

import asyncio
import base64
import hashlib
from collections.abc import Mapping
from datetime import datetime
from http import HTTPStatus
from importlib.resources import files
from zoneinfo import ZoneInfo

import jinja2
from pydantic import ValidationError

from pith import charts
from pith.page.overview import Overview, overview_of
from pith.page.paging import Query
from pith.page.session import Story, story_of
from workers.models import figures
from workers.runtime import Runtime

_STYLE = (files(__name__) / "style.css").read_text("utf-8")
_HASHES = (base64.b64encode(hashlib.sha256(style.encode()).digest()).decode() for style in (_STYLE, charts.STYLE))

POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; img-src data:; style-src "
    + " ".join(f"'sha256-{digest}'" for digest in _HASHES)
)

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__),
    autoescape=True,
    auto_reload=False,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    number="{:,}".format, percent="{:.0%}".format, short=charts.short, dollars=figures.dollars, plural=figures.plural
)


async def render(runtime: Runtime, path: list[str], parameters: Mapping[str, str]) -> tuple[HTTPStatus, str]:
    template, view = await _view(runtime, path, parameters)
    zone = ZoneInfo(runtime.config.settings.timezone)

    def when(at: datetime) -> str:
        return f"{at.astimezone(zone):%-d %b %Y, %H:%M}"

    def fill() -> str:
        page = _TEMPLATES.get_template(template if view else "missing.html")
        return page.render(view=view, style=_STYLE, root="../" * (len(path) - 1) or "./", when=when, zone=zone)

    return HTTPStatus.OK if view else HTTPStatus.NOT_FOUND, await asyncio.to_thread(fill)


async def _view(
    runtime: Runtime, path: list[str], parameters: Mapping[str, str]
) -> tuple[str, Overview | Story | None]:
    try:
        query = Query.model_validate(dict(parameters))
    except ValidationError:
        return "", None
    match path:
        case [""]:
            return "overview.html", await overview_of(runtime, query)
        case ["sessions", number] if number.isdecimal() and len(number) < 19:
            return "session.html", await story_of(runtime, int(number), query.page)
    return "", None
