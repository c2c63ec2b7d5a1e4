"""What the tools cost: the fixed prompt, a task over 20 files, and the time of each operation.

    python -m bench.tools [FOLDER]

FOLDER holds real tool lists, as for bench.tools_search. Without it, 200 tools are generated.
"""

import argparse
import json
import logging
import random
import statistics
import tempfile
import time
from pathlib import Path

import structlog
import uvloop

from gateway.store.database import Database
from gateway.store.migrate import migrate
from pith.services import private_services
from tests.simulators.mcp_server import McpServer, tool
from tests.toolkit import GROUP, call_of, worker, write_skill
from workers.context.prompts import prompt
from workers.context.tokens import MESSAGE_TOKENS, count

ABOUT = "Use it when somebody asks about this subject, and check the result against the records before you answer. " * 2

SCRIPT = """import csv
from pathlib import Path
totals = {}
for path in Path("sales").glob("*.csv"):
    for row in csv.DictReader(path.read_text().splitlines()):
        totals[row["region"]] = totals.get(row["region"], 0) + int(row["amount"])
print(sorted(totals.items()))"""


async def fixed_prompt(title, seat, window=200_000):
    offer = await seat.offer(window)
    system = count(f"{prompt('system')}\n{prompt('shared')}") + MESSAGE_TOKENS
    sections = sum(section.tokens for section in offer.sections)
    print(
        f"{title}: {system + offer.tool_tokens + sections:,} tokens (system {system}, skills {sections}, "
        f"tools {offer.tool_tokens}: {' '.join(spec.name for spec in offer.tools)})"
    )


async def timed(title, action, times=30):
    await action()
    samples = []
    for _ in range(times):
        started = time.perf_counter()
        await action()
        samples.append(1000 * (time.perf_counter() - started))
    print(f"{title}: {statistics.median(samples):.2f} ms")


async def left_behind(seat, name, **arguments):
    """A call's result, and the tokens that the call and its result add to the conversation."""
    text = await seat.text(name, **arguments)
    return text, count(name + call_of(name, **arguments).arguments) + count(text) + 2 * MESSAGE_TOKENS


async def twenty_files(seat, rows):
    chance, totals = random.Random(rows), {}
    for n in range(20):
        sales = [(chance.choice(("east", "north", "west")), chance.randrange(1000)) for _ in range(rows)]
        for region, amount in sales:
            totals[region] = totals.get(region, 0) + amount
        lines = (f"ORD-{chance.randrange(10**5)},{region},{amount}\n" for region, amount in sales)
        await seat.text("files", action="write", path=f"sales/{n}.csv", text="order,region,amount\n" + "".join(lines))
    _, listing = await left_behind(seat, "files", action="list", path="sales")
    reads = [(await left_behind(seat, "files", action="read", path=f"sales/{n}.csv"))[1] for n in range(20)]
    printed, script = await left_behind(seat, "execute_code", code=SCRIPT)
    assert printed == str(sorted(totals.items()))
    direct, scripted = listing + sum(reads), listing + script
    print(f"20 files of {rows} rows: {direct:,} tokens directly, {scripted} by script ({scripted / direct:.1%})")


async def measure(home, database_url, lists):
    await migrate(database_url)
    async with Database.open(database_url) as db:
        async with worker(home, db) as tools:
            seat = await tools.seat(address=GROUP)
            for window in (200_000, 8192, 4096):
                await fixed_prompt(f"default, window {window:,}", seat, window)
            for rows in (10, 50, 500):
                await twenty_files(seat, rows)
            await timed("offer, default", seat.offer, 300)
            await timed("a script that prints", lambda: seat.text("execute_code", code="print(1)"))
            await timed("a script over 20 files of 500 rows", lambda: seat.text("execute_code", code=SCRIPT), 5)
            lines = "f = open('big', 'w')\nfor n in range(10_000): f.write(f'{n} ' * 100 + '\\n')"
            await timed("a script that writes 10,000 lines, 5 MB", lambda: seat.text("execute_code", code=lines), 1)
            await timed(
                "a page from the middle of that", lambda: seat.text("files", action="read", path="big", line=5000), 5
            )
            await timed("a search of those files", lambda: seat.text("files", action="search", text="absent"), 5)

        for n in range(100):
            write_skill(home, f"office-routine-{n}", ABOUT)
        lists["echo"] = [tool("echo", read_only=True)]
        servers = {
            name: McpServer(home / name, each).settings | {"chats": [GROUP.chat]} for name, each in lists.items()
        }
        async with worker(home, db, mcp_servers=servers) as tools:
            seat = await tools.seat(address=GROUP)
            for window in (200_000, 8192, 4096):
                await fixed_prompt(
                    f"{sum(map(len, lists.values()))} MCP tools, 100 skills, window {window:,}", seat, window
                )
            await timed("offer, with those", seat.offer, 300)
            await timed("  of which looking at 100 skills on disk", tools.toolbox.shelf.current, 300)
            await timed("find_tools", lambda: seat.text("find_tools", query="create a report"))
            await timed("an MCP call", lambda: seat.text("mcp__echo__echo"))
            await timed("loading a skill", lambda: seat.text("skill", name="office-routine-7"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    if folder := parser.parse_args().folder:
        lists = {path.stem: json.loads(path.read_text())["tools"] for path in folder.glob("*.json")}
    else:
        lists = {"office": [tool(f"report_{n}", ABOUT, period="Which period") for n in range(199)]}
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    with tempfile.TemporaryDirectory() as home, private_services(Path(home), None, None, durable=False) as urls:
        uvloop.run(measure(Path(home), urls.database, lists))


if __name__ == "__main__":
    main()
