"""What an essay holds besides the student's words: a cover sheet, block quotations and a reference list.

A word processor's reader marks the paragraphs that it knows something about, and passes them all here.
"""

import re
from itertools import groupby

from stylo_spark.corpus.records import BOOK_WORDS

# Code points that Unicode keeps for a program's own use.
QUOTED, INDENTED, NEW_PAGE = "\ufdd0", "\ufdd1", "\ufdd2"
_MARK = re.compile(f" ?[{QUOTED}{INDENTED}{NEW_PAGE}]+ ?")
QUOTE_STYLE = re.compile(r"(?:intense|block|long|display)? ?quot(?:e|ations?)(?: ?\d)?|block ?text", re.I)
LEAST_INDENT = 20  # points; a quotation is usually set in by 36.

REFERENCES = re.compile(
    r"(?:[\dIVX]+\.? +)?(?:(?:list of )?references?(?: cited| and notes| list)?"
    r"|(?:select(?:ed)? )?bibliogra\w+|(?:works?|literature|sources) (?:cited|consulted)|sources"
    r"|(?:literatur|quellen)(?:verzeichnis|lijst)?|r[ée]f[ée]rences(?: bibliographiques)?"
    r"|refer[eê]ncias(?: bibliográficas)?|(?:список )?литератур[аы]|参考文献):?",
    re.I,
)
DATED = re.compile(r"\b(?:1[5-9]|20)\d\d[a-z]?\b|https?:|doi:|^\[\d+\]|\bn\.d\.")
AFTER_REFERENCES = re.compile(r"(?:[A-Z\d]\.? +)?(?:appendi|annex|acknowledg|chapter|supplement)", re.I)
_SURNAME_FIRST = re.compile(r"[A-Z][\w'’-]+, [A-Z]|[-—_]{3}")

_COVER_LINE = re.compile(
    r"(?:(?:student|candidate|full|family|first|module|course|unit|essay|assignment|submission|due)"
    r"(?:['’]s)? )?(?:name|surname|number|no\.?|id|code|title|date|student|candidate|module|course|unit"
    r"|tutor|lecturer|instructor|teacher|supervisor|word count|submitted (?:to|by)|date submitted"
    r"|declaration|signature|signed|matrikelnummer|dozent\w*|modul|nom|étudiant|asignatura|alumno)\s*(?::|$)"
    r"|.{0,40}\b(?P<place>cover ?(?:sheet|page)|universit(?:y|ät|é|à|eit)(?! press)|college"
    r"|(?:department|school|faculty) of)\b|(?P<teacher>prof(?:essor)?|dr)\b"
    r"|(?P<course>(?-i:[A-Z][A-Za-z]{1,10}) ?(?!(?:1[5-9]|20)\d\d)\d{3,5}\b)",  # History 101
    re.I,
)
_DECLARATION = re.compile(
    r"\bI (?:hereby )?(?:confirm|declare|certify|affirm|understand|acknowledge|have read)\b.{0,200}"
    r"(?:\b(?:work|essay|assignment|thesis|dissertation)\b.{0,40}\bmy own|my own (?:\w+ )?work"
    r"|plagiari|academic (?:integrity|misconduct))|by submitting this"
    r"|(?:given|received) (?:any )?unauthori[sz]ed|submitted in (?:partial )?fulfil"
    r"|hiermit (?:erkläre|versichere) ich|je déclare sur l.honneur",
    re.I,
)
_RULES = re.compile(r"\b(?:submi(?:t|ssion)|plagiari|deadline|coursework)", re.I)
_CITATION = re.compile(r"(?:\([^()]{0,100}\d[^()]{0,20}\)|\[\d[\d, p.–-]{0,20}\])[.:,]?$")
_LEAD_IN = re.compile(r"\([^()]{0,100}\d{4}[^()]{0,20}\)[^.]{0,200}:$")
_SALUTATION = re.compile(r"\W?(?:(?:My )?dear(?:est)?|Sir|Madam)\b", re.I)
_CHAPTER = re.compile(r"(?:chapter|chapitre|kapitel|cap[ií]t[uo]lo|глава) \w+\b.{0,80}", re.I)
_PROSE_WORDS = 20  # A title or a cover's line is shorter.
_LONGEST_DECLARATION = 1000  # characters
_TITLE_PAGE, _LONGEST_COVER = 12, 80  # paragraphs, which may be a table's cells


def students_words(marked: list[str]) -> list[str]:
    """Returns the paragraphs that are the writer's own, unmarked. A book keeps its letters and verse."""
    plain = [_MARK.sub(" ", each).strip() for each in marked]
    apparatus = {*range(_end_of_cover(plain, marked)), *_reference_lists(plain)}
    is_book = sum(len(each.split()) for each in plain) >= BOOK_WORDS or any(map(_CHAPTER.fullmatch, plain))
    dropped = apparatus if is_book and not apparatus else apparatus | _quotations(plain, marked, apparatus)
    return [each for at, each in enumerate(plain) if each and at not in dropped]


def _is_prose(paragraph: str) -> bool:
    return len(paragraph.split()) >= _PROSE_WORDS and 3 * _small_words(paragraph) > 1


def _small_words(paragraph: str) -> float:
    words = paragraph.split()
    return sum(word[0].islower() for word in words) / max(1, len(words))


def _end_of_cover(plain: list[str], marked: list[str]) -> int:
    """A cover has a declaration, or several lines that name the student and the course."""
    end, signs, declared = 0, set[str](), False
    for at, paragraph in enumerate(plain[:_LONGEST_COVER]):
        is_cover = declared or len(signs) > 1
        if is_cover and NEW_PAGE in marked[at]:
            end = at + marked[at].endswith(NEW_PAGE)
        declares = len(paragraph) < _LONGEST_DECLARATION and bool(_DECLARATION.search(paragraph))
        # Each sign counts once, or a play's doctors would make a cover.
        if (new := _cover_signs(paragraph, at) - signs) or declares:
            end, signs, declared = at + 1, signs | new, declared or declares
        elif _is_prose(paragraph) and not (signs and _RULES.search(paragraph)):
            return min(end, at) if is_cover else 0
        elif signs and at == end and paragraph and _is_value(paragraph, plain[at - 1]):
            end = at + 1
    return 0


def _cover_signs(paragraph: str, at: int) -> set[str]:
    """Lines without a label count only near the top, since a table of contents can have the like."""
    lines = (line for line in paragraph.split("\n") if len(line.split()) < _PROSE_WORDS)
    found = (_COVER_LINE.match(line) for line in lines if ":" in line or not _is_sentence(line))
    return {
        each.lastgroup or each[0].lower()
        for each in found
        if each and (not each.lastgroup or at < _TITLE_PAGE)
    }


def _is_sentence(line: str) -> bool:
    return line.endswith((".", "?", "!", "”", '"')) and _small_words(line) > 0.5


def _is_value(paragraph: str, above: str) -> bool:
    """What stands beside a bare label, or the date that ends a heading."""
    is_date = len(paragraph.split()) <= 4 and bool(DATED.search(paragraph))
    return is_date or bool(_COVER_LINE.fullmatch(above))


def _reference_lists(plain: list[str]) -> set[int]:
    dropped: set[int] = set()
    for heading, paragraph in enumerate(plain):
        title, _, entries = paragraph.partition("\n")
        if heading in dropped or not REFERENCES.fullmatch(title):
            continue
        end = heading + 1 if _is_entry(entries) else heading
        for at in range(heading + 1, len(plain)):
            if _is_entry(plain[at]):
                end = at + 1
            elif _is_prose(plain[at]) or AFTER_REFERENCES.match(plain[at]) or at - end > 5:
                break
        dropped.update(range(heading, end))
    return dropped


def _is_entry(paragraph: str) -> bool:
    """Prose has dates too, but far fewer capitals."""
    if _SURNAME_FIRST.match(paragraph) and DATED.search(paragraph[:200]):
        return _small_words(paragraph) < 0.8
    return bool(DATED.search(paragraph) or _SURNAME_FIRST.match(paragraph)) and _small_words(paragraph) < 0.65


def _quotations(plain: list[str], marked: list[str], apparatus: set[int]) -> set[int]:
    body = [at for at, each in enumerate(plain) if each and at not in apparatus]
    # Where nearly all is set in, that is the writer's layout.
    marks = [
        mark
        for mark in (QUOTED, INDENTED)
        if any(mark not in marked[at] and plain[at][-1] in '.:?!”")' for at in body)
    ]
    dropped: set[int] = set()
    lead_in = ""
    for is_set_off, run in groupby(body, lambda at: any(mark in marked[at] for mark in marks)):
        block = list(run)
        lines = "\n".join(plain[at] for at in block).split("\n")
        if not is_set_off:
            lead_in = lines[-1]
            continue
        cited = _CITATION.search(lines[-1][-200:]) or _LEAD_IN.search(lead_in[-400:])
        is_verse = len(lines) > 1 and max(map(len, lines)) < 70
        own_kind = not apparatus and (is_verse or any(map(_SALUTATION.match, lines[:3])))
        introduced = lead_in.endswith(":") and (len(block) == 1 or not is_verse)
        if cited or (not own_kind and (QUOTED in marked[block[0]] or (apparatus and introduced))):
            dropped.update(block)
    return dropped
