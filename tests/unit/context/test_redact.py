import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.context.redact import redact

NOISE = "Zq8" + "xK2mP7" * 6
KEY_HEAD, KEY_FOOT = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))

CREDENTIALS = [
    ("the key is {}.", f"sk-ant-api03-{NOISE}"),
    ("密钥{}别外传", f"sk-proj-{NOISE}"),
    ("\x1b[31m{}\x1b[0m", f"ghp_{NOISE}"),
    ('"output": "first\\n{}"', f"sk-{NOISE}"),
    ("id {}", "AKIA" + "Q7" * 8),
    ("{}", f"AIza{NOISE}"),
    ("{}", f"xoxb-1234-{NOISE}"),
    ("https://api.telegram.org/bot{}/getMe", f"123456789:AA{NOISE}"),
    ("Bot {}", f"M{NOISE[:24]}.Gh1jKl.{NOISE}"),
    ("jwt {} ok", f"eyJ{NOISE}.eyJ{NOISE}.{NOISE}"),
    ("before\n{}\nafter", f"{KEY_HEAD}\n{NOISE}\n{NOISE}\n{KEY_FOOT}"),
    ("{}\nand the output ends", f"{KEY_HEAD}\n{NOISE}"),
    ("postgres://pith:{}@db/pith", "p@ss:word"),
    ("redis://:{}@cache:6379", "letmein"),
    ("DB_PASSWORD={}\nDB_HOST=db", "letmein"),
    ('{{"password": "{}", "user": "sam"}}', "correct horse"),
    ('{{\\"client_secret\\": \\"{}\\"}}', NOISE),
    ("https://x.example/a?token={}&page=2", NOISE),
    ("my password is {}.", "hunter2"),
    ("密码是{}，记住", "abc12345"),
    ("mysql --password {} -h db", "hunter22"),
    ("curl -u sam:{} https://x.example", "letmein"),
    ("Authorization: Basic {}", "c2FtOmxldG1laW4="),
    ("-H 'authorization: bearer {}'", NOISE),
    ("Cookie: {}", f"session={NOISE}; theme=dark"),
    ("api_key={} next", NOISE * 20),
]

HARMLESS = [
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixes ORD-48213",
    "id 123e4567-e89b-12d3-a456-426614174000 at 12:30:45",
    "max_tokens: 4096, token_count=17, the token is valid",
    "I forgot my password again; the password reset link is broken",
    "def login(password: str) -> None: token = make_token(user)",
    "https://example.com:8080/a?user=sam@example.com and task-management-for-small-teams-2024",
    "PWD=/home/sam API_KEY=$API_KEY",
]


@pytest.mark.parametrize(("frame", "credential"), CREDENTIALS)
def test_a_credential_goes_and_all_around_it_stays(frame, credential):
    assert redact(frame.format(credential)) == frame.format("[REDACTED]")


@pytest.mark.parametrize("text", HARMLESS)
def test_ids_and_talk_of_credentials_are_spared(text):
    assert redact(text) == text


PARTS = [part for pair in CREDENTIALS for part in (pair[0].format(pair[1]), pair[1])] + HARMLESS


@given(st.lists(st.tuples(st.sampled_from(PARTS), st.sampled_from([" ", "\n", ", ", '" '])), max_size=6))
def test_redacting_twice_changes_nothing_more(parts):
    once = redact("".join(part + gap for part, gap in parts))
    assert redact(once) == once
