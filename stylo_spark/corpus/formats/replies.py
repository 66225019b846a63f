"""The sender's own words in the body of a message: all but what it quotes or forwards.

The libraries for this cut at any line like "On Monday, she wrote:", and so lose the sender's words.
"""

import re
from collections.abc import Iterator, Sequence

from stylo_spark.corpus.formats.footers import SIGNATURE_MARK, without_footers
from stylo_spark.corpus.formats.headers import ADDRESS, TIME, headers_at

_QUOTED = re.compile(r"\s*>(?!From )| {2,8}\w{1,16}> ")  # The second is Emacs's "Tom> ".
_WROTE = re.compile(
    r"\b(?:wrote|writes|said|quoting|schrieb|schreibt|zitat von|écrit|escribió|escreveu|escriure|scritto"
    r"|schreef|geschreven|skrev|skriver|kirjoitti|napisał\w*|pisze|nap[ií]?sal\w*|napisao|írta|scris|yazdı"
    r"|έγραψε|пишет|написа\w+|писал\w*|menulis|viết|כתב|كتب)\b|写道|寫道|書きました|のメール|작성",
    re.I,
)
# Yahoo begins the earlier message on the line that says who wrote it.
_RUN_ON = re.compile(r"^(.{0,100}\d:\d\d.{0,100}@[\w.-]+> (?:\w+ ){0,2}\w+ ?:) +(?=\S)", re.M)
_DATE = re.compile(r"(?<!\d)(?:(?:19|20)\d\d(?!\d)|\d\d?[./-]\w{1,3}[./-]\d\d)|^In (?:article|message) <")
# No program puts these words into the line above a quotation.
_OF_PROSE = re.compile(r"(?<![\w@.<])(?:the|my|our|his|her|she|he|they|we|that|this|which|I|As|When)(?= )")
_DASHED = re.compile(r"\s*[-_=*—]{2}.{0,200}[-_=*—]{2}$")
_FORWARDED = re.compile(
    r"forwarded|weitergeleit|réexpédi|transféré|reenviad|inoltrat|doorgestuurd|videresend|vidarebefordr"
    r"|przekaz|p[řr]epos|encaminhad|välitet|továbbít|proslijeđ|redirecț|letilen|переадрес|пересла|пересыла"
    r"|转发|轉寄|転送|전달",
    re.I,
)
_SEPARATOR = re.compile(
    r"\s*+(?:[-_=]{2,80}+ ?(?:(?:Original|Reply|(?:Begin |Start of )?Forwarded) (?:Message|e?-?mail)"
    r"|Forwarded by|Ursprüngliche Nachricht|Message d'origine|Mensaje original|Messaggio originale"
    rf"|[\w ]{{0,20}}(?:{_FORWARDED.pattern})[\w ]{{0,20}}--)"
    r"|>>> .{1,100} \d\d?:\d\d ?(?:[AP]M )?>>>$)",  # GroupWise
    re.I,
)
_NOTES_STAMP = re.compile(r"\d\d?[./]\d\d?[./]\d{2,4} +\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?(?: [A-Z]{2,4})?$")
_PGP_HEADING = re.compile(r"\A\s*-----BEGIN PGP SIGNED MESSAGE-----\n(?:Hash: .*\n)*")
_LONGEST_LINE = 250  # Of those that programs add.
_WRAPPED = 40  # A shorter line was ended by its writer.


def own_words(body: str) -> str:
    """Returns the sender's words. Answers between quotations are kept."""
    passages = (without_footers("\n".join(lines)) for lines in _own_passages(_lines(body)))
    return "\n\n".join(filter(None, passages))


def is_reply(text: str) -> bool:
    """Tells whether a text without headers has marks that only a mail program leaves."""
    lines = _lines(text)
    for at, line in enumerate(lines):
        if _SEPARATOR.match(line) or _is_sure(_attribution(lines, at + 1)):
            return True
        if at and _QUOTED.match(line) and _WROTE.search(" ".join(_attribution(lines, _above(lines, at)))):
            return True
        headers = headers_at(lines, at)
        if headers and ({"from", "sent", "subject"} <= headers.fields.keys() or _is_from_notes(lines, at)):
            return True
    return False


def _lines(body: str) -> list[str]:
    body = _PGP_HEADING.sub("", body).replace("\ufeff", "").replace("\u00a0", " ")
    lines = (_RUN_ON.sub("\\1\n", body) if "@" in body else body).split("\n")
    return [line if line == SIGNATURE_MARK else line.rstrip() for line in lines]


def _own_passages(lines: list[str]) -> Iterator[list[str]]:
    """A message that is not marked line by line runs to the end."""
    start = at = 0
    while at < len(lines):
        if not lines[at]:
            at += 1
        elif _starts_a_message(lines, at):
            yield lines[start : _before_message(lines, at)]
            return
        elif _QUOTED.match(lines[at]):
            yield lines[start : _before_quotation(lines, at)]
            start = at = _after_quotation(lines, at)
        elif (said := _attribution(lines, at + 1)) and not _QUOTED.match(_next_line(lines, at)):
            end = _after_indented(lines, at) if _WROTE.search(" ".join(said)) else at + 1
            if end > at + 1 or _is_sure(said):
                yield lines[start : _before_quotation(lines, at + 1)]
                if end == at + 1:
                    return
                start = end
            at = end
        else:
            at += 1
    yield lines[start:]


def _starts_a_message(lines: list[str], at: int) -> bool:
    if _SEPARATOR.match(lines[at]):
        return not _QUOTED.match(_next_line(lines, at))
    headers = headers_at(lines, at)
    if headers is None or headers.are_mail:
        return headers is not None
    above = _above(lines, at)
    announced = above > 0 and "from" in headers.fields and _FORWARDED.search(lines[above - 1])
    return bool(announced and _announces_a_message(lines[above - 1])) or _is_from_notes(lines, at)


def _is_from_notes(lines: list[str], at: int) -> bool:
    """Lotus Notes puts a name and a time above the headers, in place of "From"."""
    headers = headers_at(lines, at)
    return bool(headers and {"to", "subject"} <= headers.fields.keys() and _notes_heading(lines, at) < at)


def _notes_heading(lines: list[str], at: int) -> int:
    above = at
    for _ in range(3):  # "Sent by" and "Please respond to" may stand between.
        above = _above(lines, above) - 1
        if above >= 0 and (stamp := _NOTES_STAMP.search(lines[above])):
            alone = not lines[above][: stamp.start()].strip()
            return max(0, _above(lines, above) - 1) if alone else above
    return at


def _before_message(lines: list[str], at: int) -> int:
    end = _above(lines, _notes_heading(lines, at) if _is_from_notes(lines, at) else at)
    return end - 1 if end and _announces_a_message(lines[end - 1]) else end


def _announces_a_message(line: str) -> bool:
    short = len(line.split()) <= 5 and line.endswith((":", "：")) and not _OF_PROSE.search(line)
    return bool(_DASHED.match(line) or _SEPARATOR.match(line) or (short and _FORWARDED.search(line)))


def _before_quotation(lines: list[str], at: int) -> int:
    end = _above(lines, at)
    said = _attribution(lines, end)
    if _is_sure(said) or (said and not _OF_PROSE.search(" ".join(said))):
        return end - len(said)
    return end - 1 if end and _announces_a_message(lines[end - 1]) else end


def _after_quotation(lines: list[str], at: int) -> int:
    """Some programs wrap a quoted line, and leave its last words unmarked."""
    while at < len(lines) and _QUOTED.match(lines[at]):
        at += 1
        rest, below = [*lines[at : at + 2], "", ""][:2]
        if len(lines[at - 1]) > 60 and rest[:1].islower() and len(rest) < 20 and _QUOTED.match(below):
            at += 1
    return at


def _after_indented(lines: list[str], at: int) -> int:
    """The end of the lines below this one that are set further in, or behind a bar."""
    margin = lines[at][: len(lines[at]) - len(lines[at].lstrip())]
    marks, end = tuple(margin + mark for mark in ("  ", "\t", "|", ": ")), at + 1
    for below in range(at + 1, len(lines)):
        if lines[below].startswith(marks):
            end = below + 1
        elif lines[below]:
            break
    return end


def _attribution(lines: Sequence[str], end: int) -> Sequence[str]:
    """The lines before `end`, if they say who wrote something, as in "On DATE, NAME wrote:"."""
    last = lines[end - 1] if end else ""
    if not last.endswith((":", "：", "--", ">", "wrote")) or len(last) > _LONGEST_LINE:
        return []
    start = end - 1
    for above in range(end - 1, max(-1, end - 4), -1):
        line = lines[above]
        long = len(line) >= _WRAPPED or last.startswith("<") or _WROTE.match(last)
        wrapped = long and 0 < len(line) <= _LONGEST_LINE and not re.search(r"[a-z]{3}[.!?:]$", line)
        if above < end - 1 and (not wrapped or _QUOTED.match(line)):
            break
        if _DATE.search(line) or line.endswith("<") or (ADDRESS.search(line) and _WROTE.match(lines[start])):
            start = above
        if _DATE.search(line) and not _WROTE.match(line) and not TIME.match(line):
            break
    said = " ".join(lines[start:end])
    has_address, has_date = bool(ADDRESS.search(said)), bool(_DATE.search(said))
    if last.endswith(">"):
        return lines[start:end] if has_address and _DATE.match(said) else []
    return lines[start:end] if _WROTE.search(said) or (has_date and has_address) else []


def _is_sure(attribution: Sequence[str]) -> bool:
    """Whether a program wrote it. People give no address, and no date to the minute."""
    if not (said := " ".join(attribution)):
        return False
    has_address, has_time = bool(ADDRESS.search(said)), bool(_DATE.search(said) and TIME.search(said))
    if _OF_PROSE.search(said) or not _WROTE.search(said):
        return has_address and has_time
    return has_address or has_time or said.lstrip().startswith("---")


def _above(lines: Sequence[str], at: int) -> int:
    """Where the text above this line ends."""
    while at > 0 and not lines[at - 1]:
        at -= 1
    return at


def _next_line(lines: Sequence[str], at: int) -> str:
    return next((lines[below] for below in range(at + 1, len(lines)) if lines[below]), "")
