import io
from dataclasses import replace

import docx
import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from gateway.domain.chat import Rank
from gateway.domain.problem import Problem
from gateway.settings.schema import Settings
from gateway.store import files
from workers.documents import attach, extract, library
from workers.documents.extraction import UNTRUSTED
from workers.tools.search_docs import TOOL
from workers.tools.specs import cost, describe


def pdf(*pages, password=None):
    writer = PdfWriter()
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Courier")}
    )
    for text in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
        stream = ContentStream(None, writer)
        stream.set_data(f"BT /F 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def word():
    document = docx.Document()
    document.add_heading("Leave")
    document.add_paragraph("Holidays carry over.")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["Sabbatical", "90 days"], strict=True):
        cell.text = text
    document.save(saved := io.BytesIO())
    return saved.getvalue()


async def carry_out(db, plan):
    return sorted([outcome.problem or outcome.change async for outcome in library.carry_out(db, await plan)])


async def look(talk, query):
    return (await talk.use(TOOL, Rank.ADMIN, query=query)).text


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "kb").mkdir()
    (folder / "boiler.md").write_text("# Care\nDust it.\n## Descaling\nUse citric acid. password=hunter2x9")
    return folder


async def test_a_folder_is_searched_with_source_and_page_and_a_bad_file_stops_nothing(db, talk, folder):
    (folder / "pump.PDF").write_bytes(pdf("Welcome", "Error E-417 means a blocked filter"))
    (folder / "staff.docx").write_bytes(word())
    (folder / "shop.html").write_text("<html><body><script>x()</script><p>Refunds take a week.</p></body></html>")
    (folder / "broken.pdf").write_bytes(pdf("Cut short")[:100])
    (folder / ".hidden.md").write_text("Refunds are a secret.")
    outcomes = await carry_out(db, library.add(db, [folder]))
    assert outcomes == ["added"] * 4 + ["kb/broken.pdf is damaged, or is not a PDF file."]
    assert await look(talk, "e417") == "[kb/pump.PDF, page 2]\nError E-417 means a blocked filter"
    assert await look(talk, "descale") == "[kb/boiler.md, Descaling]\nDescaling Use citric acid. password=[REDACTED]"
    assert await look(talk, "sabbaticals") == "[kb/staff.docx, Leave]\nLeave Holidays carry over. Sabbatical | 90 days"
    assert await look(talk, "refund") == "[kb/shop.html]\nRefunds take a week."


async def test_sync_follows_the_folder_and_leaves_out_what_was_removed(db, talk, folder, whole_index):
    for name in ("zeppelin", "walrus", "steady"):
        (folder / f"{name}.txt").write_text(f"About the {name}")
    await carry_out(db, library.add(db, [folder]))
    assert await library.remove(db, "kb/walrus.txt") == 1
    (folder / "zeppelin.txt").unlink()
    (folder / "boiler.md").write_text("Use vinegar.")
    (folder / "new.txt").write_text("Fresh")
    assert await carry_out(db, library.plan(db)) == ["added", "unchanged", "updated"]
    assert "vinegar" in await look(talk, "vinegar")
    stored = await whole_index()
    assert not any(gone in stored for gone in ("zeppelin", "walrus", "citric"))
    assert await library.remove(db, str(folder)) == 3
    assert await whole_index() == ""


async def test_a_folder_that_is_away_keeps_its_documents(db, talk, folder):
    await carry_out(db, library.add(db, [folder]))
    folder.rename(folder.with_name("unmounted"))
    plan = await library.plan(db)
    assert (plan.gone, plan.problems) == ([], [f"{folder} cannot be read: No such file or directory."])


async def test_documents_are_open_to_admins_in_private_and_to_named_chats(db, talk, open_talk, folder):
    await carry_out(db, library.add(db, [folder]))
    group = await open_talk("-5", shared=True)
    assert "citric" in await look(talk, "acid")
    assert "citric" not in (await talk.use(TOOL, query="acid")).text
    assert "citric" not in await look(group, "acid")
    assert "citric" in (await group.use(TOOL, settings=Settings(documents={"chats": [-5]}), query="acid")).text


async def test_a_chats_file_is_found_there_alone_and_goes_with_its_row(db, talk, open_talk, whole_index):
    for content in (pdf("A walrus"), pdf("Cover", "A zeppelin")):
        async with db.connect() as connection:
            file_id = await files.save(connection, talk.session.id, files.File("a.pdf", "application/pdf", content))
        extent = await attach(db, talk.session.id, file_id)
    assert extent == "2 pages"
    assert (await talk.use(TOOL, query="zeppelin walrus")).text == "[a.pdf, page 2]\nA zeppelin"
    assert "zeppelin" not in await look(await open_talk("2"), "zeppelin")
    async with db.connect() as connection:
        await files.delete(connection, talk.session.id, "a.pdf")
    assert await whole_index() == ""


async def test_a_file_that_the_agent_writes_is_searched_as_it_now_stands(db, talk):
    for text in ("A walrus", "A zeppelin"):
        async with db.connect() as connection:
            await files.save(connection, talk.session.id, files.File("notes.md", "text/markdown", text.encode()))
            await files.save(connection, talk.session.id, files.File("empty.md", "text/markdown", b""))
        assert (await talk.use(TOOL, query="zeppelin walrus")).text == f"[notes.md]\n{text}"


@pytest.mark.parametrize("text", ["name,ok\nAna,✓\nBo,✓\n", "ok ✓", "© 2026 — “quoted” …"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]
)
async def test_text_reads_the_same_however_it_was_saved(text, mark, encoding):
    assert (await extract((mark + text.replace("\n", "\r\n")).encode(encoding), "a.txt")).text == text


@pytest.mark.parametrize(
    ("text", "encoding", "head"),
    [
        ("niño ✓", "utf-8", ""),
        ("niño ✓", "utf-16", ""),
        ("niño £12", "cp1252", '<meta http-equiv="Content-Type" content="text/html; charset=windows-1252">'),
        ("東京の天気", "shift_jis", '<meta charset="Shift_JIS">'),
    ],
)
async def test_html_is_read_as_a_browser_reads_it(text, encoding, head):
    page = f"<html><head>{head}</head><body><p>{text}</p></body></html>"
    assert (await extract(page.encode(encoding), "a.html")).text == text


@pytest.mark.parametrize(
    ("content", "name", "limits", "cause"),
    [
        (b"", "a.pdf", {}, "holds no text"),
        (pdf(""), "a.pdf", {}, "needs OCR"),
        (pdf("Secret", password="x"), "a.pdf", {}, "protected by a password"),
        (b"plain", "a.docx", {}, "not a DOCX file"),
        (bytes(range(256)) * 4, "a.bin", {}, "is not UTF-8 text"),
        ("niño".encode("cp1252"), "a.txt", {}, "save it as UTF-8"),
        ("no mark".encode("utf-16-le"), "a.txt", {}, "save it as UTF-8"),
        ("wide".encode("utf-32"), "a.txt", {}, "save it as UTF-8"),
        (b"x" * (2 << 20), "a.txt", {"megabytes": 1}, "larger than 1 MB"),
        (pdf("A long page"), "a.pdf", {"characters": 5}, "more than 5 characters"),
        (pdf("Slow"), "a.pdf", {"seconds": 0}, "takes more than 0 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, name, limits, cause):
    with pytest.raises(Problem, match=f"^{name} .*{cause}"):
        await extract(content, name, limits=replace(UNTRUSTED, **limits))


def test_the_tool_is_cheap_to_offer():
    assert cost(describe(TOOL.name, TOOL.description, TOOL.arguments.model_json_schema())) < 70
