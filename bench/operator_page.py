"""Fill a throwaway Pith with generated data, then time its page or photograph it in Chromium.

python -m bench.operator_page --sessions 100000 --calls 100000
python -m bench.operator_page --screenshots /tmp/shots     # session-light.png is docs/images/operator-page.png
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from gateway.domain.cut import Cut, Prefix, Section
from gateway.domain.entry import Entry
from gateway.settings.files import load
from gateway.store import transcript
from gateway.store.chats import chats
from gateway.store.cuts import cuts
from gateway.store.ledger import ledger
from gateway.store.sessions import sessions
from pith.monitoring.processes import running
from pith.wiring import on_ground

NOW = datetime.now(UTC)
TRIGGER = 80_000
TITLES = ("Release planning", "Support", "Book club", "Homelab", "Translations", "Trip to Lisbon", "On call", "Recipes")
RECORD = {
    "summary": "Goal: ship version 2.4 by the end of the month.\nDecisions: the billing migration runs first, behind a "
    "flag. The old export stays until 2.6.\nProgress: staging is migrated; two reports remain to be checked.\n"
    "Next: write the release notes.",
    "pins": "- Never deploy on a Friday.\n- Give every time in UTC.\n- Keep answers under 200 words.",
    "anchors": "- ORD-48213: the order that was billed twice\n- 9f3c2ab: the commit that fixed it\n"
    "- /srv/billing/export.py: the old export\n- $1,284.50: the refund",
}
TOKENS = {"summary": 3600, "pins": 320, "anchors": 1300}


def conversation(chance, session, calls, days):
    """Rows for the ledger and the cuts of a session that grows to the trigger again and again."""
    gaps = [chance.expovariate(1) * (25 if chance.random() < 0.015 else 1) for _ in range(calls)]
    pace, at = timedelta(days=days) / sum(gaps), NOW - timedelta(days=days)
    size, cached, said, called, made = 2400, 0, 0, [], []
    for gap in gaps:
        at += gap * pace
        if size > TRIGGER:
            record = tuple(Section(n, text, int(TOKENS[n] * chance.uniform(0.8, 1.2))) for n, text in RECORD.items())
            cut, after = Cut("trigger", prefix=Prefix(tool_tokens=2400), record=record), chance.randint(17_000, 21_000)
            made.append(
                {"session_id": session, "id": len(made) + 1, "cut": cut, "reason": cut.reason, "made_at": 0}
                | {"tokens_before": size, "tokens_after": after, "created_at": at - gap * pace / 2}
            )
            size, cached = after, 2400
        cached = 0 if gap > 45 else cached
        called.append(
            {"id": uuid.uuid4(), "at": at, "day": at.date(), "session_id": session, "chat_id": session}
            | {"cut_id": len(made), "model": "generated", "purpose": "reply", "purses": [], "outcome": "done"}
            | {"held_usd": 0, "held_tokens": 0, "input": size, "cache_read": cached, "output": 300}
            | {"cost": (size - cached) * 2.5e-6 + cached * 2e-7 + 0.003, "saved_by_cache": cached * 1.8e-6}
            | {"spared_tokens": max(0, said - size), "saved_by_compaction": max(0, said - size) * 2e-7}
        )
        grown = int(chance.expovariate(1 / 800))
        size, cached, said = size + grown, size, said + grown
    return called, made, size, said


async def fill(ground, session_count, calls):
    chance = random.Random(1)
    numbers = sa.func.generate_series(1, session_count).column_valued("n")
    name, columns = sa.cast(numbers, sa.Text), ["platform", "external_id", "shared", "title"]
    async with ground.db.connect() as connection:
        every_chat = sa.select(sa.literal("telegram"), name, sa.true(), sa.func.concat("Group ", name))
        await connection.execute(chats.insert().from_select(columns, every_chat))
        every_session = sa.select(chats.c.id, sa.literal("")).order_by(chats.c.id)
        await connection.execute(sessions.insert().from_select(["chat_id", "thread"], every_session))
    for session, title in enumerate(TITLES[:session_count], 1):
        days = 12 if session == 1 else 30
        called, made, size, said = conversation(chance, session, calls if session == 1 else 900 // session, days)
        state = {"tokens": size, "said_tokens": said, "last_seq": 1, "started_at": called[0]["at"]}
        async with ground.db.transaction() as transaction:
            await transaction.execute(chats.update().where(chats.c.id == session).values(title=title))
            await transaction.execute(sessions.update().where(sessions.c.id == session).values(state))
            await transcript.append(transaction, session, [Entry(seq=1, role="user", text="", at=NOW, tokens=0)])
        async with ground.db.connect() as connection:
            for table, rows in ((ledger, called), (cuts, made)):
                for start in range(0, len(rows), 5000):
                    await connection.execute(table.insert(), rows[start : start + 5000])
    async with ground.db.connect() as connection:
        await connection.exec_driver_sql("VACUUM ANALYZE")  # As autovacuum would have, long before.


def time_pages(pith):
    pages = {"overview": "", "last page": "?page=999999", "search": "?q=club", "session": "sessions/1"}
    pages["session, oldest"] = "sessions/1?page=999999"
    for name, url in (
        {name: pith.page + path for name, path in pages.items()} | {"metrics": f"{pith.url}/metrics"}
    ).items():
        times = []
        for _ in range(5):
            began = time.perf_counter()
            with urllib.request.urlopen(url) as answer:
                size = len(answer.read())
            times.append(time.perf_counter() - began)
        print(f"{name:<16}{statistics.median(times) * 1000:6.0f} ms {size / 1000:6.0f} KB")


def photograph(pith, folder):
    folder.mkdir(parents=True, exist_ok=True)
    chromium = [shutil.which("chromium") or sys.exit("Chromium is not on PATH."), "--headless", "--hide-scrollbars"]
    chromium += ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    chromium += ["--disable-component-update", "--disable-sync", *["--no-sandbox"] * (os.geteuid() == 0)]
    for name, path in (("overview", ""), ("session", "sessions/1")):
        for look, scheme, size in (("light", 1, "1180,1060"), ("dark", 0, "1180,1060"), ("narrow", 1, "500,1300")):
            with tempfile.TemporaryDirectory() as profile:
                options = [f"--user-data-dir={profile}", f"--screenshot={folder / f'{name}-{look}.png'}"]
                options += [f"--blink-settings=preferredColorScheme={scheme}", f"--window-size={size}"]
                subprocess.run([*chromium, *options, pith.page + path], check=True, capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sessions", type=int, default=len(TITLES))
    parser.add_argument("--calls", type=int, default=560, help="in the first session")
    parser.add_argument("--screenshots", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="pith-page-") as scratch:
        home = Path(scratch)
        (home / "config.yaml").write_text("model: {provider: offline, context_length: 200000}\noperator: {port: 0}\n")
        for name in ("DATABASE_URL", "REDIS_URL", "TELEGRAM_BOT_TOKEN", "DISCORD_BOT_TOKEN"):
            os.environ.pop(name, None)
        command = [sys.executable, "-m", "pith", "up"]
        with subprocess.Popen(command, env=os.environ | {"PITH_HOME": scratch}, stdout=subprocess.PIPE) as up:
            try:
                next(line for line in up.stdout if b"Pith is ready" in line)
                on_ground(lambda ground: fill(ground, arguments.sessions, arguments.calls), load(home))
                [pith] = running(home)
                photograph(pith, arguments.screenshots) if arguments.screenshots else time_pages(pith)
            finally:
                up.terminate()


if __name__ == "__main__":
    main()
