"""RTF, by anydoc. Its `to_document` works offline, and keeps the notes apart from the body."""

import re
from collections.abc import Iterator

import anydoc

from stylo_spark.corpus.formats.docx import NOT_PROSE_STYLE
from stylo_spark.corpus.formats.essays import QUOTED, students_words
from stylo_spark.corpus.formats.markup import tidy
from stylo_spark.corpus.records import Extracted, Unreadable
from stylo_spark.settings import Input

_STYLE = re.compile(rb"\{(?:\\\*)?\\(c?s\d+)(?:\s*\\(?:\*|[a-z]+-?\d*))*+\s*([^\\{};]+);\}")
_MARK = re.compile(rb"\\\\|\\(deleted|v|striked?|c?s\d+)(?![a-z])")
# It would read these code pages as Windows-1252.
_OLD_CODE_PAGE = re.compile(rb"\\(?:mac|pca?|ansicpg(?:100\d\d|437|85\d|86\d))\b")
_ACCENT = re.compile(rb"\\'[89a-f]", re.I)


def read(data: bytes, settings: Input) -> Extracted:
    """Extracts the prose of an RTF document."""
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    groups = re.sub(rb"\\[\\{}]", b"", data)
    # anydoc would give what there is of it.
    if groups.count(b"{") > groups.count(b"}") and b"\\bin" not in groups:
        raise Unreadable("damaged", "cut short; save or copy it again")
    if _OLD_CODE_PAGE.search(data[:100]) and _ACCENT.search(data):
        raise Unreadable("unsupported", "RTF in a code page of DOS or the old Mac; save it again, or as DOCX")
    document = anydoc.to_document(_marked(data), "rtf")
    body = list(filter(None, _paragraphs(document.blocks)))
    notes = [paragraph for note in document.notes for paragraph in _paragraphs(note.blocks)]
    return Extracted(students_words(body), None, sum(len(paragraph.split()) for paragraph in body + notes))


def _marked(data: bytes) -> bytes:
    """anydoc tells only what is struck out, so that mark goes to what is deleted, hidden or not prose."""
    marks = {b"deleted": rb"\strike", b"v": rb"\strike", b"strike": rb"\ul", b"striked": rb"\ul"}
    for style, name in _STYLE.findall(data):
        if NOT_PROSE_STYLE.fullmatch(name.decode("latin-1")):
            marks[style] = rb"\strike"
    return _MARK.sub(lambda mark: marks.get(mark[1], mark[0]), data)


def _paragraphs(blocks: list[anydoc.Block]) -> Iterator[str]:
    for block in blocks:
        yield tidy("".join(_words(block.content or [])).split("\n"))
        mark = QUOTED if block.kind == "block_quote" else ""
        yield from (mark + each for each in _paragraphs(block.blocks or []))
        for item in block.list.items if block.list else []:
            yield from _paragraphs(item.blocks)
        for row in block.table.grid if block.table else []:
            yield from _paragraphs([inner for slot in row if slot.cell for inner in slot.cell.blocks])


def _words(inlines: list[anydoc.Inline]) -> Iterator[str]:
    for inline in inlines:
        if inline.kind == "line_break":
            yield "\n"
        elif inline.kind == "text" and not (inline.style and inline.style.strike):
            yield inline.text or ""
        # Lines of a table of contents are such links.
        elif not (inline.target and inline.target.value.startswith(("_Toc", "__RefHeading"))):
            yield from _words(inline.content or [])
