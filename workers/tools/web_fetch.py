"""The readable text of a page on the public internet."""

import asyncio

from workers.tools.tool import Arguments, Result, Scope, Tool


class Link(Arguments):
    url: str


async def _fetch(scope: Scope, link: Link) -> Result:
    from workers.tools.web.download import download
    from workers.tools.web.reading import readable

    page = await download(link.url)
    return Result(await asyncio.to_thread(readable, page))


TOOL = Tool("web_fetch", "Get the text of a public web page or PDF.", Link, _fetch, priority=4, seconds=90)
