"""Markdown as Telegram messages: whole, readable, within the limits and harmless."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.platforms.telegram.pages import pages, plain
from tests.simulators.telegram.rules import check_text, covered, notified


def entities(page):
    return [entity.to_dict() for entity in page.entities]


def styled(page):
    return [(entity["type"], covered(page.text, entity)) for entity in entities(page)]


@pytest.mark.parametrize(
    "text",
    [
        "my_file_name has a lone * and a < b, and ``` in the middle of a line",
        "Use List<String> or <b>this</b>",
        "<details>\n<summary>More</summary>\n</details>",
        "2*3*4 and 2**3**4 in __init__.py",
        "a || b || c costs $5-$10, ~5 to 6~ each, in $HOME/$USER",
        "[1]: https://example.org/source",
        "[]()",
    ],
)
def test_text_that_only_looks_like_formatting_arrives_as_written(text):
    assert [page.text for page in pages(text)] == [text]


def test_styles_become_entities_counted_in_utf16():
    [page] = pages("# 😀 Title\n\n*a* ~~b~~ `c` [d](https://example.org)\n\n> e\n> > f\n\n```py\n\\(\\alpha\\)\n```")
    assert styled(page) == [
        ("underline", "😀 Title"),
        ("bold", "😀 Title"),
        ("italic", "a"),
        ("strikethrough", "b"),
        ("code", "c"),
        ("text_link", "d"),
        ("blockquote", "e\nf"),
        ("pre", "\\(\\alpha\\)"),
    ]


def test_a_block_inside_a_list_item_has_lines_of_its_own():
    [page] = pages("1. Run\n   ```\n   make\n   ```\n   then **wait**\n   > a while\n2. Done")
    assert page.text == "1. Run\nmake\nthen wait\na while\n2. Done"
    assert pages("1. ```\n   make\n   ```\n\n   Wait.")[0].text == "1. make\nWait."


@pytest.mark.parametrize(
    "markdown", ["- " * 9000 + "a", f"|{'a' * 3000}|\n|-|\n" + "|b|\n" * 100], ids=["deep", "wide"]
)
def test_markdown_that_would_swell_beyond_reason_is_shown_as_written(markdown):
    assert "".join("".join(page.text for page in pages(markdown)).split()) == "".join(markdown.split())


def test_a_table_is_aligned_and_keeps_its_links_and_surplus_cells():
    [page] = pages("|Name|Where|\n|-|-|\n|a|[site](https://a.org)|\n|b|x|more|")
    assert page.text.splitlines()[2:] == ["a    | site (https://a.org) |     ", "b    | x                    | more"]
    assert styled(page) == [("pre", page.text)]


@pytest.mark.parametrize("target", ["tg://user?id=8", "javascript:alert(1)", "notes.md", "http://localhost:80"])
def test_a_target_that_is_no_public_web_address_is_shown_and_not_linked(target):
    [page] = pages(f"[here]({target})")
    assert (page.text, styled(page)) == (f"here ({target})", [("code", target)])


def test_mentions_and_app_links_are_code_and_addresses_are_left_alone():
    [page] = pages("@ben, mail ana@example.org or open tg://resolve?domain=x")
    assert styled(page) == [("code", "@ben"), ("code", "tg://resolve?domain=x")]


def test_a_reply_is_split_between_paragraphs_and_before_a_block_that_would_be_cut():
    first, second, block = "One. " * 600, "Two. " * 600, "line\n" * 400
    texts = [page.text for page in pages(f"{first}\n\n{second}\n\n```\n{block}```")]
    assert texts == [first.strip(), second.strip(), block.strip()]


def test_no_link_is_lost_to_the_limit_of_a_hundred_entities():
    written = pages(" ".join(f"[{number}](https://example.org/{number})" for number in range(250)))
    assert [len(page.entities) for page in written] == [100, 100, 50]


@pytest.mark.parametrize("glyph", ["👨‍👩‍👧", "🇪🇸", "e\u0301", "👍🏽"])
def test_a_cut_never_falls_inside_what_a_reader_sees_as_one_character(glyph):
    first, *rest = pages("x" + glyph * 3000)
    assert rest and all(page.text.replace(glyph, "") == "" for page in rest)
    assert first.text.replace(glyph, "") == "x"


PIECES = [
    "Qq",
    " ",
    "\n",
    "\n\n",
    "*",
    "**",
    "`",
    "\n```\n",
    "> ",
    "- ",
    "|",
    "\n|-|-|\n",
    "<",
    ">",
    "😀",
    " @name",
    "\r",
]
PIECES += [
    "[",
    "]",
    "](tg://user?id=1)",
    "](https://a.org)",
    "![",
    "~~",
    "\ud800",
    "\x00",
    "#",
    "Zz😀" * 700,
    "*Qq* " * 60,
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_markdown_is_taken_by_telegram_whole_and_notifies_nobody(markdown):
    markdown = re.sub(r"(```)(?=[^\n])", r"\1\n", markdown)  # What follows a fence names a language, and is not shown.
    formatted = pages(markdown)
    for written in (formatted, [part for page in formatted for part in plain(page)]):
        for page in written:
            assert check_text(page.text, entities(page)) == entities(page)
            assert notified(page.text, entities(page)) == []
        for letter in "QqZz😀":
            assert sum(page.text.count(letter) for page in written) == markdown.count(letter)
