"""Tells a PDF's text layer whose fonts give the wrong letters."""

import re
import unicodedata

_WORD = re.compile(r"(?<!\S)[!-ɏ]{3,}(?!\S)")  # in Latin letters or ASCII
_VOWEL = re.compile(r"[aeiouyæøœıðə]", re.I)
# A sign or a capital inside; or only accents, as when another alphabet is taken for Latin.
_MISSHAPEN = re.compile(r"[a-z][A-Z]|[A-Za-z][!\"#$%&*+;<=>?@\[\\\]^`|~][A-Za-z]|^[À-ÿ]{4,}$")
_NUMBER = re.compile(r"[\d.,:;()\[\]%/+*=<>$_-]+")
_COMMON, _LETTER = re.compile("[aeinorstlu]", re.I), re.compile("[a-z]", re.I)
_LEAST_WORDS = 20
# Prose scored 0.49 or more in twelve languages, and English with its letters shuffled about 0.1.
_LEAST_SCORE = 0.35


def is_gibberish(text: str) -> bool:
    """Tells whether a PDF's text seems to come from fonts that give the wrong letters."""
    return _score(text) < _LEAST_SCORE


def _score(text: str) -> float:
    """The share of the letters that all languages use most, less that of words that none could have."""
    words = [word for word in _WORD.findall(text) if not _NUMBER.fullmatch(word)]
    if len(words) < max(_LEAST_WORDS, len(text) / 30):
        return 1  # Too short, or in another script.
    odd = (_MISSHAPEN.search(word) or not _VOWEL.search(unicodedata.normalize("NFD", word)) for word in words)
    common = len(_COMMON.findall(text)) / max(1, len(_LETTER.findall(text)))
    return common - sum(map(bool, odd)) / len(words)
