"""The readable text of a page on the public internet."""

from contextlib import suppress

from workers.documents import extract
from workers.tools.tool import Arguments, Result, Scope, Tool


class Link(Arguments):
    url: str


async def _fetch(scope: Scope, link: Link) -> Result:
    from workers.tools.web.download import download

    page = await download(link.url)
    content = page.content
    if page.charset and page.media_type.startswith("text/"):
        with suppress(LookupError, UnicodeError):  # A server that names the wrong charset has said nothing.
            content = content.decode(page.charset).encode()
    return Result((await extract(content, "The page", page.media_type)).text)


TOOL = Tool("web_fetch", "Get the text of a public web page or PDF.", Link, _fetch, priority=4, seconds=120)
