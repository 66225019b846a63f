"""Words that were broken at the end of a line."""

import re

# It begins with the hyphen, which a search finds quickly. The letters before it are found afterwards.
_BREAK = re.compile(r"-(?<=[^\W\d_]-)[ \t]*\n(\s*)([^\W\d_]+)")
_OTHER_HYPHENS = "\u00ad\u2010¬⸗"
_HEAD = re.compile(r"[^\W\d_]+\Z")
_LONGEST_HEAD = 40
# How far either way to look for the same word unbroken, in characters. A bound keeps the work linear.
_REACH = 50_000
_FEW = 20  # So few breaks may show no habit. They are then a typist's if their halves are words.
# As in "pre- and post-war"
_CONJUNCTIONS = frozenset({"and", "or", "und", "oder", "sowie", "bzw", "och", "og", "eller"})

Halves = tuple[str, str]


def mend_words(text: str) -> str:
    """Joins the halves. The hyphen stays if the text more often writes that word with one."""
    for hyphen in filter(text.__contains__, _OTHER_HYPHENS):
        text = re.sub(rf"{hyphen}(?<=\w.)(?=[ \t]*\n)", "-", text).replace("\u00ad", "")
    breaks = {found.start(): _halves(found) for found in _BREAK.finditer(text)}
    if not breaks:
        return text

    def uses(words: str, at: int) -> int:
        return sum(text.count(each, max(0, at - _REACH), at + _REACH) for each in {words, words.lower()})

    places = {halves: at for at, halves in breaks.items()}
    lead = {halves: uses("-".join(halves), at) - uses("".join(halves), at) for halves, at in places.items()}
    hyphenated, joined = sum(each > 0 for each in lead.values()), sum(each < 0 for each in lead.values())
    # A printer breaks any word, and a typist only compounds. That decides for a word that occurs once.
    typed = hyphenated > joined + 1
    if 0 <= hyphenated - joined <= 1 and len(places) <= _FEW:
        whole = sum(
            bool(uses(f" {head} ", at) and uses(f" {tail}", at)) for (head, tail), at in places.items()
        )
        typed = 2 * whole >= len(places)

    def mend(found: re.Match[str]) -> str:
        head, tail = halves = breaks[found.start()]
        if tail in _CONJUNCTIONS and lead[halves] >= 0:
            return found[0]
        if tail[0].isupper() and not (head + tail).isupper():
            return found[0] if "\n" in found[1] else f"-{tail}"
        is_compound = lead[halves] > 0 if lead[halves] else typed
        return f"-{tail}" if is_compound else tail

    return _BREAK.sub(mend, text)


def _halves(found: re.Match[str]) -> Halves:
    at = found.start()
    return _HEAD.findall(found.string[max(0, at - _LONGEST_HEAD) : at])[0], found[2]
