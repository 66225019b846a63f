"""Project Gutenberg's headers, licences, credits and bracketed notes, in their forms since the 1990s.

Patterns run only near the two ends of a text, or where a plain search has found a marker. A text that
merely mentions Project Gutenberg loses nothing.
"""

import re
from collections.abc import Iterator

# The longest header (with the small print) and the longest licence are both under 20,000 characters.
REACH = 30_000
OPENING = 3_000

_NAME = r"Project\s+Gutenberg"
_EBOOK = r"e-?(?:text|book)"
_PARAGRAPH_REST = r"[^\n]*(?:\n[ \t]*\S[^\n]*){0,8}"

_MARKER = re.compile(
    rf"\*\*\* ?(START|END)\s+OF\s+(?:(?:THE|THIS)\s+)?(?:COPYRIGHTED\s+)?{_NAME}"
    r"(?:(?:[^*\n]|\n(?!\s*\n)){0,400}\*\*+|[^\n]*)",
    re.I,
)
_OLD_HEADER_END = re.compile(
    r"\*END\*?\s*THE\s+SMALL\s+PRINT![^\n]*(?:\n[^\n]*\*END\*)?"
    r"|\*\s*SMALL\s+PRINT!\s+Ver[^\n]*(?:\n[^\n]*\*END\*)?"
    r"|tells\s+you\s+about\s+restrictions\s+in\s+how\s+the\s+file\s+may\s+be\s+used\."
)
_SMALL_PRINT = re.compile(r"\*\*\*\s*START\*\*\s*THE\s+SMALL\s+PRINT|\*\*\* ?START: FULL LICENSE")
_CLOSING_LINE = re.compile(
    rf"\n[ \t*\[]*(?:(?-i:The +[Ee]nd|(?:THE +)?END|End) +(?:of +)?"
    rf"(?:(?:the|this) +)*(?:{_EBOOK} +of +)?{_NAME}"
    rf"|(?:The\s+)?{_NAME}(?:['’]s)?\s+{_EBOOK}(?:\s+of|,)"
    rf"[^\n]*(?:\n[^\n]*){{0,5}}?file\s+should\s+be\s+named"
    rf"|THE\s+FULL\s+{_NAME}\s+LICENSE)",
    re.I,
)
_SHAKESPEARE_NOTICE = re.compile(r"<<THIS\s+ELECTRONIC\s+VERSION\s+OF\s+THE\s+COMPLETE\s+WORKS[^<>]{0,800}>>")

_MADE = (
    r"(?:produced|prepared|scanned|transcribed|typed|digiti[sz]ed|proof-?read|proofed|created|converted"
    r"|updated|done)"
)
_CREDIT = re.compile(
    rf"[*\s]*[\[(]?(?:(?:This|The)\s+)?(?:{_NAME}\s+)?"
    rf"(?:(?:{_EBOOK}|electronic\s+(?:text|edition)|"
    r"(?:html\s+)?(?:text|file|version))\s+(?:was\s+|has\s+been\s+)?)?"
    rf"(?:originally\s+)?{_MADE}(?:,?\s+(?:and\s+)?\w+ed)*\s+(?:by|from|for|with|at)\b"
    rf"|Credits?:|Note:\s+{_NAME}\s+also\s+has|\[(?:{_NAME}|{_EBOOK})\s+Editor|An\s+Anonymous\s+Volunteer",
    re.I,
)
_ELECTRONIC = re.compile(
    rf"\be-?text|This\s+e-?book\s+was|{_NAME}|Distributed\s+Proofread|pgdp\.net|pglaf\.org|OmniPage", re.I
)
_HEADER_REMAINS = re.compile(
    rf"[*\s]+$|\[Portions\s+of\s+this|\[{_NAME}\s+is\s+a\s+TradeMark|\[?[\"“]Small\s+Print"
    rf"|[*\s]*(?:(?:The|This)\s+)?{_NAME}(?:['’]s|\s+{_EBOOK})",
    re.I,
)
_PARAGRAPH = re.compile(rf"\s*(\S{_PARAGRAPH_REST})(?=\n[ \t]*\n)")
_NOTE = re.compile(
    r"\[(?:Illustration|Sidenote|Footnote(?: +(\w{1,4}):)?)(?![a-z])(?:[^\[\]]++|\[[^\[\]]*+\])*+\]"
)
_NOTE_MARK = re.compile(r"\[(\w{1,4})\]")


def strip_notes(text: str) -> str:
    """Removes [Illustration], [Sidenote: ...] and [Footnote 1: ...] blocks, and the footnotes' marks."""
    if "[" not in text:
        return text
    labels: set[str] = set()

    def drop(note: re.Match[str]) -> str:
        labels.add(note[1] or "")
        # So long a block was never closed, and has run on to some later bracket.
        return note[0] if len(note[0]) > REACH else ""

    text = _NOTE.sub(drop, text)
    return _NOTE_MARK.sub(lambda mark: "" if mark[1] in labels else mark[0], text) if any(labels) else text


def strip_boilerplate(text: str) -> str:
    """The text between Project Gutenberg's header and licence; any other text is returned as it is."""
    if not _named(text[-REACH:]) and (len(text) <= REACH or not _named(text[:OPENING])):
        # Some collections have lost the header and kept the credit.
        may_have_credit = len(text) > REACH or _CREDIT.match(text[:120].lstrip())
        return _without_credits(text, certain=False) if may_have_credit else text
    books = [_trimmed(book, marked) for book, marked in _books(text)]
    return text if books == [text] else "\n\n".join(book.strip() for book in books)


def _named(text: str) -> bool:
    return "Project Gutenberg" in text or "PROJECT GUTENBERG" in text


def _books(text: str) -> Iterator[tuple[str, bool]]:
    """What lies between START and END markers, and whether it had a START. A file may join several books."""
    start: int | None = 0
    marked = False
    at = text.find("*")
    while at >= 0:
        if marker := _MARKER.match(text, at):
            if marker[1].upper() == "START":
                if start is not None and at - start > REACH:
                    yield text[start:at], marked
                start, marked = marker.end(), True
            elif start is not None:
                yield text[start:at], marked
                start = None
        at = text.find("*", at + 1)
    if start is not None:
        yield text[start:], marked


def _trimmed(book: str, marked: bool) -> str:
    # The small print closes the header of the oldest files and follows the text of later ones, so in a
    # short file an end that comes after the closing line is not the header's.
    closing = _CLOSING_LINE.search(book, max(0, len(book) - REACH) if marked else _after_title(book))
    header_ends = list(_OLD_HEADER_END.finditer(book, 0, min(REACH, closing.start() if closing else REACH)))
    if not closing and header_ends and not book[header_ends[-1].end() :].strip():
        header_ends.pop()
    start = header_ends[-1].end() if header_ends else 0
    licence = _SMALL_PRINT.search(book, max(start, len(book) - REACH))
    stop = min((found.start() for found in (closing, licence) if found), default=len(book))
    book = _without_credits(book[start:stop], certain=marked or start > 0)
    return _SHAKESPEARE_NOTICE.sub("", book) if "<" in book else book


def _after_title(book: str) -> int:
    """Where to look for the closing line: an old header names its book in the very words of the footer."""
    header_end = _OLD_HEADER_END.search(book, 0, REACH)
    return max(len(book) - REACH, header_end.end() if header_end else 0)


def _without_credits(book: str, certain: bool) -> str:
    """Directly below a header, any credit is `certain`. Elsewhere "Produced by" may be a play's own words."""
    kept: list[str] = []
    start = at = 0
    while paragraph := _PARAGRAPH.match(book, at, OPENING):
        words = paragraph[1]
        credit = _CREDIT.match(words)
        certain = certain and bool(credit or _HEADER_REMAINS.match(words))
        if certain or (credit and _ELECTRONIC.search(words)):
            kept.append(book[start:at])
            start = paragraph.end()
        at = paragraph.end()
    return "".join([*kept, book[start:]]).lstrip() if start else book
