import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.domain.chat import Address
from gateway.domain.reply import Preview, Reply
from gateway.platforms.discord.layout import lay_out, preview_text
from gateway.platforms.units import width
from tests.simulators.discord import Shown


def messages(markdown):
    return [part.text for part in lay_out(Reply(markdown), None)]


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("my_file_name, 2 * 3, a < b, Vec<T> and C:\\Users", "my_file_name, 2 * 3, a < b, Vec<T> and C:\\Users"),
        ("a lone *star, and ``` in a line", "a lone \\*star, and \\`\\`\\` in a line"),
        ("a || b || c", "a \\|\\| b \\|\\| c"),
        ("__bold__ _slanted_ ~~gone~~ `a*b`", "**bold** *slanted* ~~gone~~ `a*b`"),
        ("see https://example.com/a_b_/c", "see https://example.com/a_b_/c"),
        ("[docs][1]\n\n[1]: https://example.com/a(b)", "[docs](https://example.com/a%28b%29)"),
        ("Sources:\n\n[1]: https://example.com", "Sources:\n[1]: https://example.com"),
        ("[https://bank.example](https://evil.example)", "https://bank.example (<https://evil.example>)"),
        ("[notes](notes.md) ![a cat](https://example.com/c)", "notes (notes.md) [a cat](https://example.com/c)"),
        ("Title\n=====\n##### Deep\n---", "# Title\n\n### Deep\n\n────────────"),
        ("Steps:\n\n3. one\n   * inner\n4. two", "Steps:\n\n3. one\n   - inner\n4. two"),
        ("1. run\n   ```sh\n   ls\n   ```\n2. rest", "1. run\n```sh\nls\n```\n2. rest"),
        ("> one\n> > two", "> one\n\n> two"),
        ("~~~\na ``` b\n~~~", "```\na ``\u200b` b\n```"),
        ("&copy; \\# one\n\\# two\n-# three", "© # one\n\\# two\n\\-# three"),
        ("#", "#"),
        ("Windows\r\nline ends", "Windows\nline ends"),
    ],
)
def test_markdown_is_rewritten_for_discord(markdown, shown):
    assert messages(markdown) == [shown]


def test_a_narrow_table_is_aligned_in_a_code_block():
    assert messages("| City | Pop |\n|---|--:|\n| **東京** | 37 |\n| Oslo | 1 |") == [
        "```\nCity  Pop\n────  ───\n東京   37\nOslo    1\n```"
    ]


def test_a_wide_table_or_one_with_links_becomes_a_list():
    assert messages("| Name | Page |\n|---|---|\n| a | [here](https://example.com) |") == [
        "- **Name:** a\n  **Page:** [here](https://example.com)"
    ]
    assert messages(f"| Name | Notes |\n|---|---|\n| a | {'b' * 70} |") == [f"- **Name:** a\n  **Notes:** {'b' * 70}"]


def test_a_row_with_too_many_cells_keeps_them_all():
    assert "surplus" in messages("| a | b |\n|---|---|\n| `x | y` | surplus |")[0]


@pytest.mark.parametrize("markdown", [">" * 500 + " deep", "- " * 500 + "deep", "*a " * 900 + "deep" + "* " * 900])
def test_nesting_past_the_parsers_limit_loses_no_text(markdown):
    assert "deep" in "".join(messages(markdown))


def test_a_short_text_that_stands_for_a_huge_one_is_shown_as_written():
    text = f"[a]: https://example.com/{'y' * 900}\n\n" + "[a]," * 200

    assert messages(text) == [text]


def test_a_blank_reply_is_never_sent():
    assert messages(" \n\t") == []


def test_prose_is_cut_between_sentences_and_outside_emphasis():
    parts = messages("Plain words here. **Bold. Still bold.** " * 120)

    assert len(parts) == 3
    assert all(part.endswith((".", ".**")) and part.count("**") % 2 == 0 for part in parts)


@pytest.mark.parametrize("character", ["👨‍👩‍👧‍👦", "🇳🇴", "e\u0301", "👍🏽", "\\*"])
def test_no_character_is_cut(character):
    parts = messages("x" + character * 1100)

    assert [part.replace(character, "") for part in parts] == ["x", *[""] * (len(parts) - 1)]
    assert "".join(parts).count(character) == 1100


FRAGMENTS = ["*", "**", "_", "`", "```", "~~~", "\n", "\n\n", " ", "    ", "> ", "- ", "# ", "|", "|-|-|\n", "[", "]"]
FRAGMENTS += ["(", ")", "](", "]: ", "\\", "<", ">", "😀", "\ud83d", "\x00", "-# …", "語", "語" * 700, "語 " * 400]
markdown = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


@settings(max_examples=300)
@given(markdown)
def test_whatever_is_written_fits_and_keeps_its_words(text):
    parts = lay_out(Reply(text), None)

    assert all(part.text.strip() and width(part.text) <= 2000 and Shown(0, part.text).finished for part in parts)
    if not any(part.file for part in parts):
        assert sum(part.text.count("語") for part in parts) >= text.count("語")
        assert all(len(re.findall("```", part.text)) % 2 == 0 for part in parts)


@given(markdown, markdown)
def test_a_preview_fits_one_message_and_is_known_for_one(text, activity):
    shown = preview_text(Preview(Address("discord", "1"), 1, 1, "", text, activity))

    assert width(shown) <= 2000
    assert not Shown(0, shown).finished
