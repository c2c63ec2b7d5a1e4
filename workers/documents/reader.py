"""The program that parses one untrusted file, in a process that can be limited and killed.

It takes a format and limits as arguments and the file on standard input, and prints its pages as a JSON array.
It imports nothing of Pith's, so that it starts quickly.
"""

import json
import resource
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from docx.table import Table
    from docx.text.paragraph import Paragraph

REFUSED = 3
"""The exit status when what is printed is a reason, to follow the file's name."""
MOST_MEMORY = 1 << 30
MOST_PAGES = 10_000


class Refusal(Exception):
    pass


def pdf_pages(content: bytes) -> Iterator[str]:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    try:
        pages = PdfReader(BytesIO(content)).pages
        if len(pages) > MOST_PAGES:
            raise Refusal(f"has more than {MOST_PAGES:,} pages")
    except FileNotDecryptedError:
        raise Refusal("is protected by a password") from None
    return (page.extract_text() for page in pages)


def docx_pages(content: bytes) -> Iterator[str]:
    import docx

    yield "\n".join(_docx_lines(docx.Document(BytesIO(content)).iter_inner_content()))


def _docx_lines(blocks: "Iterable[Paragraph | Table]") -> Iterator[str]:
    from docx.table import Table

    for block in blocks:
        if isinstance(block, Table):
            for row in block.rows:
                yield " | ".join(" ".join(_docx_lines(cell.iter_inner_content())) for cell in row.cells)
        else:
            # A paragraph's `text` leaves out tracked insertions and fields, and its `style` is slow to look up.
            runs = block._p.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom)]")
            heading = (block._p.style or "").startswith(("Heading", "Title"))
            yield "# " * heading + "".join(run.text for run in runs)


def html_pages(content: bytes) -> Iterator[str]:
    import trafilatura

    # A page with no main text, such as a form or an index, is read whole.
    yield trafilatura.extract(content, output_format="markdown", favor_recall=True) or trafilatura.html2txt(content)


def main(kind: str, seconds: int, most_characters: int) -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds + 1, seconds + 1))  # Holds even if the worker is killed.
    with suppress(ValueError):  # macOS refuses it.
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    read = {"PDF": pdf_pages, "DOCX": docx_pages, "HTML": html_pages}[kind]
    pages, room = [], most_characters
    try:
        for page in read(sys.stdin.buffer.read()):
            pages.append(page)
            if (room := room - len(page)) < 0:
                raise Refusal(f"has more than {most_characters:,} characters of text")
    except (Refusal, MemoryError) as refusal:
        sys.stdout.write(str(refusal) if isinstance(refusal, Refusal) else "needs too much memory to read")
        return REFUSED
    json.dump(pages, sys.stdout)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
