"""Every parser and extractor of Pith's own takes any text: it gives a result or a `Problem`, and never crashes.

For a longer run, with other seeds: FUZZ_ROUNDS=20000 FUZZ_SEED=2 pytest tests/unit/test_fuzz.py --timeout 0
"""

import os
import random
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from gateway.attachments import safe_name
from gateway.domain.problem import Problem
from gateway.domain.reply import Reply
from gateway.domain.text import storable
from gateway.platforms.discord import wire as discord
from gateway.platforms.discord.directory import Directory, Place
from gateway.platforms.discord.layout import lay_out
from gateway.platforms.discord.reading import Reader as DiscordReader
from gateway.platforms.telegram.arrivals import Reader as TelegramReader
from gateway.platforms.telegram.content import Identity
from gateway.platforms.telegram.lookups import Lookups
from gateway.platforms.telegram.pages import pages
from gateway.platforms.telegram.wire import Update
from gateway.settings import files
from tests.simulators.telegram.rules import check_text, units
from workers.context import anchors, prune, summary, tokens
from workers.context.markers import defuse
from workers.context.redact import redact
from workers.recall import cutting, query, terms
from workers.tools.skills import format as skills

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
SEED = os.environ.get("FUZZ_SEED", "1")

PIECES = [
    *"""* ** _ ~~ || ` ``` [ ] ( ) ]( ![ < > # ## - 1. | |-|-| \\ & &#0; &#xD800; : , . " ' { } = / ! ? % $ @ ---
    http:// https://a.example/x?key= tg://user?id=1 a@b.example /usr/bin C:\\x ORD-48213 0xdeadbeef 2027-13-45 12:61
    1e999 $1,200.50 ٣ ² ½ İ ß ǅ 密码 は 🐝 👩‍👩‍👧 password: token= Bearer sk- <pith: </pith:record> <|endoftext|>
    <@4242> <@&1> <#9> <@99999999999999999999> <:a:1> @pith_bot /stop /stop@pith_bot word yesterday the
    model: name: description: compression: threshold: timezone: telegram: admins: mcp_servers: &a *a <<: !!set
    !!python/object null ~ export Goal: Pins:""".split(),  # noqa: SIM905
    *(" ", " ", "  ", "\n", "\n", "\n\n", "\n  ", "\r\n", "\t", "\0", "\ud800", "\udfff", "\ufeff", "\u202e", "\u2028"),
    *("\x1b[2J", "\u0301", "\xa0", "\x85", "9" * 5000),
]
KEY = "sk-proj-Ab1Cd2Ef3Gh4Ij5Kl6Mn7Op8Qr9"
NOW = datetime(2027, 1, 1, tzinfo=UTC)


def texts(name):
    chance = random.Random(f"{SEED} {name}")
    for _ in range(ROUNDS):
        few = chance.sample(PIECES, chance.choice((2, 6, 30)))
        runs = (piece * chance.choice((1, 1, 1, 1, 2, 40)) for piece in chance.choices(few, k=chance.randint(0, 40)))
        yield "".join(runs)[:9000]


def identifiers(text):
    text = storable(text)
    anchors.most_useful(text)
    assert tokens.count(anchors.identifiers(text, 50)) <= 60


def credentials(text):
    assert KEY not in redact(f"{text} {KEY} {text}")


def clipping(text):
    text = storable(text)
    prune.page(text, 1, 40), prune.excerpt(text, 1, 40), tokens.clip(text, 10)
    assert "<pith:" not in defuse(text).lower()


def searching(text):
    text = storable(text)
    query.parse(text), terms.terms(text), list(cutting.cut(text, 300))


def summaries(text):
    summary.read_notes(storable(text), [])


def file_names(text):
    name = safe_name(text)
    assert name and not name.startswith((".", "-")) and not set(name) & set("/\\\0 \n") and name.encode()


def telegram_replies(text):
    for page in pages(text):
        check_text(page.text, [entity.to_dict() for entity in page.entities])


def discord_replies(text):
    assert all(part.text.strip() and units(part.text) <= 2000 for part in lay_out(Reply(text), None))


def telegram_updates(text):
    chance = random.Random(ascii(text))
    kinds = ("mention", "text_link", "code", "bot_command", "text_mention")
    entities = [
        {"type": chance.choice(kinds), "offset": chance.randint(0, 30), "length": chance.randint(0, 30), "url": text}
        for _ in range(chance.randint(0, 4))
    ]
    post = {"message_id": 1, "date": 1, "chat": {"id": -1, "type": "supergroup", "title": text}}
    post |= {"from": {"id": 7, "first_name": text, "is_bot": False}, "text": text, "entities": entities}
    update = Update.model_validate({"update_id": 1, "message": post | {"reply_to_message": post}})
    if arrival := TelegramReader(Identity(4242, "pith_bot"), ["stop"], Lookups(None)).arrival([update]):
        assert arrival.message.text == storable(arrival.message.text)


def discord_events(text):
    me = discord.User(id=4242, username="Pith")
    post = {"id": 1, "channel_id": 9, "author": {"id": 7, "username": text}, "timestamp": NOW, "content": text}
    post = discord.Post.model_validate(post | {"referenced_message": post})
    message = DiscordReader(me, None, Directory()).said([post], Place(9, shared=True)).message
    assert message.text == storable(message.text)


@pytest.mark.parametrize(
    "parse",
    [
        *(identifiers, credentials, clipping, searching, summaries, file_names),
        *(telegram_replies, discord_replies, telegram_updates, discord_events),
    ],
)
def test_any_text_is_taken(parse):
    for text in texts(parse.__name__):
        try:
            parse(text)
        except Exception as error:
            error.add_note(f"With {text[:2000]!a}")
            raise


@pytest.mark.parametrize(
    ("name", "template", "load"),
    [
        ("config.yaml", "{}", files.load_settings),
        ("config.yaml", "model:\n  name: a\n  context_length: {}", files.load_settings),
        ("config.yaml", "timezone: {}", files.load_settings),
        ("config.yaml", "telegram:\n  api_url: http://{}", files.load_settings),
        (".env", "A={}", files.load_secrets),
        ("SKILL.md", "---\ndescription: {}\n---\n", lambda folder: skills.load(folder / "SKILL.md")),
    ],
)
def test_any_file_is_read_or_explained(tmp_path, name, template, load):
    for text in texts(template):
        (tmp_path / name).write_bytes(template.format(text).encode(errors="surrogatepass"))
        try:
            with suppress(Problem):
                load(tmp_path)
        except Exception as error:
            error.add_note(f"With {text[:2000]!a}")
            raise
