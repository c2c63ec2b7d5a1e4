"""The operator's page, over HTTP."""

import base64
import hashlib
import re
import socket
import stat

import lxml.html

from gateway.domain.chat import Address
from gateway.domain.cut import Cut
from gateway.store import cuts, sessions
from tests.simulators.model import Say
from tests.simulators.world import MEMBER, filler

MARKUP = '<script>alert(1)</script><img src="x"> & "more"'


def parsed(response):
    assert response.status == 200, response.body
    return lxml.html.fromstring(response.body)


async def test_a_compaction_is_marked_on_the_chart_and_shows_what_it_kept_as_plain_text(world, watched, get):
    world.configure(model={"price": {"input": 2, "output": 10}})
    world.summarise = lambda request: Say(f"Goal: carry on. Progress: {MARKUP} was discussed at length.")
    async with watched() as pith:
        for _ in range(40):
            world.group.say(filler(300), user=MEMBER, mention=False)
        await world.ask("Hello", world.group, user=MEMBER)
        await world.ask("/compress", world.group, user=1)
        [cut] = await world.compactions()
        async with world.ground.db.connect() as connection:
            await sessions.chat_store.ensure(connection, (await world.session(world.group)).address, MARKUP)

        overview = parsed(await get(pith.page))
        [link] = overview.xpath("//td/a")
        story = parsed(await get(pith.page + link.get("href")))

    assert link.text_content() == MARKUP
    assert re.search(r"\d calls: \$0\.0\d+ \+ \d calls? at an unknown price", overview.text_content())
    assert story.xpath("//svg//a/@href") == ["#cut-1"]
    kept = story.get_element_by_id("cut-1").text_content()
    assert f"{cut.tokens_before:,} → {cut.tokens_after:,}" in kept
    assert MARKUP in kept
    for page in (overview, story):
        assert not page.xpath("//script | //img | //*[@style] | //*[@src]")


async def test_the_policy_allows_the_pages_own_styles_and_nothing_else(watched, get):
    async with watched() as pith:
        response = await get(pith.page)
    policy = response.headers["Content-Security-Policy"]
    digests = {hashlib.sha256(style.text.encode()).digest() for style in parsed(response).iter("style")}
    assert set(re.findall(r"'sha256-(.+?)'", policy)) == {base64.b64encode(digest).decode() for digest in digests}
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    assert response.headers["Referrer-Policy"] == "no-referrer"


async def test_only_the_token_opens_the_page_and_only_under_a_loopback_name(world, watched, get):
    async with watched() as pith:
        for path in ("/", "/sessions/1", f"/{pith.token[:-1]}/", "/é/"):
            assert (await get(pith.url + path)).status == 403
        for url in (pith.page, f"{pith.url}/metrics"):
            assert (await get(url, Host="localhost.example.test")).status == 421
        assert (await get(pith.page, Host="localhost:9000")).status == 200
        assert (await get(pith.page.rstrip("/"))).status == 200
        assert (await get(pith.page, "POST")).status == 405
        [record] = (world.home / "running").iterdir()
        assert stat.S_IMODE(record.stat().st_mode) == 0o600
    assert not record.exists()


async def test_sessions_are_paged_and_found_by_title(world, watched, get):
    async with watched() as pith:
        async with world.ground.db.connect() as connection:
            for number in range(60):
                await sessions.ensure(connection, Address("discord", str(number)), f"room {number}")
            await connection.execute(sessions.sessions.update().values(pending=1))
            await sessions.ensure(connection, Address("discord", "60"), "room that was erased")

        async def titles(query):
            return parsed(await get(pith.page + query)).xpath("//td/a/bdi/text()")

        pages = [await titles(f"?order=newest&page={page}") for page in (1, 2, 3, 99)]
        assert [*pages[0], *pages[1], *pages[2]] == [f"room {number}" for number in reversed(range(60))]
        assert pages[3] == pages[2]
        assert await titles("?q=OOM+59") == ["room 59"]
        assert await titles("?q=%25") == await titles("?q=%00") == []
        for wrong in ("?page=0", "?order=x", "sessions/999", "sessions/x", "sessions/" + "9" * 30, "other"):
            assert (await get(pith.page + wrong)).status == 404


async def test_every_compaction_of_a_long_session_is_marked_on_one_of_its_pages(world, watched, get):
    async with watched() as pith:
        async with world.ground.db.connect() as connection:
            session = await sessions.ensure(connection, Address("discord", "1"))
            assert "not been called" in (await get(f"{pith.page}sessions/{session.id}")).body
            for number in range(1, 91):
                await cuts.add(connection, session.id, number, Cut("trigger" if number % 2 else "prefix"), 900, 300)
        pages = [parsed(await get(f"{pith.page}sessions/{session.id}?page={page}")) for page in (3, 2, 1)]
    assert [link for page in pages for link in page.xpath("//svg//a/@href")] == [f"#cut-{n}" for n in range(1, 46)]


async def test_a_taken_port_gives_way_to_a_free_one(world, watched, get):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        world.configure(operator={"port": squatter.getsockname()[1]})
        async with watched() as pith:
            assert pith.port != squatter.getsockname()[1]
            assert (await get(pith.page)).status == 200
