"""Printed lines to paragraphs: running heads, page numbers, notes and code go; broken words are joined."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, pairwise
from typing import NamedTuple

from stylo_spark.corpus.formats.essays import AFTER_REFERENCES, DATED, REFERENCES
from stylo_spark.corpus.hyphens import mend_words

# Ends a line that ended in a hyphen.
BROKEN = "\ufffe"

_PAGE_NUMBER = re.compile(r"\W*(?:(?i:page)\s+)?(?:\d+|[ivxlc]{1,7})(?:\s*(?:of|/)\s*\d+)?\W*")
_CONTENTS_ENTRY = re.compile(r"(?:\. ?){6} *(?:\d+|[ivx]+)$")
_NOTE_START = re.compile(r"\d{1,3}(?!\d)|[*∗†‡§]")
_SENTENCE_END = re.compile(r"[.!?:…。！？][\"'”’»)\]]*$")
_LONGEST_REFERENCE = 8  # lines


class Line(NamedTuple):
    """Lengths are in points, and the baseline is measured from the foot of the page."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    typewriter: bool


def prose_of(pages: list[list[Line]]) -> list[str]:
    """Joins the pages' lines into paragraphs, without running heads, footnotes or code."""
    size = _commonest((line.size, len(line.text)) for page in pages for line in page) or 10
    steps = (round(a.baseline - b.baseline) for page in pages for a, b in pairwise(page) if a.size == size)
    leading = min(_commonest((step, 1) for step in steps if step > 0.8 * size) or 1.2 * size, 2.5 * size)
    # In a typescript every line is in such a font.
    typescript = _commonest((line.typewriter, len(line.text)) for page in pages for line in page)
    words = Counter(re.findall(r"[\w'’]+", " ".join(line.text for page in pages for line in page).lower()))
    pages = [_with_drop_capitals(page, size, words) for page in pages]
    pages = [_without_footnotes(page, size) for page in _without_furniture(pages, leading, size)]
    pages = [[line for line in page if typescript or not line.typewriter] for page in pages]
    pages = [[line for line in page if not _CONTENTS_ENTRY.search(line.text)] for page in pages]
    pages = _without_references(pages, size)
    text = "\n\n".join(each.lstrip("• ") for each in _paragraphs(pages, leading, size))
    text = mend_words(text.replace(f"{BROKEN} ", "-\n").replace(BROKEN, "-"))
    return re.sub(r"(?<=\d)-\n(?!\n)|-\n(?=\d)", "-", text).split("\n\n")


def _commonest(weighted: Iterable[tuple[float, int]]) -> float:
    counts: Counter[float] = Counter()
    for value, weight in weighted:
        counts[value] += weight
    return max(counts, key=counts.__getitem__, default=0)


def _with_drop_capitals(page: list[Line], size: float, words: Counter[str]) -> list[Line]:
    """A large initial goes back to the highest line that stands beside it."""
    for capital in [line for line in page if len(line.text) <= 2 and line.size > 1.8 * size][:8]:
        beside = [
            line
            for line in page
            if line is not capital
            and -size < line.left - capital.right < 2 * size
            and -size < line.baseline - capital.baseline < capital.size
        ]
        if not beside or not capital.text[-1].isupper():
            continue
        first = max(beside, key=lambda line: line.baseline)
        rest = re.split(r"[^\w'’]", first.text, maxsplit=1)[0].lower()
        # "I" before "had" is a word; before "t was" it is not.
        alone = capital.text[-1] in "AIO" and words[rest] > 1 and not words[capital.text[-1].lower() + rest]
        joined = first._replace(text=capital.text + (" " if alone else "") + first.text)
        page = [joined if line is first else line for line in page if line is not capital]
    return page


def _without_furniture(pages: list[list[Line]], leading: float, size: float) -> list[list[Line]]:
    """Running heads and feet stand apart at a page's edge, and repeat at one height but for their numbers."""
    margins = [_margins(page, leading) for page in pages]
    repeats = Counter(key for lines in margins for key in set(map(_furniture_key, lines)))
    furniture = {key for key, times in repeats.items() if times >= min(3, max(2, len(pages) // 2))}
    # A short chapter's head may not repeat, but it stands where the others do.
    heights: Counter[int] = Counter()
    for key in furniture:
        heights[key[1]] += repeats[key]

    def is_furniture(line: Line) -> bool:
        key = _furniture_key(line)
        usual_place = heights[key[1]] > len(pages) / 3
        return bool(_PAGE_NUMBER.fullmatch(line.text)) or (
            (key in furniture or usual_place) and line.size < 1.2 * size
        )

    dropped = [set(filter(is_furniture, lines)) for lines in margins]
    return [[line for line in page if line not in gone] for page, gone in zip(pages, dropped, strict=True)]


def _margins(page: list[Line], leading: float) -> list[Line]:
    """The lines of the outermost one or two rows at either edge, if a gap parts them from the rest."""
    rows = sorted({round(line.baseline) for line in page})
    outer: set[int] = set()
    for edge in (rows, rows[::-1]):
        for depth, (row, inner) in enumerate(pairwise(edge[:3]), 1):
            if abs(row - inner) > min(1.3 * leading, leading + 5):
                outer.update(edge[:depth])
    return [
        line
        for line in page
        if (row := round(line.baseline)) in outer or (row in (rows[0], rows[-1]) and line.text.isdigit())
    ]


def _furniture_key(line: Line) -> tuple[str, int]:
    return re.sub(r"[\d\W]+|\b[ivxlc]+\b", "", line.text).lower(), round(line.baseline / 4)


def _without_footnotes(page: list[Line], size: float) -> list[Line]:
    """Smaller type with no full-size line below it, from the first line that begins with a note's mark."""
    foot = min((line.baseline for line in page if line.size > 0.93 * size), default=0)
    marked = [line.baseline for line in page if line.baseline < foot and _NOTE_START.match(line.text)]
    top = max(marked, default=float("-inf")) + size / 2
    return [line for line in page if line.baseline >= min(top, foot)]


def _without_references(pages: list[list[Line]], size: float) -> list[list[Line]]:
    lines = [line for page in pages for line in page]
    dropped: set[int] = set()
    for at, line in enumerate(lines):
        if at not in dropped and REFERENCES.fullmatch(line.text):
            dropped.update(range(at, _end_of_references(lines, at, size)))
    numbers = count()
    return [[line for line in page if next(numbers) not in dropped] for page in pages]


def _end_of_references(lines: list[Line], heading: int, size: float) -> int:
    """The list runs to the next heading, or for as long as every few lines have a date. It may be no list."""
    dated = heading
    for at in range(heading + 1, len(lines)):
        if lines[at].size > 1.1 * size or AFTER_REFERENCES.match(lines[at].text):
            return at if dated > heading else heading
        if at - dated > _LONGEST_REFERENCE:
            ends = (end for end in range(dated, at) if lines[end].text.endswith("."))
            return next(ends, dated) + 1 if dated > heading else heading
        dated = at if DATED.search(lines[at].text) else dated
    return len(lines) if dated > heading else heading


def _paragraphs(pages: list[list[Line]], leading: float, size: float) -> Iterator[str]:
    width = _commonest(
        (round((line.right - line.left) / size) * size, len(line.text)) for page in pages for line in page
    )
    lines: list[Line] = []
    for page in pages:
        for index, line in enumerate(page):
            following = page[index + 1] if index + 1 < len(page) else line
            if lines and _starts_paragraph(lines[-1], line, following, leading if index else None, width):
                yield " ".join(line.text for line in lines)
                lines = []
            lines.append(line)
    if lines:
        yield " ".join(line.text for line in lines)


def _starts_paragraph(
    previous: Line, line: Line, following: Line, leading: float | None, width: float
) -> bool:
    """`leading` is None at the top of a page."""
    step = previous.baseline - line.baseline
    same_column = leading is not None and step > -line.size
    if previous.text.endswith(BROKEN) or (same_column and step < line.size / 2):
        return False
    if line.text.startswith("•"):
        return True
    if abs(line.size - previous.size) > 0.15 * line.size:
        return not line.text[:1].islower()
    if leading is not None and step > min(1.25 * leading, leading + 4):
        return not line.text[:1].islower() or bool(_SENTENCE_END.search(previous.text))
    if not _SENTENCE_END.search(previous.text):
        return False
    indent = line.left - (previous if same_column else following).left
    # A line is short if the next word would have fitted on it.
    next_word = (line.right - line.left) * (len(line.text.partition(" ")[0]) + 1) / max(1, len(line.text))
    return (
        0.7 * line.size < indent < 6 * line.size or previous.right - previous.left + next_word < 0.85 * width
    )
