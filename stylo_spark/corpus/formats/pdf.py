"""The text layer of a PDF, by PDFium, as lines with their places. pages.py makes prose of them."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from stylo_spark.corpus.failures import encrypted, too_large
from stylo_spark.corpus.formats.columns import in_reading_order
from stylo_spark.corpus.formats.gibberish import is_gibberish
from stylo_spark.corpus.formats.pages import BROKEN, Line, prose_of
from stylo_spark.corpus.records import Extracted, Unreadable
from stylo_spark.settings import Input

# PDFium marks a hyphen at the end of a line, and leaves out the line break after it.
_LINE = re.compile(r"[^\s\x02\ufffe][^\r\n\x02\ufffe]*[\x02\ufffe]?")
_POSSIBLE_NOTE_MARK = re.compile(r"(?<=[^\s\d])\d{1,3}(?:,\d{1,3})*(?![^\s.,;:)])")
_FINAL_HYPHEN = re.compile(r"(?:[\x02\ufffe\u00ad]|(?<=\w)[-‐])$")
_FINAL_CAPITAL = re.compile(r"(?<=\S) (\w)(?= *\r|\Z)")
_TYPEWRITER = re.compile(rb"mono(?!type)|courier|consol|menlo|typewriter|cmtt|sftt|nimbusmon|txtt", re.I)
_GARBLED = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_LIGATURES = str.maketrans(
    {"\u00ad": "", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
)
_SPACE = re.compile(r"(?<=\S) +(?=\S)")
_GUTTER = 0.8  # The least gap between columns, in type sizes.
# Each accent as a character of its own, and as it combines with a letter.
_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_NOTHING = "\uffff"
# A scan often carries a library's stamp on each page, or a cover sheet, as real text.
_LETTERS_A_PAGE = 100


def read(data: bytes, settings: Input) -> Extracted:
    """Extracts the prose of a PDF."""
    # PDFium would rebuild a truncated file and give the pages that are left.
    if b"%%EOF" not in data.rstrip(b"\0")[-4096:]:
        raise Unreadable("damaged", "cut short or not a PDF; download or copy it again")
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise encrypted() from None
        raise
    pages: list[list[Line]] = []
    size = pictures = 0
    with closing(document):
        for page in document:
            with closing(page), closing(page.get_textpage()) as layer:
                size += layer.count_chars()
                if size > settings.max_text_bytes:
                    raise too_large(settings.max_text_bytes)
                pages.append(in_reading_order(list(_lines(layer))))
                pictures += layer.count_chars() < _LETTERS_A_PAGE and _has_picture(page)
    if not any(pages) or pictures > 0.8 * len(pages):
        raise Unreadable("scanned", "the pages have no text layer; run OCR on it first (ocrmypdf, for one)")
    text = "\n\n".join(prose_of(pages)).translate(_LIGATURES)
    text, garbled = _GARBLED.subn("", text)
    if garbled > 0.2 * len(text) or is_gibberish(text):
        raise Unreadable("scanned", "its fonts do not say which letters they draw; run OCR on it first")
    return Extracted([text], None, sum(len(line.text.split()) for page in pages for line in page))


def _has_picture(page: pdfium.PdfPage) -> bool:
    return next(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]), None) is not None


def _lines(layer: pdfium.PdfTextPage) -> Iterator[Line]:
    # Character by character, since PDFium's own text drops some and so loses their indices.
    codes = (raw.FPDFText_GetUnicode(layer.raw, index) for index in range(layer.count_chars()))
    text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    # PDFium may run a drop capital on to the line that was drawn before it.
    text = _FINAL_CAPITAL.sub(
        lambda end: (
            "\n" + end[1] if _size(layer, end.start(1)) > 1.8 * _size(layer, end.start() - 1) else end[0]
        ),
        text,
    )
    text = _with_accents(layer, text)
    for first, words in (piece for line in _LINE.finditer(text) for piece in _pieces(layer, line)):
        last = first + len(words) - 1
        samples = [first + len(words) * eighths // 8 for eighths in (1, 4, 7)]
        samples = [index - text[index].isspace() for index in samples]
        size, middle = sorted((_size(layer, index), index) for index in samples)[1]
        for mark in reversed(list(_POSSIBLE_NOTE_MARK.finditer(words))):
            at = first + mark.start()
            if (
                _size(layer, at) < 0.85 * size
                and _baseline(layer, at) > _baseline(layer, middle) + 0.1 * size
            ):
                words = words[: mark.start()] + words[mark.end() :]
        words = words.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        words = unicodedata.normalize("NFC", words.replace(_NOTHING, ""))
        yield Line(
            text=_FINAL_HYPHEN.sub(BROKEN, words),
            left=layer.get_charbox(first, loose=True)[0],
            right=layer.get_charbox(last, loose=True)[2],
            baseline=_baseline(layer, middle),
            size=size,
            typewriter=all(_is_typewriter(layer, index) for index in (first, *samples, last)),
        )


def _with_accents(layer: pdfium.PdfTextPage, text: str) -> str:
    """Puts each loose accent after the letter that it is drawn over. Other characters keep their places."""
    characters = list(text)
    for found in _ACCENT.finditer(text):
        at = found.start()
        left, _, right, _ = layer.get_charbox(at)
        for near in (at + 1, at - 1, at + 2, at - 2):
            if not 0 <= near < len(text) or not characters[near].isalpha() or text[near] in _ACCENTS:
                continue
            start, _, end, _ = layer.get_charbox(near, loose=True)
            first, last = sorted((at, near))
            if start < (left + right) / 2 < end and not text[first + 1 : last].strip():
                letter = text[near].replace("ı", "i") + _ACCENTS[found[0]]
                characters[first : last + 1] = letter.ljust(last + 1 - first, _NOTHING)
                break
    return "".join(characters)


def _pieces(layer: pdfium.PdfTextPage, line: re.Match[str]) -> Iterator[tuple[int, str]]:
    """PDFium makes one line of all that is drawn in a row, so it is cut wherever columns might part."""
    first, wide = line.start(), _GUTTER * _size(layer, line.start())
    for space in _SPACE.finditer(line.string, first, line.end()):
        before, after = (layer.get_charbox(at, loose=True) for at in (space.start() - 1, space.end()))
        if after[0] - before[2] > wide:
            yield first, line.string[first : space.start()]
            first = space.end()
    yield first, line.string[first : line.end()].rstrip()


def _size(layer: pdfium.PdfTextPage, index: int) -> float:
    """Some writers set every font to size 1 and scale it."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(layer, index, matrix)
    return round(raw.FPDFText_GetFontSize(layer, index) * math.hypot(matrix.a, matrix.b), 1)


def _baseline(layer: pdfium.PdfTextPage, index: int) -> float:
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetCharOrigin(layer, index, x, y)
    return y.value


def _is_typewriter(layer: pdfium.PdfTextPage, index: int) -> bool:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(layer, index, name, len(name), None)
    return bool(_TYPEWRITER.search(name.value))
