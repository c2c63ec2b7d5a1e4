"""The readable text of a page on the public internet."""

from workers.documents import extract
from workers.tools.tool import Arguments, Result, Scope, Tool


class Link(Arguments):
    url: str


async def _fetch(scope: Scope, link: Link) -> Result:
    from workers.tools.web.download import download

    page = await download(link.url)
    return Result((await extract(page.content, "The page", page.media_type, charset=page.charset)).text)


TOOL = Tool("web_fetch", "Get the text of a public web page or PDF.", Link, _fetch, priority=4, seconds=120)
