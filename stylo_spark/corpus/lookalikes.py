"""Letters of another alphabet and invisible characters inside words, which hide a word from the counts."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

_LATIN, _GREEK, _CYRILLIC = "A-Za-zÀ-ÖØ-öø-ɏ", "Ά-ϿΑ-ω", "Ѐ-ԯ"
# With Armenian, and the wide and mathematical forms of Latin.
_NOT_LATIN = f"{_GREEK}{_CYRILLIC}Ա-ֆＡ-Ｚａ-ｚ\U0001d400-\U0001d6a3"
_LETTER = f"{_LATIN}{_NOT_LATIN}"
_UNSEEN = "\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff\ufe00-\ufe0f\U000e0000-\U000e007f"
# Persian, Thai and emoji need some of these, so only those between our alphabets' letters go.
_INVISIBLE = re.compile(rf"[{_UNSEEN}](?<=[{_LETTER}'’].)[{_UNSEEN}]*+(?=[{_LETTER}'’])")
_AT_AN_EDGE = re.compile(rf"(?<=[ -~])[{_UNSEEN}]++(?!\u20e3)")  # Not in a keycap emoji.
_SUSPECT = re.compile(f"[{_UNSEEN}{_NOT_LATIN}]")
_TOUCHING = re.compile(f"[{_NOT_LATIN}](?:(?<=[{_LATIN}].)|(?=[{_LATIN}]))")
_WORD = re.compile(f"[{_LETTER}]+")
# Science writes TNFα and sin𝑥, so these count only between two small Latin letters.
_SYMBOL = "α-ξπ-ωＡ-Ｚａ-ｚ\U0001d400-\U0001d6a3"
_FORMULA = re.compile(f"(?<![a-z])[{_SYMBOL}]|[{_SYMBOL}](?![a-z])")


class Folded(NamedTuple):
    text: str
    notice: str | None


def fold_lookalikes(text: str) -> Folded:
    """Gives each word the letters that it seems to have. Words that are really in another alphabet stay."""
    if text.isascii() or not _SUSPECT.search(text):
        return Folded(text, None)
    if (visible := _INVISIBLE.sub("", text)) != text:
        visible = _AT_AN_EDGE.sub("", visible)
    folded = _in_one_alphabet(visible) if _TOUCHING.search(visible) else visible
    counts = {
        "look-alike letters were replaced": 0 if folded is visible else sum(map(str.__ne__, visible, folded)),
        "invisible characters were removed": len(text) - len(visible),
    }
    said = [f"{count:,} {what}" for what, count in counts.items() if count]
    return Folded(folded, f"{' and '.join(said)} inside words" if said else None)


def _in_one_alphabet(text: str) -> str:
    words = _WORD.findall(text)
    # Letters that look like no other show what a text is written in.
    distinct = re.sub(f"[{''.join(map(chr, _latin_for()))}{''.join(set(_latin_for().values()))}]", "", text)
    alphabets = sorted((_LATIN, _CYRILLIC, _GREEK), key=lambda each: -len(re.findall(f"[{each}]", distinct)))

    @cache
    def readings(word: str) -> dict[str, str]:
        """The word in each alphabet that could spell it, the text's own first."""
        spelled = {alphabet: word.translate(_table(alphabet)) for alphabet in alphabets}
        return {alphabet: each for alphabet, each in spelled.items() if re.fullmatch(f"[{alphabet}]+", each)}

    mixed = {word for word in set(words) if _TOUCHING.search(word) and readings(word)}
    if not any(_TOUCHING.search(_FORMULA.sub("", word)) for word in mixed):
        return text

    def fold(at: int) -> str:
        word, own = words[at], alphabets[0]
        if word in mixed:
            return next(iter(readings(word).values()))
        # A whole word can be disguised, as "a" can, unless it stands among words of its alphabet.
        beside = words[max(0, at - 1) : at + 2]
        return readings(word)[own] if all(own in readings(each) for each in beside) else word

    folded = map(fold, range(len(words)))
    return _WORD.sub(lambda _: next(folded), text)


@cache
def _latin_for() -> dict[int, str]:
    """The Latin letter that each of the others can pass for, by Unicode's list of confusables."""
    from confusable_homoglyphs.confusables import is_confusable

    table = {}
    for letter in re.findall(f"[{_NOT_LATIN}]", "".join(map(chr, range(0x1D6A4)))):
        twins = [unicodedata.normalize("NFKC", letter)]
        for found in is_confusable(letter, greedy=True, preferred_aliases=["latin"]) or []:
            twins += [twin["c"] for twin in found["homoglyphs"]]
        # The list takes a capital I for a small L.
        twins = ["I" if twin == "l" and letter.isupper() else twin for twin in twins]
        if twin := next((each for each in twins if re.fullmatch("[A-Za-z]", each)), None):
            table[ord(letter)] = twin
    return table


@cache
def _table(alphabet: str) -> dict[int, str]:
    """For str.translate, into this alphabet."""
    if alphabet == _LATIN:
        return _latin_for()
    everyday = "[А-яІіЈјЅѕ]" if alphabet == _CYRILLIC else "[Α-Ωαιν-ορυ]"
    pairs = ((chr(point), latin) for point, latin in _latin_for().items())
    return {
        ord(latin): own
        for own, latin in pairs
        if re.match(everyday, own) and own.isupper() == latin.isupper()
    }
